"""What is accepted and what is not: neighbours, rare classes, blanks, embeddings, and moving the thresholds."""

import json
import pickle
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import scipy.sparse
from polycone import ConicClassifier, OneClassCone, PolyconeWarning, tasks
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import balanced_accuracy_score

MODELS = Path(__file__).parents[1] / "models"


def uneven(seed, scale=1):
    """A large tight class, a smaller one that overlaps it, and a rare loose one."""
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1, 2], np.array([1500, 400, 60]) * scale)
    return rng.normal(size=(len(y), 6)) * np.array([1, 1, 2])[y, None] + np.array([0, 2, 5])[y, None] * np.eye(6)[y], y


def embeddings(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(400) % 4
    directions = np.random.default_rng(9).normal(size=(4, 200))[y] + 2 * rng.normal(size=(400, 200))
    return directions * rng.uniform(0.5, 2, size=(400, 1)), y


def test_each_class_is_accepted_at_the_rate_and_the_answer_is_the_likeliest_class():
    rates = []
    for seed in range(12):
        new, truth = uneven(100 + seed, scale=3)
        model = ConicClassifier().fit(*uneven(seed))
        accepted = model.score_samples(new) >= 0
        rates.append([accepted[truth == k].mean() for k in range(3)])
    assert np.mean(rates, axis=0).min() > 0.92

    likeliest = model.predict_proba(new).argmax(axis=1)
    assert np.array_equal(model.predict(new), likeliest)
    balanced = ConicClassifier(class_weight="balanced").fit(*uneven(seed))
    assert balanced_accuracy_score(truth, balanced.predict(new)) > balanced_accuracy_score(truth, likeliest) + 0.01
    np.testing.assert_allclose(model.predict_proba(new).mean(axis=0), np.bincount(truth) / len(truth), atol=0.02)


def test_a_class_with_too_few_rows_is_named():
    X, y = uneven(0)
    with pytest.warns(PolyconeWarning, match='too few rows of "2" to promise that 0.95 of each class'):
        ConicClassifier().fit(X[:-50], y[:-50])


def test_moving_the_borders_gives_what_training_would_have(cli, tmp_path):
    X, y = uneven(0)
    new, _ = uneven(1)
    model = ConicClassifier().fit(X, y)
    model.save(tmp_path / "m")
    best_classes = model.predict(new)
    strict = ConicClassifier(accept=0.7).fit(X, y)
    assert np.array_equal(model.set_accept(0.7).class_scores(new), strict.class_scores(new))
    assert np.array_equal(model.predict(new), best_classes) and model.accept == 0.7
    assert np.mean(model.score_samples(new) >= 0) == pytest.approx(0.7, abs=0.05)

    np.save(tmp_path / "new.npy", new)
    cli("adjust", "m", "--accept", "0.7", "-o", "moved")
    tasks.adjust(tmp_path / "m", tmp_path / "again", accept=0.7)
    assert (tmp_path / "moved").read_bytes() == (tmp_path / "again").read_bytes()
    answers = [json.loads(line) for line in cli("predict", "m", "new.npy", "--accept", "0.7", "--json").splitlines()]
    assert answers == tasks.predict(tmp_path / "moved", tmp_path / "new.npy")
    assert [answer["label"] is not None for answer in answers] == list(strict.score_samples(new) >= 0)

    before = (tmp_path / "m").read_bytes()
    cli("adjust", "m", "--accept", "0.7", "-o", "m", status=1)
    assert (tmp_path / "m").read_bytes() == before
    assert "between 0 and 1" in cli("adjust", "m", "--accept", "95", "-o", "x", status=2)
    assert "train it again" in cli("adjust", str(MODELS / "cone.polycone"), "--accept", "0.9", "-o", "x", status=1)


def test_the_hole_in_a_ring_is_unknown_unless_no_rows_are_kept():
    turns = np.random.default_rng(0).uniform(0, 2 * np.pi, 300)
    ring = np.c_[np.cos(turns), np.sin(turns)]
    assert OneClassCone(n_cones=1, neighbours=1).fit(ring).predict([[0, 0], [1, 0]]).tolist() == [-1, 1]
    plain = OneClassCone(n_cones=1).fit(ring)
    assert plain.predict([[0, 0]]).tolist() == [1] and plain.summary_["classes"][0]["kept_rows"] == 0


def test_outliers_among_the_training_rows_are_found():
    X = np.random.default_rng(0).normal(size=(500, 5))
    X[:5] = 8 * np.eye(5)
    verdicts = OneClassCone().fit_predict(X)
    assert (verdicts[:5] == -1).all() and np.mean(verdicts[5:] == 1) > 0.95


def test_a_blank_row_is_unknown_unless_training_had_such_rows():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    texts = [" ".join(f"w{word + 100 * k}" for word in rng.integers(150, size=8)) for k in y]
    vectoriser = TfidfVectorizer().fit(texts)
    X = vectoriser.transform(texts)
    blanks = vectoriser.transform(["", "never seen"])
    for method in (None, "cone", "epcc", "svm"):
        model = ConicClassifier(method, unknown_label=-1).fit(X, y)
        assert model.predict(blanks).tolist() == model.predict(blanks.toarray()).tolist() == [-1, -1]

    with_blanks = scipy.sparse.vstack([X, vectoriser.transform([""] * 20)])
    assert ConicClassifier(unknown_label=-1).fit(with_blanks, np.r_[y, [0] * 20]).predict(blanks).tolist() == [0, 0]


def test_embeddings_are_judged_by_direction_up_to_a_length():
    model = ConicClassifier().fit(*embeddings(0))
    new, truth = embeddings(1)
    assert model.summary_["settings"]["scale"] == "unit" and model.score(new, truth) > 0.95
    np.testing.assert_allclose(model.class_scores(0.3 * new), model.class_scores(new), atol=1e-3)
    assert (model.score_samples(100 * new) < 0).all()


@pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
@pytest.mark.parametrize("kind", ["uneven", "embeddings", "one class", "added", "outlined"])
def test_onnxruntime_agrees_with_the_default_models(kind):
    draw = embeddings if kind in ("embeddings", "added", "outlined") else uneven
    X, y = draw(0)
    new = np.r_[draw(1)[0], X[:20], 0 * X[:1], 50 * X[:1]].astype("f")
    if kind == "one class":
        model = OneClassCone().fit(X)
    elif kind == "outlined":
        model = pickle.loads(pickle.dumps(ConicClassifier(n_cones=3, neighbours=0.3).fit(X, y)))
    elif kind == "added":
        model = ConicClassifier().fit(X[y % 2 == 0], y[y % 2 == 0]).add_classes(X, y)
    else:
        model = ConicClassifier().fit(X, y)
    assert model.summary_["classes"][0]["kept_rows" if kind == "outlined" else "kept_means"] > 0
    (scores,) = onnxruntime.InferenceSession(model.to_onnx()).run(["scores"], {"X": new})
    np.testing.assert_allclose(scores.max(axis=1), model.score_samples(new), rtol=1e-3, atol=2e-3)
    if kind != "one class":
        np.testing.assert_allclose(scores, model.class_scores(new), rtol=1e-3, atol=2e-3)


def test_an_explanation_counts_what_neighbours_take_off():
    X, y = uneven(0)
    new, _ = uneven(1)
    model = ConicClassifier(n_cones=1, neighbours=2).fit(X, y)
    explained = zip(model.score_samples(new), model.explain(new, 6), strict=True)
    tops = [best + sum(part["cost"] for part in each["features"]) for best, each in explained if each["nearest"] == "0"]
    assert np.ptp(tops) < 2e-3


def test_ensembles_take_a_classifier_that_does_not_reject():
    X, y = uneven(0)
    voters = [(str(seed), ConicClassifier(random_state=seed)) for seed in range(3)]
    for voting in ("hard", "soft"):
        assert VotingClassifier(voters, voting=voting).fit(X, y).score(*uneven(1)) > np.mean(y == 0)
