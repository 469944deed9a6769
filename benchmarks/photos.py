"""Classifying photos, with default settings but for `--features`."""

import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import main, polycone, table
from paper_classifiers import METHODS, estimator
from polycone import CnnFeatures, FisherFeatures, HogFeatures, OneClassCone
from sklearn.covariance import LedoitWolf
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import average_precision_score, roc_auc_score


def classifiers(arguments: Namespace) -> None:
    data = arguments.data / "images/caltech101"

    def row(features: str) -> list[object]:
        with tempfile.TemporaryDirectory() as folder:
            run = polycone(
                "train",
                "classifier",
                data,
                "--split",
                "train",
                "--features",
                features,
                "--no-cache",
                "-o",
                f"{folder}/model",
            )
            tested = polycone("eval", f"{folder}/model", data, "--split", "test", "--no-cache", "--json").json()
        return [f"`{features}`", 100 * tested["accuracy"], round(run.cpu_seconds), round(run.peak_mb)]

    header = ["24 classes of Caltech-101, 30 photos each", "Accuracy", "Training, CPU seconds", "Peak MB"]
    table("Classifying photos", header, map(row, arguments.features))


def mahalanobis_plus_plus(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Müller and Hein (2025): class means and a shared covariance of unit-length features. A column for each class.

    There are fewer photos than features, so the covariance is shrunk by Ledoit and Wolf's rule.
    """
    ids = np.unique(y, return_inverse=True)[1]
    means = np.array([X[ids == k].mean(axis=0) for k in range(ids.max() + 1)])
    covariance = LedoitWolf(assume_centered=True).fit(X - means[ids])
    return -np.column_stack([covariance.mahalanobis(new - mean) for mean in means])


def logistic_regression(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Logits, with C chosen by cross-validation."""
    return LogisticRegressionCV(Cs=np.logspace(0, 4, 5), max_iter=1000).fit(X, y).decision_function(new)


def open_set(arguments: Namespace) -> None:
    """Half of `grocery`'s classes are known: every other one by name, the rest, and three random halves."""
    data = arguments.data / "images/grocery"
    (train, y), (test, truth) = (album(data / split) for split in ("train", "test"))
    classes = np.unique(y)
    shuffled = (np.random.default_rng(seed).permutation(classes)[: len(classes) // 2] for seed in range(3))
    halves = [classes[::2], classes[1::2], *map(np.sort, shuffled)]

    def figures(scores: np.ndarray, known: np.ndarray) -> list[float]:
        is_known = np.isin(truth, known)
        accuracy = np.mean(known[scores.argmax(axis=1)][is_known] == truth[is_known])
        return [100 * accuracy, 100 * roc_auc_score(is_known, scores.max(axis=1))]

    def ours(known: np.ndarray, flags: list[str]) -> list[float]:
        with tempfile.TemporaryDirectory() as folder:
            model = f"{folder}/model"
            polycone("train", "classifier", data / "train", "--classes", ",".join(known), *flags, "-o", model)
            measures = polycone("eval", model, data / "test", "--json").json()
        return [100 * measures["accuracy"], 100 * measures["auroc"]]

    def rows() -> Iterator[list[object]]:
        for name, flags in (("polycone, no flags", []), ("`--features hog+lbp+colour`", ["--features=hog+lbp+colour"])):
            yield summary(name, [ours(known, flags) for known in halves])
        features = CnnFeatures("dinov2-int8").fit([])
        X, new = features.transform(train), features.transform(test)
        for name, peer in (("Mahalanobis++", mahalanobis_plus_plus), ("Logistic regression", logistic_regression)):
            scores = (peer(X[np.isin(y, known)], y[np.isin(y, known)], new) for known in halves)
            yield summary(name, list(map(figures, scores, halves)))

    def summary(name: str, by_half: list[list[float]]) -> list[object]:
        return [name, *np.mean(by_half, axis=0), *np.min(by_half, axis=0)]

    header = ["20 of `grocery`'s 40 classes known", "Accuracy", "AUROC", "Worst accuracy", "Worst AUROC"]
    table("Photos of unknown classes", header, rows())


def album(folder: Path) -> tuple[list[Path], np.ndarray]:
    files = sorted(folder.glob("*/*.jpg"))
    return files, np.array([file.parent.name for file in files])


def table4(arguments: Namespace) -> None:
    if not arguments.voc2007:
        return print("\nTable 4 needs --voc2007 FOLDER")

    def row(method: str) -> list[object]:
        with tempfile.TemporaryDirectory() as folder:
            polycone(
                "train",
                "classifier",
                arguments.voc2007,
                "--features",
                "resnet50",
                "--method",
                *method.split(),
                "-o",
                f"{folder}/model",
            )
            return [
                method,
                100
                * polycone("eval", f"{folder}/model", arguments.voc2007, "--split", "test", "--json").json()["mean_ap"],
            ]

    table("Table 4: mean AP on VOC 2007 over resnet50", ["", "ours"], map(row, METHODS))


def table5(arguments: Namespace) -> None:
    """Methods that see only inner products run on the training rows' own span, which is far narrower."""
    if arguments.caltech256:
        files, y = album(arguments.caltech256)
        rank = np.concatenate(
            [np.random.default_rng(0).permutation(count) for count in np.unique(y, return_counts=True)[1]]
        )
        (train, y), (test, truth) = (
            ([files[k] for k in np.flatnonzero(own)], y[own]) for own in (rank < 30, rank // 30 == 1)
        )
    else:
        (train, y), (test, truth) = (album(arguments.data / "images/caltech101" / split) for split in ("train", "test"))
    fisher = FisherFeatures().fit(train)
    X = fisher.transform(train)
    new = fisher.transform(test)
    values, vectors = np.linalg.eigh((X @ X.T).astype(float))
    basis = vectors[:, values > 1e-6] / np.sqrt(values[values > 1e-6])
    narrow, new_narrow = (rows @ X.T @ basis for rows in (X, new))
    narrow, new_narrow = (
        np.c_[rows, np.sqrt((1 - np.square(rows).sum(axis=1)).clip(0))] for rows in (narrow, new_narrow)
    )

    def row(name: str) -> list[object]:
        model = estimator(name).set_params(scale="none")
        if name.split()[0] in ("epcc", "oc-epcc", "pcc", "additive"):
            # A search would take an hour at this width, so these take the middle of their path.
            model.set_params(C=1, **({"nu": 0.5} if name == "oc-epcc" else {"max_passes": 30}))
            return [f"`{name}`", 100 * model.fit(X, y).score(new, truth)]
        return [f"`{name}`", 100 * model.fit(narrow, y).score(new_narrow, truth)]

    table("The paper's Table 5, images", ["Over Fisher vectors", "Accuracy"], map(row, METHODS))


def table6(arguments: Namespace) -> None:
    """Four classes are known, and every other class of the test split, with any `--imagenet` photos, is unknown."""
    known = ["Faces", "Leopards", "airplanes", "chandelier"]
    hog = HogFeatures("hog+lbp").fit([])
    (train, y), (test, truth) = (album(arguments.data / "images/caltech101" / split) for split in ("train", "test"))
    extra = sorted(arguments.imagenet.rglob("*.JPEG")) if arguments.imagenet else []
    X = hog.transform([file for file, label in zip(train, y, strict=True) if label in known])
    new = hog.transform(test + extra)
    y = y[np.isin(y, known)]
    truth = np.r_[truth, [""] * len(extra)]

    def rows() -> Iterator[list[object]]:
        values, vectors = np.linalg.eigh(X @ X.T)
        for name in [*METHODS, "cone, positives alone"]:
            if "alone" in name:
                scores = np.column_stack(
                    [OneClassCone(scale="none").fit(X[y == label]).score_samples(new) for label in known]
                )
            else:
                # GEPSVM's matrices grow with the square of the width, and its plane lies in the rows' span.
                rows, new_rows = (
                    (each @ X.T @ (vectors / np.sqrt(values)) if name == "gepsvm" else each) for each in (X, new)
                )
                scores = estimator(name).set_params(scale="none").fit(rows, y).class_scores(new_rows)
            aps = [100 * average_precision_score(truth == label, scores[:, k]) for k, label in enumerate(known)]
            yield [f"`{name}`" if name in METHODS else name, *aps, np.mean(aps)]

    table("The paper's Table 6", ["Open-set AP over HOG+LBP", *known, "Mean"], rows())


if __name__ == "__main__":
    main(
        __doc__,
        {part.__name__: part for part in (classifiers, open_set, table4, table5, table6)},
        features={
            "nargs": "+",
            "default": ["hog+lbp+colour", "fisher", "resnet18", "resnet50", "dinov2", "dinov2-int8"],
        },
        voc2007={"type": Path, "help": "a VOC 2007 folder with its trainval and test lists, for Table 4"},
        caltech256={"type": Path, "help": "Caltech-256's class folders, for Table 5"},
        imagenet={"type": Path, "help": "a folder of ImageNet photos, as more unknowns in Table 6"},
    )
