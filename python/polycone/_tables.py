"""Rows and labels as the native module takes them, and what the estimators over tables share."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from . import _frames, _native
from ._common import Estimator, label_name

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


def restored_labels(names: list[str]) -> NDArray[Any]:
    """A saved model's labels, as integers if all of them are."""
    whole = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names)
    return np.array([int(name) for name in names] if whole else names)


class TableEstimator(Estimator):
    """An estimator over dense or sparse rows, or a pandas or Polars frame."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _columns(self) -> list[str]:
        return [str(name) for name in getattr(self, "feature_names_in_", [])]

    def _restore(self) -> None:
        self.n_features_in_ = self.summary_["features"]
        if self.summary_["columns"]:
            self.feature_names_in_ = np.array(self.summary_["columns"], dtype=object)

    def _new_rows(self, X: ArrayLike) -> Any:
        """The model's features."""
        check_is_fitted(self)
        encoding = self.summary_.get("encoding", [])
        if _frames.is_frame(X):
            return _native.encode(self._model, _frames.columns_to_encode(X, encoding), self._threads())
        if any(entry["kind"] != "number" or entry["missing"] or not entry["used"] for entry in encoding):
            return _native.encode(self._model, _frames.columns_of_array(X), self._threads())
        return validate_data(self, X, reset=False, **ROWS)
