"""scikit-learn estimators over tables."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, OutlierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from . import _native
from ._common import Estimator, to_json

_ROWS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float32, "order": "C"}


def _table(X: Any) -> Any:
    """Validated rows as the native module takes them. The values are not copied."""
    if not scipy.sparse.issparse(X):
        return np.require(X, requirements="A")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    columns = X.indices.view(np.uint32) if X.indices.dtype == np.int32 else X.indices.astype(np.uint32)
    return X.indptr.astype(np.uintp), np.ascontiguousarray(columns), np.ascontiguousarray(X.data), X.shape[1]


def _name(label: Any) -> str:
    """A label as model files spell it: 3.0 and 3 are both "3"."""
    return str(int(label)) if isinstance(label, float | np.floating) and float(label).is_integer() else str(label)


def _targets(y: NDArray[Any], sample_weight: ArrayLike | None) -> tuple[NDArray[Any], Any]:
    """The distinct labels, and the labels and weights as the native module takes them."""
    classes, ids = np.unique(y, return_inverse=True)
    weights = None
    if sample_weight is not None:
        given = np.full(len(y), sample_weight) if np.isscalar(sample_weight) else sample_weight
        weights = check_array(given, dtype=np.float32, order="C", ensure_2d=False, input_name="sample_weight")
        if weights.shape != y.shape:
            raise ValueError(f"sample_weight has shape {weights.shape}, and {y.shape} is needed")
    return classes, ([_name(label) for label in classes], ids.astype(np.uintp), weights)


class _TableEstimator(Estimator):
    _kind = "classifier"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fit(self, X: Any, targets: Any) -> None:
        columns = [str(name) for name in getattr(self, "feature_names_in_", [])]
        self._adopt(*_native.fit_classifier(_table(X), targets, columns, to_json(self._settings()), self._threads()))

    def _restore(self) -> None:
        self.n_features_in_ = self.summary_["features"]
        if self.summary_["columns"]:
            self.feature_names_in_ = np.array(self.summary_["columns"], dtype=object)

    def _scores(self, X: ArrayLike, *, probabilities: bool = False) -> NDArray[np.float64]:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, **_ROWS)
        return _native.scores(self._model, _table(rows), probabilities, self._threads()).reshape(rows.shape[0], -1)

    def score_samples(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each row's best score. Higher is more like the training data, and below 0 is unknown."""
        best: NDArray[np.float64] = self._scores(X).max(axis=1)
        return best


class ConicClassifier(ClassifierMixin, _TableEstimator):  # type: ignore[misc]
    """A classifier that encloses each class in cones, and can answer "unknown".

    A setting that is left as `None` or `"auto"` is chosen on held-out folds of the training data.

    Parameters
    ----------
    method : "cone", "epcc", "pcc", "ellipsoid", "oc-epcc", or a baseline: "svm", "additive", "ksvm", "svdd", "gepsvm",
        "bfhc", "1-vs-set".
    unknown_label : what `predict` answers for a rejected row. Without it, every row gets its best class.
    accept : the share of known-class rows to accept. `None` sets no threshold and keeps the raw decision values.
    C, C_positive, C_negative : the cost of a margin error; the last two replace it for a class's own and other rows.
    scale : "auto", "none" or "standard".
    loss : "hinge" or "squared-hinge".
    n_cones : the most cones a class, for "cone".
    compact : force the paper's cones to accept a bounded region.
    vertex : "mean", "median", "medoid" or "refined".
    nu, reward, ridge, stochastic : the one-class program's settings; see `docs/methods.md`.
    kernel, gamma : for "ksvm" and "svdd": "rbf", "poly2" or "linear", and its width.
    class_weight : "balanced", or a weight for each label.
    probability : calibrate `predict_proba` even if nothing else needs held-out folds.
    tol, max_passes : the relative duality gap at which to stop, and the most passes over the rows.
    random_state : seeds folds, clustering and solvers. The model does not depend on `n_jobs`.
    n_jobs : threads, counted as scikit-learn does.

    Attributes
    ----------
    classes_ : the labels.
    summary_ : what `polycone inspect --json` prints: the chosen settings, and each class's objective and gap.
    """

    def __init__(
        self,
        method: str = "cone",
        *,
        unknown_label: Any = None,
        accept: float | None = 0.95,
        C: float | None = None,
        C_positive: float | None = None,
        C_negative: float | None = None,
        scale: str = "auto",
        loss: str | None = None,
        n_cones: int | None = None,
        compact: bool = False,
        vertex: str = "mean",
        nu: float | None = None,
        reward: float | None = None,
        ridge: bool = True,
        stochastic: bool = False,
        kernel: str | None = None,
        gamma: float | None = None,
        class_weight: str | dict[Any, float] | None = None,
        probability: bool = False,
        tol: float | None = None,
        max_passes: int | None = None,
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
        self.compact = compact
        self.vertex = vertex
        self.nu = nu
        self.reward = reward
        self.ridge = ridge
        self.stochastic = stochastic
        self.kernel = kernel
        self.gamma = gamma
        self.class_weight = class_weight
        self.probability = probability
        self.tol = tol
        self.max_passes = max_passes
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _settings(self) -> dict[str, Any]:
        weights: Any = self.class_weight
        if isinstance(weights, dict):
            weights = {"given": {_name(label): weight for label, weight in weights.items()}}
        return {**super()._settings(), "class_weights": "equal" if weights is None else weights}

    def _set_classes(self, labels: NDArray[Any]) -> None:
        """Keep those of the sorted labels that the model has, and note where each one's scores are."""
        places = {entry["label"]: place for place, entry in enumerate(self.summary_["classes"])}
        self.classes_: NDArray[Any] = labels[[_name(label) in places for label in labels]]
        self._order = [places[_name(label)] for label in self.classes_]

    def _restore(self) -> None:
        super()._restore()
        names = [entry["label"] for entry in self.summary_["classes"]]
        whole = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names)
        self._set_classes(np.unique([int(name) for name in names] if whole else names))
        weights = self.summary_["settings"]["class_weights"]
        if isinstance(weights, dict):
            self.class_weight = weights["given"]
        elif weights != "equal":
            self.class_weight = weights

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> ConicClassifier:
        """Train one scorer a class, each against the rest."""
        rows, labels = validate_data(self, X, y, **_ROWS)
        check_classification_targets(labels)
        classes, targets = _targets(labels, sample_weight)
        self._fit(rows, targets)
        self._set_classes(classes)
        return self

    def add_classes(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> ConicClassifier:
        """Learn the new classes in `y`. The others' scores do not change, and their rows serve as negatives."""
        check_is_fitted(self)
        rows, labels = validate_data(self, X, y, reset=False, **_ROWS)
        check_classification_targets(labels)
        classes, targets = _targets(labels, sample_weight)
        self._adopt(*_native.add_classes(self._model, _table(rows), targets, self._threads()))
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

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The calibrated chance of each class, given that the row is of a known one."""
        return self._scores(X, probabilities=True)[:, self._order]


class OneClassCone(OutlierMixin, _TableEstimator):  # type: ignore[misc]
    """A novelty detector: one bounded cone round the training rows.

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
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.accept = accept
        self.C = C
        self.scale = scale
        self.n_cones = n_cones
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
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _restore(self) -> None:
        super()._restore()
        self.offset_ = 0.0

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> OneClassCone:
        """Enclose the rows; `y` is ignored."""
        rows = validate_data(self, X, **_ROWS)
        self._fit(rows, _targets(np.ones(rows.shape[0], dtype=int), sample_weight)[1])
        self.offset_ = 0.0
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each row's score: at least 0 inside the cone."""
        return self.score_samples(X)

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """1 for a row that is accepted, and −1 for a novel one."""
        return np.where(self.decision_function(X) >= 0, 1, -1)
