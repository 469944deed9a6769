"""Prediction, detection and training on Dask's own scheduler. Needs the package's `dask` extra.

Work runs on the current `dask.distributed.Client`, or else on local threads. Every task is a pure function of its
inputs, so Dask repeats on another worker whatever a lost one held.
"""

from __future__ import annotations

import copy
import operator
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import dask.array
import dask.bag
import dask.threaded
import numpy as np
from dask.base import compute, persist
from dask.delayed import delayed
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from . import _native
from ._classifiers import ConicClassifier
from ._common import Estimator, PolyconeWarning, label_name, to_json
from ._detector import Detector
from ._results import Detection

__all__ = ["FalseAlarm", "detect", "fit", "mine", "predict"]

#: Shards' sums are added in groups of this many, so that no machine receives them all.
_FAN_IN = 8


def _shared(model: Any) -> Any:
    """The model as one item of the graph, on one thread: Dask does the spreading."""
    return delayed(_on_one_thread(model), traverse=False)


def _on_one_thread(part: Any) -> Any:
    """A copy that shares the fitted state, in which every estimator, however deep in a pipeline, has one job."""
    if type(part) in (list, tuple):
        return type(part)(_on_one_thread(item) for item in part)
    if not isinstance(part, BaseEstimator):
        return part
    twin = copy.copy(part)
    for name, value in vars(part).items():
        vars(twin)[name] = 1 if name == "n_jobs" else _on_one_thread(value)
    return twin


def _call(rows: Any, model: Any, method: str) -> Any:
    return getattr(model, method)(rows)


def _call_unless_empty(rows: Any, model: Any, method: str, no_answers: Any) -> Any:
    return np.asarray(_call(rows, model, method)) if rows.shape[0] else no_answers


def _first_row(parts: Iterable[Any]) -> Any:
    for part in parts:
        if len(row := delayed(operator.getitem)(part, slice(1)).compute()):
            return row
    raise ValueError("X has no rows")


def _no_answers(model: Any, method: str, made_up_row: Any, parts: Iterable[Any]) -> Any:
    """What the answers look like. A pipeline's steps may refuse a made-up row, so it is shown a real one."""
    row = made_up_row if isinstance(model, Estimator) else _first_row(parts)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PolyconeWarning)
        return np.asarray(_call(row, model, method))[:0]


def _predict_frame(model: Any, frame: Any, method: str) -> Any:
    all_missing = frame._meta.astype(object).reindex([0])
    no_answers = _no_answers(model, method, all_missing, frame.to_delayed())
    shared = _shared(model)
    answers = [delayed(_call_unless_empty)(part, shared, method, no_answers) for part in frame.to_delayed()]
    blocks = [dask.array.from_delayed(own, (np.nan, *no_answers.shape[1:]), no_answers.dtype) for own in answers]
    return dask.array.concatenate(blocks, allow_unknown_chunksizes=True)


def predict(model: Any, X: Any, method: str = "predict") -> Any:
    """A lazy Dask array of a fitted estimator's `predict`, `class_scores` or other `method`, block by block.

    `X` is a Dask array or a Dask data frame.
    """
    if hasattr(X, "columns"):
        return _predict_frame(model, X, method)
    X = X.rechunk({1: -1})
    probe = _no_answers(model, method, np.zeros((1, X.shape[1]), np.float32), X.to_delayed().ravel())
    shared = _shared(model)

    def block(rows: Any, count: float) -> Any:
        if count == 0:
            return probe
        answers = delayed(_call_unless_empty)(rows, shared, method, probe)
        return dask.array.from_delayed(answers, (count, *probe.shape[1:]), probe.dtype)

    blocks = [block(*pair) for pair in zip(X.to_delayed().ravel(), X.chunks[0], strict=True)]
    return dask.array.concatenate(blocks, allow_unknown_chunksizes=True)


class _ThreadedBag(dask.bag.Bag):
    """Bags run in new processes unless told otherwise, which would copy the model and run the caller's script again."""

    __dask_scheduler__ = staticmethod(dask.threaded.get)


def _on_threads(bag: Any) -> Any:
    return _ThreadedBag(bag.dask, bag.name, bag.npartitions)


def _bag(items: Any) -> Any:
    return _on_threads(items if isinstance(items, dask.bag.Bag) else dask.bag.from_sequence(list(items)))


def _detect(image: Any, detector: Detector, **options: Any) -> list[Detection]:
    return detector.detect(image, **options)


def detect(detector: Detector, images: Iterable[Any], **options: Any) -> Any:
    """A lazy Dask bag with each image's detections, in order. Workers read the paths themselves."""
    return _on_threads(_bag(images).map(_detect, _shared(detector), **options))


class FalseAlarm(NamedTuple):
    """A detection of nothing, and the position of its image."""

    score: float
    image: int
    detection: Detection


def _false_alarms(item: tuple[int, Any, ArrayLike], detector: Detector, threshold: float | None) -> list[FalseAlarm]:
    place, image, boxes = item
    truth = np.asarray(boxes, float).reshape(-1, 4)

    def is_background(found: Detection) -> bool:
        corner = np.array(found.box[:2])
        size = np.array(found.box[2:])
        sides = np.minimum(truth[:, :2] + truth[:, 2:], corner + size) - np.maximum(truth[:, :2], corner)
        shared = sides.clip(0).prod(axis=1)
        return bool((shared < 0.3 * (truth[:, 2:].prod(axis=1) + size.prod() - shared)).all())

    return [
        FalseAlarm(each.score, place, each)
        for each in detector.detect(image, threshold=threshold)
        if is_background(each)
    ]


def mine(
    detector: Detector,
    images: Sequence[Any],
    boxes: Sequence[ArrayLike] | None = None,
    *,
    count: int = 100,
    threshold: float | None = None,
) -> list[FalseAlarm]:
    """The `count` hardest negatives in a collection, hardest first. Only those travel back.

    `boxes` has each image's true `(x, y, width, height)` rows; without it, the images hold no objects. To learn from
    the result, train again with the images that it names.
    """
    items = zip(range(len(images)), images, [()] * len(images) if boxes is None else boxes, strict=True)
    hardest = _bag(items).map(_false_alarms, _shared(detector), threshold).flatten().topk(count)
    return list(_on_threads(hardest).compute())


def _distinct_labels(labels: NDArray[Any]) -> NDArray[Any]:
    """Refuses what `ConicClassifier.fit` does."""
    if labels.dtype == object and any(label is None for label in labels):
        raise ValueError("y has missing labels")
    assert_all_finite(labels, input_name="y")
    if len(labels):
        check_classification_targets(labels)
    return np.unique(labels)


def _shard(rows: ArrayLike, labels: ArrayLike, classes: NDArray[Any]) -> tuple[NDArray[np.float32], NDArray[np.uintp]]:
    return np.ascontiguousarray(rows, np.float32), np.searchsorted(classes, labels).astype(np.uintp)


def _moments(shard: Any, count: int) -> NDArray[np.float64]:
    """For each class, the sums of its rows, of their squares, and of ones."""
    rows, ids = shard
    own = (rows[ids == k].astype(float) for k in range(count))
    return np.array([np.r_[part.sum(axis=0), np.square(part).sum(), len(part)] for part in own])


def _sums(shard: Any, program: Any, weights: NDArray[np.float32], rounding: float) -> NDArray[np.float64]:
    # Arrays that came over the network may lie at any address.
    rows, ids, means = (np.require(array, requirements="A") for array in (*shard, program[1]))
    return _native.shard_sums((program[0], means, program[2]), rows, ids, weights.tolist(), rounding)


def _total(parts: list[Any]) -> Any:
    while len(parts) > 1:
        parts = [delayed(sum)(parts[k : k + _FAN_IN]) for k in range(0, len(parts), _FAN_IN)]
    return compute(parts[0])[0]


class _Descent:
    """L-BFGS on all classes' rounded objectives at once, keeping each class's best weights and best lower bound."""

    def __init__(self, shards: list[Any], program: Any, count: int, squared_c: float | None) -> None:
        self.shards = shards
        self.program = program
        self.squared_c = squared_c
        self.best = np.zeros((count, _native.shard_dim(program)), np.float32)
        self.objective = np.full(count, np.inf)
        self.bound = np.zeros(count)
        self.rounds = 0
        self.centre = np.zeros((count, self.best.shape[1] - 1))
        self.unit = 1.0

    def gap(self) -> float:
        return float((1 - self.bound / self.objective).max())

    def sums(self, weights: NDArray[np.float32], rounding: float) -> NDArray[np.float64]:
        program = delayed(self.program, traverse=False)
        sent = delayed(weights.ravel())
        self.rounds += 1
        total = _total([delayed(_sums)(shard, program, sent, rounding) for shard in self.shards])
        return np.reshape(total, (len(weights), 2, -1))

    def condition(self, spread: float) -> None:
        """Measure the bias from midway between the two sides' mean lifts, and on the scale of the features."""
        sums = self.sums(self.best, 1.0)
        dim = self.centre.shape[1]
        self.centre = (sums[..., :dim] / sums[..., dim : dim + 1]).mean(axis=1)
        self.unit = 0.3 * np.sqrt(spread)

    def evaluate(self, point: NDArray[np.float64], rounding: float) -> tuple[float, NDArray[np.float64]]:
        w, offset = np.split(point.reshape(self.best.shape), [-1], axis=1)
        weights = np.c_[w, self.unit * offset[:, 0] - (w * self.centre).sum(axis=1)].astype(np.float32)
        sums = self.sums(weights, rounding)
        dim = w.shape[1]
        pulls = sums[..., :dim]
        (alphas, losses, rounded, squares) = np.moveaxis(sums[..., dim:], -1, 0)
        norms = 0.5 * np.square(w).sum(axis=1)
        better = norms + losses.sum(axis=1) < self.objective
        self.best[better], self.objective[better] = weights[better], (norms + losses.sum(axis=1))[better]
        # A free bias demands that the two sides' multipliers balance, so the heavier side is scaled down.
        shares = alphas.min(axis=1, keepdims=True) / np.maximum(alphas, 1e-300)
        v = shares[:, 1:] * pulls[:, 1] - shares[:, :1] * pulls[:, 0]
        curve = 0 if self.squared_c is None else (shares**2 * squares).sum(axis=1) / (4 * self.squared_c)
        self.bound = np.maximum(self.bound, 2 * alphas.min(axis=1) - curve - 0.5 * np.square(v).sum(axis=1))
        lean = (alphas[:, 0] - alphas[:, 1])[:, None]
        gradient = np.c_[w + pulls[:, 0] - pulls[:, 1] - lean * self.centre, self.unit * lean]
        return float(norms.sum() + rounded.sum()), gradient.ravel()

    def run(self, tolerance: float, most: int) -> None:
        def stop_if_done(_: object) -> None:
            if self.gap() <= tolerance or self.rounds >= most:
                raise StopIteration

        point = np.zeros(self.best.size)
        # The hinge's corner is rounded less and less, each time starting from the last minimum.
        for rounding in 0.5 ** np.arange(0, 20, 2):
            options = {"maxiter": most, "maxcor": 40, "ftol": 1e-3 * tolerance * min(1, rounding + 0.1), "gtol": 0}
            point = minimize(
                self.evaluate, point, (rounding,), "L-BFGS-B", True, callback=stop_if_done, options=options
            ).x
            if self.gap() <= tolerance or self.rounds >= most:
                return


def fit(
    X: Any,
    y: Any,
    method: str = "epcc",
    *,
    C: float = 1.0,
    loss: str = "squared-hinge",
    tol: float = 1e-3,
    max_rounds: int = 3000,
) -> ConicClassifier:
    """Train on dense Dask arrays whose rows never leave their workers; each round sends weights and returns their sums.

    The result is that of `ConicClassifier(method, C=C, loss=loss, scale="none", accept=None)` on all the rows, to
    within the relative duality gap `tol`. `method` is "epcc", "pcc", "ellipsoid" or "svm". The hinge takes more rounds
    than the squared hinge. `n_iter_` is the number of rounds.
    """
    X = X.rechunk({1: -1})
    if X.ndim != 2 or y.ndim != 1 or X.numblocks[0] != y.numblocks[0] and X.shape[0] != y.shape[0]:
        raise ValueError(f"X must be rows and y must have a label for each, not {X.shape} and {y.shape}")
    y = y if np.isnan(X.shape[0]) else y.rechunk((X.chunks[0],))
    classes = np.unique(np.concatenate(compute(*map(delayed(_distinct_labels), y.to_delayed()))))
    if len(classes) < 2:
        raise ValueError("training needs two classes")
    blocks = zip(X.to_delayed().ravel(), y.to_delayed(), strict=True)
    shards = list(persist(*(delayed(_shard)(rows, labels, classes) for rows, labels in blocks)))
    moments = _total([delayed(_moments)(shard, len(classes)) for shard in shards])
    counts = moments[:, -1]
    means = moments[:, :-2] / moments[:, -1:]
    spread = moments[:, -2].sum() / counts.sum() - np.square(counts @ means / counts.sum()).sum()
    settings = to_json({"method": method, "c": C, "loss": loss, "tolerance": tol})
    program = (settings, means.astype(np.float32).ravel(), X.shape[1])
    descent = _Descent(shards, program, len(classes), None if loss == "hinge" else C)
    descent.condition(max(spread, 1e-12))
    descent.run(tol, max_rounds)
    if descent.gap() > tol:
        warnings.warn(
            f"stopped after {descent.rounds} rounds with a gap of {descent.gap():.4f}", ConvergenceWarning, stacklevel=2
        )
    standings: list[Any] = list(zip(map(label_name, classes), counts, descent.objective, descent.bound, strict=True))
    model = ConicClassifier._wrap(
        _native.shard_model(program, descent.best.ravel().tolist(), standings, descent.rounds), "the model"
    )
    model._set_classes(classes)
    model.n_iter_ = descent.rounds
    return model
