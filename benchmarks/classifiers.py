"""The default classifier's accuracy and rejection, beside scikit-learn's RBF SVM."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np
from common import USPS_TRIALS, main, open_set_ap, quick_split, table, usps
from polycone import ConicClassifier
from sklearn.svm import SVC


def cone(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    return ConicClassifier(n_jobs=-1).fit(X, y).class_scores(new)


def rbf(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """scikit-learn's default SVC, one against the rest. Centring the columns gives it a better width."""
    mean = X.mean(axis=0)
    return np.column_stack([SVC().fit(X - mean, y == k).decision_function(new - mean) for k in np.unique(y)])


def accuracy(arguments: Namespace) -> None:
    def rows() -> Iterator[list[object]]:
        split = usps(arguments.data)
        yield ["USPS open set, AP", *(open_set_ap(scorer, split, USPS_TRIALS) for scorer in (cone, rbf))]
        for name in ("letter", "mfeat"):
            X, y, new, truth = quick_split(arguments.data, name)
            yield [
                f"{name}, accuracy",
                *(100 * m.fit(X, y).score(new, truth) for m in (ConicClassifier(n_jobs=-1), SVC())),
            ]
        X, y, new, truth = quick_split(arguments.data, "letter")
        yield ["letter, `--method epcc`", 100 * ConicClassifier("epcc", n_jobs=-1).fit(X, y).score(new, truth), None]
        kept = ConicClassifier(n_jobs=-1).fit(X[y < 13], y[y < 13]).score_samples(new) >= 0
        yield ["letter with A–M known: known rows accepted", 100 * kept[truth < 13].mean(), None]
        yield ["the same: unknown rows accepted", 100 * kept[truth >= 13].mean(), None]

    table("Default settings, in percent", ["", "polycone", "default RBF SVC"], rows())


if __name__ == "__main__":
    main(__doc__, {"accuracy": accuracy})
