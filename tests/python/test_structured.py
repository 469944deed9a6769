"""Rankers, taggers, joint classifiers, and structured problems written in Python."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from polycone import ConicClassifier, PolyconeWarning, Ranker, StructuredProblem, StructuredSVM, Tagger, tasks
from sklearn.base import clone
from sklearn.metrics import average_precision_score, ndcg_score
from sklearn.svm import LinearSVC


class Multiclass(StructuredProblem):
    n_weights = 12

    def features(self, x, y):
        return np.kron(np.eye(3)[y], x)

    def loss(self, truth, y):
        return float(truth != y)

    def best(self, x, w):
        return int(np.argmax(w.reshape(3, 4) @ x))

    def most_violated(self, x, truth, w):
        return int(np.argmax(w.reshape(3, 4) @ x + (np.arange(3) != truth)))


def altered(**methods):
    return type("Altered", (Multiclass,), methods)()


@pytest.fixture(scope="module")
def rows():
    y = np.arange(60) % 3
    return np.random.default_rng(0).normal(size=(60, 4)) + 1.5 * np.eye(4)[y], y


def test_a_python_problem_reaches_liblinears_crammer_singer_weights(rows, tmp_path):
    peer = LinearSVC(C=0.3, multi_class="crammer_singer", fit_intercept=False, tol=1e-8, max_iter=10**6).fit(*rows)
    as_dict = altered(features=lambda _, x, y: dict(enumerate(x, 4 * int(y))))
    as_sparse = altered(features=lambda _, x, y: scipy.sparse.csr_matrix(Multiclass().features(x, y)))
    for problem in (as_dict, as_sparse, Multiclass()):
        model = StructuredSVM(problem, C=0.3, tol=1e-5, n_jobs=2).fit(*rows)
        np.testing.assert_allclose(model.coef_, peer.coef_.ravel(), atol=0.01)
    model.save(tmp_path / "m")
    loaded = StructuredSVM.load(tmp_path / "m")
    with pytest.raises(ValueError, match="holds no code"):
        loaded.predict(rows[0])
    assert loaded.set_params(problem=Multiclass()).predict(rows[0]) == model.predict(rows[0])


def test_bounds_transformations_and_greedy_oracles(rows):
    assert StructuredSVM(altered(lower_bounds=[0] * 12)).fit(*rows).coef_.min() == 0
    swapped = StructuredSVM(Multiclass(), tol=1e-5, transforms=[lambda x, y: (x[[1, 0, 2, 3]], [1, 0, 2][y])])
    w = swapped.fit(*rows).coef_.reshape(3, 4)
    np.testing.assert_allclose(w, w[[1, 0, 2]][:, [1, 0, 2, 3]], atol=0.03)
    with pytest.warns(PolyconeWarning, match="approximate"):
        StructuredSVM(altered(exact=False)).fit(*rows)


@pytest.mark.parametrize(
    ("methods", "error", "words"),
    [
        ({"features": lambda *_: np.ones(11)}, ValueError, r"shape \(11,\)"),
        ({"features": lambda *_: {12: 1}}, ValueError, "entry 12"),
        ({"features": lambda *_: np.full(12, np.nan)}, ValueError, "not finite"),
        ({"loss": lambda _, truth, y: -float(truth != y)}, ValueError, "not negative"),
        ({"most_violated": lambda *_: {}["mine"]}, KeyError, "mine"),
    ],
)
def test_a_broken_oracle_gives_a_clear_error(rows, methods, error, words):
    with pytest.raises(error, match=words):
        StructuredSVM(altered(**methods), n_jobs=2).fit(*rows)


def test_ranking_figures_equal_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    qid = np.repeat(list("abcdefghij"), 30)
    y = (X[:, 0] + rng.normal(size=300) + 1).round().clip(0, 3)
    model = pickle.loads(pickle.dumps(Ranker().fit(X, y, qid)))
    scores = model.predict(X).reshape(10, 30)
    figures = model.evaluate(X, y, qid)
    assert figures["ndcg"] == pytest.approx([ndcg_score(2 ** y.reshape(10, 30) - 1, scores, k=k) for k in (1, 5, 10)])
    assert figures["map"] == pytest.approx(np.mean(list(map(average_precision_score, y.reshape(10, 30) > 0, scores))))
    assert model.score(X, y, qid) > 0.75
    pairs = [[i, i + 1] if X[i, 1] > X[i + 1, 1] else [i + 1, i] for i in range(299)]
    assert Ranker("svm").fit(X, pairs=pairs).evaluate(X, pairs=pairs)["swapped_share"] < 0.03


def test_a_tagger_keeps_its_labels_type_through_a_file(rows, tmp_path):
    X = rows[0]
    y = rows[1] * 5
    lengths = [6] * 10
    Tagger().fit(X, y, lengths).save(tmp_path / "m")
    assert Tagger.load(tmp_path / "m").score(X, y, lengths) > 0.95
    with pytest.raises(ValueError, match="add up"):
        Tagger().fit(X, y, [6] * 9)


def test_costs_and_transformations_reach_the_classifier(rows, tmp_path):
    X, y = rows
    model = ConicClassifier("svm", C=1, scale="none", accept=None, costs=[[0, 9, 9], [1, 0, 1], [1, 1, 0]]).fit(X, y)
    assert (model.predict(X[y == 0]) == 0).all()
    model.save(tmp_path / "m")
    assert (clone(ConicClassifier.load(tmp_path / "m")).fit(X, y).class_scores(X) == model.class_scores(X)).all()
    for given in (X, scipy.sparse.csr_matrix(X)):
        either_way = ConicClassifier("epcc", transforms=[lambda rows: -rows]).fit(given, y)
        assert either_way.score(-X, y) > 0.5 and either_way.summary_["constraints"] > 0


def test_a_missing_qid_is_never_one_query(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"qid": np.repeat(np.arange(12), 5), "a": rng.random(60), "kind": ["x", "y"] * 30})
    grades = (3 * frame["a"]).astype(int)
    model = Ranker("svm", C=1).fit(frame, grades)
    rows = frame.drop(columns="qid")
    assert model.summary_["columns"] == ["a", "kind"]
    assert model.score(frame, grades) == model.score(rows, grades, frame["qid"]) > 0.9
    for method in (model.score, model.evaluate):
        with pytest.raises(ValueError, match="qid is missing: give"):
            method(rows, grades)
    for gap in (None, np.nan, pd.NA):
        for method in (model.score, Ranker().fit):
            with pytest.raises(ValueError, match="qid is missing in row 2"):
                method(rows, grades, [0, gap] * 30)
    with pytest.warns(PolyconeWarning, match="one query"):
        Ranker("svm", C=1).fit(rows, grades)
    frame.assign(label=grades, qid=[1, None] * 30).to_csv(tmp_path / "t.csv", index=False, na_rep="NA")
    with pytest.raises(ValueError, match='line 3: column "qid" is empty'):
        tasks.train("ranker", tmp_path / "t.csv", tmp_path / "m")


def test_a_search_that_is_worse_than_the_truth_is_an_error_unless_it_is_declared_inexact(rows):
    def least_violated(_, x, truth, w):
        return int(np.argmin(w.reshape(3, 4) @ x + 9 * (np.arange(3) == truth)))

    with pytest.raises(ValueError, match=r"sample \d+: .* worse than the truth"):
        StructuredSVM(altered(most_violated=least_violated)).fit(*rows)
    with pytest.warns(PolyconeWarning, match="approximate|inexact"):
        StructuredSVM(altered(most_violated=least_violated, exact=False)).fit(*rows)
