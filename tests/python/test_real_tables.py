"""Floors on real tables, beside scikit-learn. `POLYCONE_DATA` names the folder that holds `tables/`."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from polycone import ConicClassifier, OneClassCone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

DATA = os.environ.get("POLYCONE_DATA")
TABLES = Path(DATA or "", "tables")
pytestmark = [
    pytest.mark.skipif(not DATA, reason="a test on real data, and POLYCONE_DATA is not set"),
    pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning"),
]


@pytest.mark.parametrize(("name", "label", "floor"), [("penguins", "Species", 0.95), ("churn", "Churn", 0.7)])
def test_a_table_trains_as_it_comes(name, label, floor):
    frame = pd.read_csv(TABLES / name / f"{name}.csv")
    is_new = frame.index % 3 == 0
    X, y = frame.drop(columns=label), frame[label]
    model = ConicClassifier().fit(X[~is_new], y[~is_new])
    assert balanced_accuracy_score(y[is_new], model.predict(X[is_new])) > floor


def test_diamonds_keep_up_with_boosting():
    frame = pd.read_csv(TABLES / "diamonds/diamonds.csv")
    is_new = frame.index % 3 == 0
    X, y = frame.drop(columns="cut"), frame["cut"]
    assert ConicClassifier().fit(X[~is_new], y[~is_new]).score(X[is_new], y[is_new]) > 0.78


def test_small_classes_of_words_reject_strangers():
    sentences = pd.read_csv(TABLES / "clinc/sentences.csv")
    taught, known, strange = (sentences[sentences["split"] == name] for name in ("train", "test", "oos"))
    words = TfidfVectorizer().fit(taught["text"]).transform
    for method in (None, "svm"):
        model = ConicClassifier(method).fit(words(taught["text"]), taught["intent"])
        assert np.mean(model.score_samples(words(known["text"])) >= 0) > 0.93
        assert np.mean(model.score_samples(words(strange["text"])) < 0) > 0.4


def test_one_class_keeps_up_with_nearest_neighbours():
    leads = []
    for path in (TABLES / "odds").glob("*.npz"):
        X, y = np.load(path)["X"], np.load(path)["y"]
        is_new = np.arange(len(y)) % 3 == 0
        normal = X[~is_new & (y == 0)]
        scale = StandardScaler().fit(normal).transform
        theirs = NearestNeighbors(n_neighbors=5).fit(scale(normal)).kneighbors(scale(X[is_new]))[0][:, -1]
        ours = -OneClassCone().fit(normal).score_samples(X[is_new])
        leads.append(roc_auc_score(y[is_new], ours) - roc_auc_score(y[is_new], theirs))
    assert len(leads) == 8 and np.mean(leads) > -0.01


def test_ten_sentences_an_intent_reject_the_others():
    X = np.load(TABLES / "clinc/X.npy")
    sentences = pd.read_csv(TABLES / "clinc/sentences.csv")
    is_new = sentences["split"] != "train"
    some = sentences[~is_new].groupby("intent").head(10)
    scores = ConicClassifier().fit(X[some.index], some["intent"]).score_samples(X[is_new])
    assert roc_auc_score(sentences["split"][is_new] == "test", scores) > 0.93
