"""The paper's baselines and our metrics, each against an independent implementation."""

import json

import numpy as np
import pytest
import scipy.linalg
from polycone import ConicClassifier, OneClassCone
from scipy.optimize import minimize
from sklearn.kernel_approximation import AdditiveChi2Sampler
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.svm import SVC, OneClassSVM

RAW = {"scale": "none", "accept": None, "tol": 1e-6}
RNG = np.random.default_rng(0)
Y = np.arange(120) % 3 == 0
X = RNG.uniform(size=(120, 4)) + 0.35 * Y[:, None]
NEW = RNG.uniform(0, 1.4, size=(50, 4))


def scores(method, **settings):
    return ConicClassifier(method, **RAW, **settings).fit(X, Y).class_scores(NEW)[:, 1]


@pytest.mark.parametrize(("kernel", "theirs"), [("rbf", {}), ("poly2", {"kernel": "poly", "degree": 2, "coef0": 1})])
def test_kernel_svm_matches_libsvm(kernel, theirs):
    expected = SVC(C=2, gamma=0.7, tol=1e-6, **theirs).fit(X, Y).decision_function(NEW)
    np.testing.assert_allclose(scores("ksvm", kernel=kernel, C=2, gamma=0.7), expected, atol=5e-3)


def test_additive_kernel_matches_scikit_learns_map():
    lift = AdditiveChi2Sampler(sample_steps=3, sample_interval=0.4).fit(X).transform
    expected = SVC(kernel="linear", C=2, tol=1e-6).fit(lift(X), Y).decision_function(lift(NEW))
    np.testing.assert_allclose(scores("additive", C=2), expected, atol=2e-2)


def test_gaussian_svdd_matches_the_one_class_svm():
    # With a Gaussian kernel the two are one program, and libsvm's multipliers sum to nu·n where ours sum to 1.
    expected = OneClassSVM(nu=0.2, gamma=1.5, tol=1e-7).fit(X).decision_function(NEW) / (0.2 * len(X))
    ours = OneClassCone("svdd", kernel="rbf", gamma=1.5, C=1 / (0.2 * len(X)), **RAW).fit(X)
    np.testing.assert_allclose(ours.score_samples(NEW), expected, atol=1e-3)


def test_linear_svdd_reaches_the_smallest_sphere():
    own = X[Y]
    n = Y.sum()
    inside = {"type": "ineq", "fun": lambda z: z[4] + z[5:] - ((own - z[:4]) ** 2).sum(axis=1)}
    bounds = [(None, None)] * 5 + [(0, None)] * n
    best = minimize(lambda z: z[4] + 0.15 * z[5:].sum(), np.ones(5 + n), constraints=inside, bounds=bounds, tol=1e-10)
    ours = OneClassCone("svdd", C=0.15, **RAW).fit(own)
    assert ours.summary_["classes"][0]["objective"] == pytest.approx(best.fun, rel=1e-4)
    np.testing.assert_allclose(
        2 * ours.score_samples(NEW), best.x[4] - ((NEW - best.x[:4]) ** 2).sum(axis=1), atol=5e-3
    )


def test_gepsvm_matches_the_generalised_eigenvector():
    def rows(x):
        return np.c_[x - X[Y].mean(axis=0), np.ones(len(x))]

    near = rows(X[Y])
    far = rows(X[~Y])
    plane = scipy.linalg.eigh(near.T @ near + np.eye(5) / 10, far.T @ far)[1][:, 0]
    plane /= np.linalg.norm(plane[:4])
    expected = 2 * np.sqrt(np.mean((near @ plane) ** 2)) - np.abs(rows(NEW) @ plane)
    np.testing.assert_allclose(scores("gepsvm", C=10), expected, atol=1e-4)


def test_one_vs_set_picks_the_best_slab_of_an_svm():
    # Negatives lie on both sides of the positives, so the far threshold matters.
    x = np.r_[RNG.normal(-3, 1, 60), RNG.normal(0, 0.7, 60), RNG.normal(3, 0.5, 8)][:, None]
    y = np.repeat([False, True, False], [60, 60, 8])
    f = SVC(kernel="linear").fit(x, y).decision_function(x)

    def risk(inside):
        return np.mean(~inside[y]) + np.mean(inside[~y])

    inside = ConicClassifier("1-vs-set", C=1, **RAW).fit(x, y).class_scores(x)[:, 1] > 0
    assert risk(inside) == pytest.approx(min(risk((f >= low) & (f <= high)) for low in f for high in f))
    assert not inside[-8:].any()


def test_eval_matches_scikit_learns_metrics(digits, cli, tmp_path):
    X, y, new, truth = digits
    model = ConicClassifier("svm", C=0.01).fit(X[y < 4], y[y < 4])
    model.save(tmp_path / "m")
    np.save(tmp_path / "X.npy", new)
    np.save(tmp_path / "y.npy", truth)
    figures = json.loads(cli("eval", "m", "X.npy", "--labels", "y.npy", "--json"))
    found = model.class_scores(new)
    assert figures["ap"] == pytest.approx([average_precision_score(truth == k, found[:, k]) for k in range(4)])
    assert figures["auroc"] == pytest.approx(roc_auc_score(truth < 4, found.max(axis=1)))
