"""The estimators as scikit-learn users meet them."""

import json
import pickle
import signal
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from polycone import ConicClassifier, OneClassCone, PolyconeWarning
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks


@parametrize_with_checks([ConicClassifier(), OneClassCone()])
@pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
def test_estimator_checks(estimator, check):
    check(estimator)


def test_pipeline_grid_search_and_pickle(digits):
    X, y, new, truth = digits
    search = GridSearchCV(
        make_pipeline(PCA(20), ConicClassifier(n_cones=1)), {"conicclassifier__C": [0.1, 1]}, cv=2, n_jobs=2
    )
    assert pickle.loads(pickle.dumps(search.fit(X, y))).score(new, truth) > 0.93


def test_predict_is_closed_set_unless_an_unknown_label_is_given(digits):
    X, y, new, truth = digits
    model = ConicClassifier().fit(X[y < 5], y[y < 5])
    assert set(model.predict(new)) == {0, 1, 2, 3, 4}
    for label in (-1, "other"):
        answers = model.set_params(unknown_label=label).predict(new)
        assert np.mean(answers[truth >= 5] == label) > 0.7 and np.mean(answers[truth < 5] == truth[truth < 5]) > 0.7
    with pytest.raises(ValueError, match="also a class"):
        model.set_params(unknown_label=3).predict(new)

    before = model.class_scores(new)
    model.set_params(unknown_label=None).add_classes(X, y)
    assert np.array_equal(model.class_scores(new)[:, :5], before) and model.score(new, truth) > 0.85


def test_files_are_shared_with_the_command_line(digits, cli, tmp_path):
    X, y, new, _ = digits
    frame, probe = (pd.DataFrame(rows, columns=[f"p{j}" for j in range(64)]) for rows in (X, new))
    frame.assign(label=y + 5).to_csv(tmp_path / "train.csv")
    probe.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    ours = ConicClassifier(n_jobs=2).fit(frame, y + 5)
    ours.save(tmp_path / "python.polycone")
    lines = [json.loads(line) for line in cli("predict", "python.polycone", "new.csv", "--json").splitlines()]
    np.testing.assert_allclose([list(line["scores"].values()) for line in lines], ours.class_scores(probe), atol=1e-6)

    cli("train", "classifier", "train.csv", "-o", "cli.polycone")
    theirs = ConicClassifier.load(tmp_path / "cli.polycone")
    answers = cli("predict", "cli.polycone", "new.csv").replace("unknown", "-1").split()
    assert theirs.predict(probe).astype(str).tolist() == answers and "-1" in answers
    theirs.set_params(unknown_label=None)
    assert np.array_equal(theirs.predict(probe), ours.predict(probe)) and ours.summary_["settings"]["c"] == theirs.C
    with pytest.raises(FileNotFoundError):
        ConicClassifier.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="not a classifier"):
        ConicClassifier.load("builtin:face")


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8", ">i2", "u1", "?"])
def test_npy_types_are_read_as_numpy_reads_them(dtype, cli, tmp_path):
    X = (np.random.default_rng(0).normal(size=(6, 3)) * 50).astype(int).astype(dtype)
    np.save(tmp_path / "X.npy", np.asfortranarray(X))
    np.save(tmp_path / "y.npy", np.array(["é", "long name"] * 3))
    summary = json.loads(cli("inspect", "X.npy", "--labels", "y.npy", "--json"))
    assert summary["range"] == [X.min(), X.max()] and summary["classes"] == {"long name": 3, "é": 3}
    np.save(tmp_path / "y.npy", np.array([{}] * 6))
    assert "pickle" in cli("inspect", "X.npy", "--labels", "y.npy", status=1)


def test_sparse_input_in_any_state(digits):
    X, y, new, _ = digits
    coo = scipy.sparse.coo_array(new)
    halves = scipy.sparse.csr_array(
        (np.repeat(coo.data / 2, 2), np.repeat(coo.col, 2), 2 * coo.tocsr().indptr), new.shape
    )
    model = ConicClassifier("epcc", C=0.01).fit(scipy.sparse.csc_matrix(X), y)
    np.testing.assert_allclose(model.class_scores(halves), model.class_scores(new), atol=1e-3)


def test_float32_rows_are_not_copied():
    X = np.random.default_rng(0).normal(size=(4000, 500)).astype(np.float32)
    tracemalloc.start()
    ConicClassifier("svm", C=1e-3, scale="none", accept=None).fit(X, X[:, 0] > 0).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_another_thread_can_interrupt_an_endless_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 20))
    y = rng.integers(2, size=3000)
    # A shell starts background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread can only run if the GIL is released.
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        ConicClassifier("epcc", C=1e6, scale="none", accept=None, tol=1e-12, max_passes=10**9).fit(X, y)


def test_bad_settings_and_shortfalls_are_explained(digits):
    X, y, _, _ = digits
    for settings, message in [
        ({"method": "nope"}, "choose from"),
        ({"C": -1}, "positive"),
        ({"n_cones": "two"}, "two"),
    ]:
        with pytest.raises(ValueError, match=message):
            ConicClassifier(**settings).fit(X, y)
    with pytest.raises(ValueError, match="unbounded"):
        OneClassCone("oc-epcc", ridge=False, reward=0.1).fit(X)
    with pytest.warns(PolyconeWarning, match="too few rows"):
        OneClassCone().fit(X[:5])


def test_an_unknown_label_of_another_type_is_scored_and_can_be_given_on_loading(digits, tmp_path):
    X, y, new, truth = digits
    names = np.array(list("abcdefghij"))
    model = ConicClassifier(unknown_label=-1).fit(X[y < 5], names[y[y < 5]])
    assert model.score(new, [str(names[k]) if k < 5 else -1 for k in truth]) > 0.7
    model.save(tmp_path / "m")
    assert np.array_equal(ConicClassifier.load(tmp_path / "m", unknown_label=-1).predict(new), model.predict(new))


@pytest.mark.parametrize(
    ("classes", "accept", "answer"),
    [(["ash", "elm"], 0.95, "unknown"), ([0, 1], 0.95, -1), ([-1, 1], 0.95, "unknown"), ([0, 1], None, 1)],
)
def test_a_loaded_model_rejects_what_the_command_does(classes, accept, answer, tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 2)) + 9 * (np.arange(60) % 2)[:, None]
    ConicClassifier(accept=accept).fit(X, classes * 30).save(tmp_path / "m")
    assert ConicClassifier.load(tmp_path / "m").predict([[0, 0], [30, 30]]).tolist() == [classes[0], answer]
