"""scikit-learn estimators over tables."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, OutlierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    check_X_y,
    column_or_1d,
)

from . import _native
from ._common import Path, class_weights, label_name, to_json, warn
from ._tables import ROWS, WeightedEstimator, as_table, as_targets, checked_labels, restored_labels

_Cones = TypeVar("_Cones", bound="_ConeEstimator")

#: What a loaded model answers for a rejected row: as an export does, or as the command does.
_UNKNOWN_NUMBER = -1
_UNKNOWN_WORD = "unknown"


class _ConeEstimator(WeightedEstimator):
    _kind = "classifier"
    accept: float | None
    means = False
    discriminant: bool | None = None

    def _restore(self) -> None:
        super()._restore()
        # A model without importances is from when the search chose to keep rows. Fitting again must not keep them.
        self.means = self.means or "importances" not in self.summary_

    def _fit(self, X: Any, targets: Any, columns: _native.Columns | list[str], copies: int = 1, **more: Any) -> None:
        settings = to_json({**self._settings(), **more})
        self._adopt(*_native.fit_classifier(as_table(X), targets, copies, columns, settings, self._threads()))

    def _scores(self, X: ArrayLike, *, probabilities: bool = False) -> NDArray[np.float64]:
        rows, empty_rows = self._encode(X)
        scores = _native.scores(self._model, as_table(rows), empty_rows, probabilities, self._threads())
        return scores.reshape(rows.shape[0], -1)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share in what was learned."""
        shares = self._native_model().importances()
        if shares is None:
            raise AttributeError("the model was saved without its columns' importances; train it again")
        importances = np.zeros(self.n_features_in_)
        importances[[column for column, _ in shares]] = [share for _, share in shares]
        return importances

    def explain(self, X: ArrayLike, n_features: int = 5) -> list[dict[str, Any]]:
        """For each row, its `nearest` class and the `features` that lower that score most.

        Each has its position, its `column`'s name, its `value`, its `usual` value at the cone's vertex, and its
        `cost` in score. For a category, a date or a missing cell, `text` and `usual_text` say the two values in words.
        """
        rows = as_table(self._new_rows(X))
        found = json.loads(_native.explain(self._model, rows, n_features))
        return [{"nearest": self.summary_["classes"][k]["label"], "features": features} for k, features in found]

    def set_accept(self: _Cones, accept: float) -> _Cones:
        """Move the fitted thresholds so that this share of each class's rows is accepted, without training again."""
        self._adopt(*self._native_model().accepting(accept))
        self.accept = accept
        return self

    def to_onnx(self) -> bytes:
        """The model as an ONNX file's content, as `polycone export` writes it."""
        check_is_fitted(self)
        return self._model.to_onnx()

    def score_samples(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each row's best score. Higher is more like the training data, and below 0 is unknown."""
        best: NDArray[np.float64] = self._scores(X).max(axis=1)
        return best


class ConicClassifier(ClassifierMixin, _ConeEstimator):  # type: ignore[misc]
    """A classifier that encloses each class in cones, and can answer "unknown".

    A setting that is left as `None` or `"auto"` is chosen on held-out folds of the training data.

    Parameters
    ----------
    method : "cone", "epcc", "pcc", "ellipsoid", "oc-epcc", or a baseline: "svm", "additive", "ksvm", "svdd", "gepsvm",
        "bfhc", "1-vs-set". By default "cone"; where features outnumber rows, a compact "ellipsoid" is tried too.
    unknown_label : what `predict` answers for a rejected row. Without it, every row gets its best class. `load`
        sets one.
    accept : the share of each class's rows to accept. `None` sets no threshold and keeps the raw decision values.
    C, C_positive, C_negative : the cost of a margin error; the last two replace it for a class's own and other rows.
    scale : "auto", "none", "standard", "numbers", which spares columns of 0 and 1, "min-range", which stretches only
        narrow columns, or "unit" for rows of length 1.
    loss : "hinge" or "squared-hinge".
    n_cones : the most cones per class, for "cone".
    neighbours : for "cone", keep training rows in the model, and give the distance to a class's nearest one this
        weight. By default it keeps means of groups of rows; with 0, or with `n_cones` alone, neither.
    means : with `neighbours`, still keep such means in place of the rows.
    discriminant : for "cone", let a learned space and boosted trees name the class, and the cones only reject. By
        default they are tried, unless `C` or `n_cones` is given.
    compact : force the paper's cones to accept a bounded region.
    vertex : "mean", "median", "medoid" or "refined".
    nu, reward, ridge, stochastic : the one-class program's settings; see `docs/methods.md`.
    kernel, gamma : for "ksvm" and "svdd": "rbf", "poly2" or "linear", and its width.
    costs : train all classes together, with these costs for mistakes: a matrix with a row for each true class in sorted
        order, or a dictionary from `(truth, answer)`, in which what is left out costs 1.
    rescaling : how `costs` enter, "slack" or "margin".
    background : labels whose rows serve only as negatives, and get no class.
    transforms : functions that each take the rows and return them transformed. A row and its copies share one slack.
    class_weight : "balanced", or a weight for each label.
    kinds : what some of a frame's columns hold, in place of working it out, as in `{"zip": "category"}`.
    missing : further words or numbers for a missing value in a frame.
    probability : calibrate `predict_proba` even if nothing else needs held-out folds.
    tol, max_passes : the relative duality gap at which to stop, and the most passes over the rows.
    random_state : seeds folds, clustering and solvers. The model does not depend on `n_jobs`.
    n_jobs : threads, counted as scikit-learn does.

    Attributes
    ----------
    classes_ : the labels.
    feature_importances_ : each column's share in what was learned.
    coef_, intercept_, gamma_, vertex_ : for "svm" and the paper's cones, a row for each class.
    summary_ : what `polycone inspect --json` prints: the chosen settings, and each class's objective and gap.
    """

    def __init__(
        self,
        method: str | None = None,
        *,
        unknown_label: Any = None,
        accept: float | None = 0.95,
        C: float | None = None,
        C_positive: float | None = None,
        C_negative: float | None = None,
        scale: str = "auto",
        loss: str | None = None,
        n_cones: int | None = None,
        neighbours: float | None = None,
        means: bool = False,
        discriminant: bool | None = None,
        compact: bool = False,
        vertex: str = "mean",
        nu: float | None = None,
        reward: float | None = None,
        ridge: bool = True,
        stochastic: bool = False,
        kernel: str | None = None,
        gamma: float | None = None,
        costs: ArrayLike | dict[tuple[Any, Any], float] | None = None,
        rescaling: str = "slack",
        background: Sequence[Any] = (),
        transforms: Sequence[Callable[[Any], Any]] | None = None,
        class_weight: str | dict[Any, float] | None = None,
        probability: bool = False,
        tol: float | None = None,
        max_passes: int | None = None,
        kinds: Mapping[str, str] | None = None,
        missing: Sequence[str] = (),
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.unknown_label = unknown_label
        self.accept = accept
        self.C = C
        self.C_positive = C_positive
        self.C_negative = C_negative
        self.scale = scale
        self.loss = loss
        self.n_cones = n_cones
        self.neighbours = neighbours
        self.means = means
        self.discriminant = discriminant
        self.compact = compact
        self.vertex = vertex
        self.nu = nu
        self.reward = reward
        self.ridge = ridge
        self.stochastic = stochastic
        self.kernel = kernel
        self.gamma = gamma
        self.costs = costs
        self.rescaling = rescaling
        self.background = background
        self.transforms = transforms
        self.class_weight = class_weight
        self.probability = probability
        self.tol = tol
        self.max_passes = max_passes
        self.kinds = kinds
        self.missing = missing
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _settings(self) -> dict[str, Any]:
        background = [label_name(label) for label in np.ravel(np.asarray(self.background, dtype=object))]
        return {
            **super()._settings(),
            "class_weights": class_weights(self.class_weight),
            "background": background,
        }

    def _named_costs(self, names: list[str]) -> dict[str, dict[str, float]]:
        if isinstance(self.costs, dict):
            named: dict[str, dict[str, float]] = {}
            for (truth, answer), cost in self.costs.items():
                named.setdefault(label_name(truth), {})[label_name(answer)] = cost
            return named
        matrix = np.asarray(self.costs, dtype=float)
        if matrix.shape != (len(names), len(names)):
            raise ValueError(f"costs has shape {matrix.shape}, and there are {len(names)} classes")
        return {truth: dict(zip(names, row, strict=True)) for truth, row in zip(names, matrix.tolist(), strict=True)}

    def _copies(self, rows: Any) -> Any:
        """Each row followed by its transformed copies."""
        copies = [rows, *(check_array(transform(rows), **ROWS) for transform in self.transforms or ())]
        if any(copy.shape != rows.shape for copy in copies):
            raise ValueError(f"each of transforms must return rows of the shape that it is given, {rows.shape}")
        if scipy.sparse.issparse(rows):
            order = np.arange(len(copies) * rows.shape[0]).reshape(len(copies), -1).T.ravel()
            return scipy.sparse.vstack(copies, format="csr")[order]
        return np.stack(copies, axis=1).reshape(-1, rows.shape[1])

    def _set_classes(self, labels: NDArray[Any]) -> None:
        """Keep those of the sorted labels that the model has, and note where each one's scores are."""
        places = {entry["label"]: place for place, entry in enumerate(self.summary_["classes"])}
        self.classes_: NDArray[Any] = labels[[label_name(label) in places for label in labels]]
        self._order = [places[label_name(label)] for label in self.classes_]

    def _weights(self, part: str) -> NDArray[np.float64]:
        return super()._weights(part)[self._order]

    def _restore(self) -> None:
        super()._restore()
        self._set_classes(np.unique(restored_labels([entry["label"] for entry in self.summary_["classes"]])))
        costs = self.summary_["settings"]["costs"]
        self.costs = None if costs is None else {(a, b): cost for a, row in costs.items() for b, cost in row.items()}
        weights = self.summary_["settings"]["class_weights"]
        if isinstance(weights, dict):
            self.class_weight = weights["given"]
        elif weights != "equal":
            self.class_weight = weights

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> ConicClassifier:
        """Train one scorer per class, each against the rest."""
        rows, columns = self._learn(X)
        labels = checked_labels(y, rows, self)
        check_classification_targets(labels)
        classes, targets = as_targets(labels, sample_weight)
        costs = {} if self.costs is None else {"costs": self._named_costs(targets[0])}
        copies = 1 + len(self.transforms or ())
        self._fit(self._copies(rows) if self.transforms else rows, targets, columns, copies, **costs)
        self._set_classes(classes)
        return self

    def add_classes(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> ConicClassifier:
        """Learn the new classes in `y`. The others' scores do not change, and their rows serve as negatives."""
        rows, labels = check_X_y(self._new_rows(X), y, **ROWS)
        check_classification_targets(labels)
        classes, targets = as_targets(labels, sample_weight)
        self._adopt(*_native.add_classes(self._model, as_table(rows), targets, self._threads()))
        self._set_classes(np.unique(np.concatenate([self.classes_, classes])))
        return self

    def class_scores(self, X: ArrayLike) -> NDArray[np.float64]:
        """One column for each of `classes_`, however many there are. Higher is better; 0 is the threshold."""
        return self._scores(X)[:, self._order]

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """`class_scores`; but for two classes, as scikit-learn requires, the second's score minus the first's."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Each row's best class, or `unknown_label`, if that is set, for a row that no class accepts."""
        scores = self.class_scores(X)
        best: NDArray[np.intp] = scores.argmax(axis=1)
        if self.unknown_label is None:
            return self.classes_[best]
        if self.summary_["settings"]["accept"] is None:
            raise ValueError("unknown_label needs thresholds, and the model was trained with accept=None")
        if self.unknown_label in self.classes_.tolist():
            raise ValueError(f"unknown_label {self.unknown_label!r} is also a class; choose another")
        kinds = {self.classes_.dtype.kind, np.asarray(self.unknown_label).dtype.kind}
        alike = len(kinds) == 1 or kinds <= set("iuf")
        answers = np.append(self.classes_ if alike else self.classes_.astype(object), [self.unknown_label])
        return answers[np.where(scores.max(axis=1) >= 0, best, -1)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows that `predict` answers as `y` does, which may hold `unknown_label` too."""
        answers = self.predict(X)
        truth = np.asarray(y, dtype=object).ravel()
        check_consistent_length(answers, truth, sample_weight)
        return float(np.average(answers == truth, weights=None if sample_weight is None else np.asarray(sample_weight)))

    def evaluate(
        self, X: ArrayLike, y: ArrayLike, *, closed_set: bool = False, report: Path | None = None
    ) -> dict[str, Any]:
        """The figures that `polycone eval --json` prints. `y` may hold classes that the model never saw.

        `report` is an HTML file to write, with charts and the worst mistakes.
        """
        rows, empty_rows = self._encode(X)
        labels = column_or_1d(y)
        check_consistent_length(rows, labels)
        _, targets = as_targets(labels, None)
        job = to_json({"data": "the rows given", "closed_set": closed_set})
        table = (as_table(rows), empty_rows)
        measures, notes = _native.evaluate_encoded(self._model, table, targets, report, job, self._threads())
        warn(notes)
        return dict(json.loads(measures))

    @classmethod
    def load(cls, path: Path, *, backbone: Path | None = None, unknown_label: Any = None) -> ConicClassifier:
        """Open a model file, which then rejects the rows that the command rejects.

        Those get `unknown_label`: by default -1 among classes that are numbers, and "unknown" among others. With
        `set_params(unknown_label=None)` afterwards, every row gets its best class.
        """
        model = super().load(path, backbone=backbone)
        model.unknown_label = unknown_label
        return model._reject_by_default()

    def _reject_by_default(self) -> ConicClassifier:
        """Give a fitted model that has thresholds an `unknown_label` that suits its classes, unless it has one."""
        if self.unknown_label is None and self.summary_["settings"]["accept"] is not None:
            takes_number = self.classes_.dtype.kind in "iuf" and _UNKNOWN_NUMBER not in self.classes_.tolist()
            self.unknown_label = _UNKNOWN_NUMBER if takes_number else _UNKNOWN_WORD
        return self

    def _has_probabilities(self) -> bool:
        """Before fitting, whether the settings will lead to held-out folds, on which probabilities are calibrated."""
        if hasattr(self, "summary_"):
            is_calibrated = self.summary_.get("has_probabilities", True)
        else:
            chooses_cones = self.method in (None, "cone") and self.n_cones is None
            chooses_gamma = self.method in ("ksvm", "svdd") and self.gamma is None and self.kernel != "linear"
            chooses = self.C is None or self.scale == "auto" or chooses_cones or chooses_gamma
            is_calibrated = self.probability or self.accept is not None or chooses
        if not is_calibrated:
            raise AttributeError("the model has no calibrated probabilities; train it with `probability=True`")
        return True

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The calibrated chance of each class, given that the row is of a known one."""
        return self._scores(X, probabilities=True)[:, self._order]


class OneClassCone(OutlierMixin, _ConeEstimator):  # type: ignore[misc]
    """A novelty detector: bounded cones round the training rows.

    `method` is "cone", "oc-epcc" or "svdd", and `accept` is the share of new rows like the training ones that it
    accepts. The other parameters are those of `ConicClassifier`.
    """

    def __init__(
        self,
        method: str = "cone",
        *,
        accept: float = 0.95,
        C: float | None = None,
        scale: str = "auto",
        n_cones: int | None = None,
        neighbours: float | None = None,
        means: bool = False,
        compact: bool = False,
        vertex: str = "mean",
        nu: float | None = None,
        reward: float | None = None,
        ridge: bool = True,
        stochastic: bool = False,
        kernel: str | None = None,
        gamma: float | None = None,
        tol: float | None = None,
        max_passes: int | None = None,
        kinds: Mapping[str, str] | None = None,
        missing: Sequence[str] = (),
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.accept = accept
        self.C = C
        self.scale = scale
        self.n_cones = n_cones
        self.neighbours = neighbours
        self.means = means
        self.compact = compact
        self.vertex = vertex
        self.nu = nu
        self.reward = reward
        self.ridge = ridge
        self.stochastic = stochastic
        self.kernel = kernel
        self.gamma = gamma
        self.tol = tol
        self.max_passes = max_passes
        self.kinds = kinds
        self.missing = missing
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _restore(self) -> None:
        super()._restore()
        self.offset_ = 0.0

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> OneClassCone:
        """Enclose the rows; `y` is ignored."""
        rows, columns = self._learn(X)
        self._fit(rows, as_targets(np.ones(rows.shape[0], dtype=int), sample_weight)[1], columns)
        self.offset_ = 0.0
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each row's score: at least 0 inside the cone."""
        return self.score_samples(X)

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """1 for a row that is accepted, and −1 for a novel one."""
        return np.where(self.decision_function(X) >= 0, 1, -1)
