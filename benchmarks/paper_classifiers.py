"""Tables 1, 5 and 7 and Figure 3 of Cevikalp and Triggs (2017), for every method.

Settings are chosen on training rows only.
"""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from common import ROOT, USPS_TRIALS, main, open_set_ap, table, usps, whole_table
from polycone import ConicClassifier, OneClassCone
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold

#: Each method's arguments, and the paper's figures for Table 1, for LR and MF in Table 5, and for Table 7.
METHODS: dict[str, tuple[dict[str, Any], list[float | None]]] = {
    "cone": ({}, [None, None, None, None]),
    "epcc": ({}, [86.62, 76.0, 96.3, 80.6]),
    "epcc --compact": ({"compact": True}, [None, None, None, None]),
    "oc-epcc": ({}, [84.87, None, None, 82.2]),
    "pcc": ({}, [79.90, 65.5, 94.5, 76.2]),
    "ellipsoid": ({}, [None, None, None, None]),
    "svm": ({}, [22.85, 59.8, 93.9, 61.9]),
    "ksvm --kernel poly2": ({"kernel": "poly2"}, [None, 89.3, 95.9, 76.4]),
    "ksvm": ({}, [None, None, None, None]),
    "additive": ({}, [76.80, 81.9, 95.4, None]),
    "bfhc": ({}, [None, 25.3, 93.8, 66.0]),
    "1-vs-set": ({}, [None, None, None, 64.5]),
    "gepsvm": ({}, [44.25, 30.5, 53.8, 40.5]),
    "svdd": ({}, [71.14, 37.5, 80.1, 11.3]),
}
CENTRE = np.array([3, 3])
DEVIATION = np.array([0.1, 0.9])
#: The paper omits the negatives' means. These eight lie three deviations from the centre, all round it.
MEANS = CENTRE + 3 * DEVIATION * np.array([[np.cos(turn), np.sin(turn)] for turn in np.arange(8) * np.pi / 4])


def estimator(name: str, accept: float | None = None) -> ConicClassifier:
    return ConicClassifier(name.split()[0], accept=accept, n_jobs=-1, **METHODS[name][0])


def synthetic(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    y = np.arange(1000) < 250
    return np.where(y[:, None], CENTRE, rng.choice(MEANS, 1000)) + DEVIATION * rng.normal(size=(1000, 2)), y


def synthetic_scores(name: str, X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    if name == "Bayes":
        closeness = [-0.5 * (((new - mean) / DEVIATION) ** 2).sum(axis=1) for mean in (CENTRE, *MEANS)]
        return closeness[0] - logsumexp(closeness[1:], axis=0)
    if name == "oc-epcc":
        return OneClassCone("oc-epcc").fit(X[y]).score_samples(new)
    return estimator(name).fit(X, y).class_scores(new)[:, 1]


def table1(arguments: Namespace) -> None:
    rng = np.random.default_rng(0)
    trials = [(*synthetic(rng), *synthetic(rng)) for _ in range(3)]

    def row(name: str) -> list[object]:
        values = [average_precision_score(truth, synthetic_scores(name, X, y, new)) for X, y, new, truth in trials]
        return [f"`{name}`", 100 * np.mean(values), METHODS[name][1][0] if name in METHODS else 90.89]

    table("The paper's Table 1", ["AP on synthetic data", "Ours", "The paper's"], map(row, ["Bayes", *METHODS]))
    X, y, _, _ = trials[0]
    across, down = np.meshgrid(np.linspace(2.4, 3.6, 200), np.linspace(-2.4, 8.4, 200))
    figure, axes = plt.subplots(1, 5, figsize=(13, 2.8), layout="constrained", sharex=True, sharey=True)
    axes[0].scatter(*X.T, c=np.where(y, "tab:red", "tab:blue"), s=3)
    axes[0].set(title="data", xlim=(2.4, 3.6), ylim=(-2.4, 8.4))
    for axis, name in zip(axes[1:], ["pcc", "epcc", "oc-epcc", "cone"], strict=True):
        scores = synthetic_scores(name, X, y, np.c_[across.ravel(), down.ravel()]).reshape(across.shape)
        axis.pcolormesh(across, down, scores, cmap="gray")
        axis.contour(across, down, scores, [0], colors="tab:red")
        axis.set_title(name)
    figure.savefig(arguments.figure, dpi=70)


def fit_large(name: str, X: np.ndarray, y: np.ndarray) -> ConicClassifier:
    """To keep the table to minutes, settings are searched on at most 3,000 training rows, except for `cone`."""
    if name == "cone" or len(y) <= 3000:
        return estimator(name).fit(X, y)
    some = np.random.default_rng(0).permutation(len(y))[:3000]
    chosen = estimator(name).fit(X[some], y[some]).summary_["settings"]
    # SVDD's C is one over the number of rows that may lie outside.
    c = chosen["c"] * (3000 / len(y) if name == "svdd" else 1)
    return estimator(name).set_params(C=c, scale=chosen["scale"], nu=chosen["nu"], gamma=chosen["gamma"]).fit(X, y)


def table5(arguments: Namespace) -> None:
    def cells(name: str) -> Iterator[object]:
        yield f"`{name}`"
        for column, data in ((1, "letter"), (2, "mfeat")):
            X, y = whole_table(arguments.data, data)
            folds = list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))[: arguments.folds]
            values = []
            for train, test in folds:
                # A polynomial kernel is badly conditioned far from the origin.
                rows = X - X[train].mean(axis=0) if "poly2" in name else X
                values.append(100 * fit_large(name, rows[train], y[train]).score(rows[test], y[test]))
            yield from (f"{np.mean(values):.1f} ± {np.std(values):.1f}", METHODS[name][1][column])

    header = [f"Accuracy on {arguments.folds} folds", "Letter (LR)", "The paper's", "MF", "The paper's"]
    table("The paper's Table 5", header, map(cells, METHODS))


def table7(arguments: Namespace) -> None:
    split = usps(arguments.data)

    def row(name: str) -> list[object]:
        """The model is asked to reject, so that its settings are chosen for that."""
        ap = open_set_ap(lambda X, y, new: estimator(name, 0.95).fit(X, y).class_scores(new), split, USPS_TRIALS)
        return [f"`{name}`", ap, METHODS[name][1][3]]

    table("The paper's Table 7", ["Open-set AP on USPS", "Ours", "The paper's"], map(row, METHODS))


if __name__ == "__main__":
    warnings.simplefilter("once", ConvergenceWarning)
    figure = {"type": Path, "default": ROOT / "docs/figure3.png", "help": "where to write Figure 3"}
    folds = {"type": int, "default": 10, "help": "how many of Table 5's ten folds to run"}
    main(__doc__, {"table1": table1, "table7": table7, "table5": table5}, figure=figure, folds=folds)
