"""Rows and labels as the native module takes them, and what the estimators over tables share."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y, validate_data

from . import _frames, _native
from ._common import Estimator, as_list, label_name, warn

ROWS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float32, "order": "C"}
#: That of LIBSVM's files too.
_WIDEST = 2**31 - 1


def as_table(X: Any) -> Any:
    """Validated rows as the native module takes them. The values are not copied."""
    if not scipy.sparse.issparse(X):
        return np.require(X, requirements="A")
    if X.shape[1] > _WIDEST:
        raise ValueError(f"X has {X.shape[1]} columns, and may have at most {_WIDEST}")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    columns = X.indices.view(np.uint32) if X.indices.dtype == np.int32 else X.indices.astype(np.uint32)
    return X.indptr.astype(np.uintp), np.ascontiguousarray(columns), np.ascontiguousarray(X.data), X.shape[1]


def _as_matrix(features: Any) -> Any:
    """Features as the native module gives them."""
    if isinstance(features, np.ndarray):
        return features
    values, columns, starts, width = features
    return scipy.sparse.csr_array((values, columns, starts), shape=(len(starts) - 1, width))


def as_targets(y: NDArray[Any], sample_weight: ArrayLike | None) -> tuple[NDArray[Any], Any]:
    """The distinct labels, and the labels and weights as the native module takes them."""
    classes, ids = np.unique(y, return_inverse=True)
    weights = None
    if sample_weight is not None:
        given = np.full(len(y), sample_weight) if np.isscalar(sample_weight) else sample_weight
        weights = check_array(given, dtype=np.float32, order="C", ensure_2d=False, input_name="sample_weight")
        if weights.shape != y.shape:
            raise ValueError(f"sample_weight has shape {weights.shape}, and {y.shape} is needed")
    return classes, ([label_name(label) for label in classes], ids.astype(np.uintp), weights)


def checked_labels(y: ArrayLike | None, rows: Any, estimator: Estimator) -> NDArray[Any]:
    """One label for each of the rows, none of them missing."""
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None")
    labels: NDArray[Any] = check_X_y(rows, y, **ROWS, ensure_all_finite=False, estimator=estimator)[1]
    return labels


def restored_labels(names: list[str]) -> NDArray[Any]:
    """A saved model's labels, as integers if all of them are."""
    whole = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names)
    return np.array([int(name) for name in names] if whole else names)


def _is_plain(entry: dict[str, Any]) -> bool:
    """Whether a column of a model's encoding is one feature, with its own value."""
    return bool(entry["kind"] == "number" and entry["used"] and not entry["missing"] and "origin" not in entry)


def _needs_origins(X: Any) -> bool:
    """Whether it is an array with a column, such as Unix times, whose differences single precision would blur."""
    if not isinstance(X, np.ndarray) or X.ndim != 2 or not X.size:
        return False
    if X.dtype.kind not in "iu" and X.dtype != np.float64:
        return False
    ranges = np.stack([np.asarray(X).min(axis=0), np.asarray(X).max(axis=0)], axis=1).astype(np.float64)
    return bool(np.isfinite(ranges).all()) and _native.needs_origins(ranges.tolist())


class TableEstimator(Estimator):
    """An estimator over dense or sparse rows, or a pandas or Polars frame."""

    _local = Estimator._local | {"kinds", "missing"}
    #: Whether its rows are the steps of sequences.
    _has_sequences = False
    kinds: Mapping[str, str] | None = None
    missing: Sequence[str] = ()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _columns(self) -> list[str]:
        return [str(name) for name in getattr(self, "feature_names_in_", [])]

    def _learn(self, X: Any) -> tuple[Any, _native.Columns | list[str]]:
        """The training rows as features, and what was made of their columns, or else just the columns' names."""
        if _frames.is_frame(X):
            given = _frames.columns_to_learn(X, self.kinds or {})
        elif self.kinds or len(self.missing):
            raise ValueError("kinds and missing are for a pandas or Polars frame")
        elif _needs_origins(X):
            given = _frames.columns_of_array(X.astype(np.float64, copy=False), "number")
        else:
            return validate_data(self, X, **ROWS), self._columns()
        validate_data(self, X, skip_check_array=True)
        missing = [str(word) for word in as_list(self.missing)]
        columns, rows = _native.learn_columns(given, missing, self._has_sequences, self._threads())
        return _as_matrix(rows), columns

    def _restore(self) -> None:
        self.n_features_in_ = self.summary_["features"]
        if self.summary_["columns"]:
            self.feature_names_in_ = np.array(self.summary_["columns"], dtype=object)

    def _encode(self, X: ArrayLike) -> tuple[Any, list[int]]:
        """The model's features, and the rows that it rejects for having no value."""
        check_is_fitted(self)
        encoding = self.summary_.get("encoding", [])
        if _frames.is_frame(X):
            columns = _frames.columns_to_encode(X, encoding)
        elif not all(_is_plain(entry) for entry in encoding):
            columns = _frames.columns_of_array(X)
        else:
            return validate_data(self, X, reset=False, **ROWS), []
        rows, empty_rows, notes = _native.encode(self._model, columns, self._threads())
        warn(notes, stacklevel=5)
        return _as_matrix(rows), empty_rows

    def _new_rows(self, X: ArrayLike) -> Any:
        """The model's features."""
        return self._encode(X)[0]


class WeightedEstimator(TableEstimator):
    """One whose weights can be read, if its method is linear or one of the paper's cones."""

    def _weights(self, part: str) -> NDArray[np.float64]:
        """A row for each class, in the model's order."""
        weights = json.loads(self._native_model().weights())
        if weights is None or weights["classes"][0][part] is None:
            raise AttributeError(f"the method {self.summary_['settings']['method']} has no {part}")
        values = np.array([own[part] for own in weights["classes"]])
        if "positions" not in weights or values.ndim == 1:
            return values
        whole = np.zeros((len(values), self.n_features_in_))
        whole[:, weights["positions"]] = values[:, :-1]
        return whole

    @property
    def coef_(self) -> NDArray[np.float64]:
        """w. A linear score is `b + w·x`, and a cone's is `b − w·u − γ·|u|`, with `u = x − vertex`."""
        return self._weights("w")

    @property
    def intercept_(self) -> NDArray[np.float64]:
        """b."""
        return self._weights("b")

    @property
    def gamma_(self) -> NDArray[np.float64]:
        """A cone's γ. The ellipsoid's score has `‖γ∘u‖` in place of `γ·|u|`."""
        return self._weights("gamma")

    @property
    def vertex_(self) -> NDArray[np.float64]:
        """A cone's vertex."""
        return self._weights("vertex")
