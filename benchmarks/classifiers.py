"""The default classifier's accuracy and rejection, beside scikit-learn's RBF SVM."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from common import USPS_TRIALS, Split, main, open_set_ap, quick_split, table, usps
from polycone import ConicClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


class Rbf(NamedTuple):
    """An RBF SVM's settings. The defaults are scikit-learn's."""

    standardised: bool = False
    #: A multiple of scikit-learn's gamma.
    sharpness: float = 1
    C: float = 1

    def scores(self, X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
        """One class against the rest. Centring the columns gives the kernel a better width."""
        scale = StandardScaler(with_std=self.standardised).fit(X).transform
        svm = self.svm(scale(X))
        return np.column_stack([svm.fit(scale(X), y == k).decision_function(scale(new)) for k in np.unique(y)])

    def accuracy(self, split: Split) -> float:
        scale = StandardScaler(with_mean=self.standardised, with_std=self.standardised).fit(split.X).transform
        return 100 * self.svm(scale(split.X)).fit(scale(split.X), split.y).score(scale(split.new), split.truth)

    def svm(self, X: np.ndarray) -> SVC:
        return SVC(C=self.C, gamma=self.sharpness / (X.shape[1] * float(X.var())))


GRID = [Rbf(standardised, sharpness, C=10) for standardised, sharpness in product((False, True), (0.5, 1, 2, 4, 8))]


def cone(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    return ConicClassifier(n_jobs=-1).fit(X, y).class_scores(new)


def accuracy(arguments: Namespace) -> None:
    def rows() -> Iterator[list[object]]:
        ap = partial(open_set_ap, split=usps(arguments.data), trials=USPS_TRIALS)
        yield ["USPS open set, AP", ap(cone), max(ap(peer.scores) for peer in GRID), ap(Rbf().scores)]
        for name, shown in (("letter", "Letter"), ("mfeat", "Multiple Features (MF)")):
            split = quick_split(arguments.data, name)
            ours = 100 * ConicClassifier(n_jobs=-1).fit(split.X, split.y).score(split.new, split.truth)
            yield [f"{shown}, accuracy", ours, max(peer.accuracy(split) for peer in GRID), Rbf().accuracy(split)]

        X, y, new, truth = quick_split(arguments.data, "letter")
        kept = ConicClassifier(n_jobs=-1).fit(X[y < 13], y[y < 13]).score_samples(new) >= 0
        yield ["Letter with A–M known: known rows accepted", 100 * kept[truth < 13].mean(), None, None]
        yield ["The same: unknown rows accepted", 100 * kept[truth >= 13].mean(), None, None]

    table("Classifiers", ["Percent", "polycone", "RBF SVM, tuned", "With its defaults"], rows())


if __name__ == "__main__":
    main(__doc__, {"accuracy": accuracy})
