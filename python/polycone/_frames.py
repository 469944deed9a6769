"""pandas and Polars frames as the native module takes them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = tuple[str, NDArray[np.float32] | list[str], str]
#: The kinds whose cells are compared as they are written.
_WRITTEN = {"category", "yes-no", "identifier", "text", "date", "date-dmy", "date-mdy"}


def is_frame(X: Any) -> bool:
    """Whether it is a frame, and not one of sparse columns."""
    if not (hasattr(X, "columns") and hasattr(X, "dtypes")):
        return False
    return not all(str(dtype).startswith("Sparse") for dtype in X.dtypes)


def names_of(frame: Any) -> list[str]:
    """The columns' names; empty unless all are text, as in scikit-learn."""
    names = list(frame.columns)
    return names if all(isinstance(name, str) for name in names) else []


def _series(frame: Any) -> list[Any]:
    if hasattr(frame, "get_columns"):
        return list(frame.get_columns())
    return [series for _, series in frame.items()]


def _is_categorical(series: Any) -> bool:
    return str(series.dtype).lower().startswith(("categor", "enum"))


def _is_numeric(series: Any) -> bool:
    return str(series.dtype).lower().startswith(("int", "uint", "float", "double", "decimal"))


def _cells(series: Any, kind: str | None) -> NDArray[np.float32] | list[str]:
    if _is_numeric(series) and kind not in _WRITTEN:
        floats = series.astype("float64") if hasattr(series, "astype") else series.cast(float)
        with np.errstate(over="ignore"):
            return np.asarray(floats, dtype=np.float32)
    return ["" if cell is None else str(cell) for cell in series.to_list()]


def _columns(frame: Any, kinds: list[str | None], *, given: bool) -> list[Column]:
    all_series = _series(frame)
    names = names_of(frame) or [""] * len(all_series)
    return [
        (name, _cells(series, kind), json.dumps(kind if given else None))
        for name, series, kind in zip(names, all_series, kinds, strict=True)
    ]


def columns_to_learn(frame: Any, kinds: Mapping[str, str]) -> list[Column]:
    """A categorical type says that its column is a category. In a frame of nothing but numbers, each is a feature."""
    if unknown := [name for name in kinds if name not in list(frame.columns)]:
        raise ValueError(f"kinds names the column {unknown[0]!r}, which the frame does not have")
    all_series = _series(frame)
    has_only_numbers = all(_is_numeric(series) or str(series.dtype).lower() == "bool" for series in all_series)

    def usual_kind(series: Any) -> str | None:
        return "number" if has_only_numbers else "category" if _is_categorical(series) else None

    chosen = [kinds.get(name, usual_kind(series)) for name, series in zip(frame.columns, all_series, strict=True)]
    return _columns(frame, chosen, given=True)


def columns_to_encode(frame: Any, encoding: list[dict[str, Any]]) -> list[Column]:
    """For a model with this `encoding`, as its summary has it."""
    learned = {entry["column"].lower(): entry["kind"] for entry in encoding}
    return _columns(frame, [learned.get(str(name).lower()) for name in frame.columns], given=False)


def columns_of_array(X: Any) -> list[Column]:
    """For rows that come without names, and may mix text and numbers."""
    rows = np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=object)
    if rows.ndim != 2:
        raise ValueError(f"X has shape {rows.shape}, and rows of cells are needed")
    return [("", ["" if cell is None else str(cell) for cell in cells], "null") for cells in rows.T]
