"""pandas and Polars frames as the native module takes them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Cells = NDArray[np.float32] | NDArray[np.float64] | list[str]
Column = tuple[str, _Cells, str]
#: From here on, double precision skips whole numbers.
_MAX_EXACT_DOUBLE = 2**53
#: What the cells that are no text, and hold no value, print as.
_NO_VALUE = {"None", "nan", "<NA>", "NaT"}
_PLAIN_TYPES = {"float64", "float32", "int64", "int32"}
#: The kinds whose cells are compared as they are written.
_WRITTEN = {"category", "word", "yes-no", "identifier", "text", "date", "date-dmy", "date-mdy"}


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
    """Whether its type is categorical and some value repeats, as no identifier does."""
    return str(series.dtype).lower().startswith(("categor", "enum")) and len(series.unique()) < len(series)


def _type_name(series: Any) -> str:
    """NumPy takes longer to spell one of its types than a small table takes to answer."""
    dtype = series.dtype
    return (dtype.type.__name__ if isinstance(dtype, np.dtype) else str(dtype)).lower()


def _is_numeric(series: Any) -> bool:
    name = _type_name(series)
    return name.startswith(("int", "uint", "float", "double", "decimal")) and not name.startswith("interval")


def _text(cell: Any) -> str:
    """A cell as a CSV file would have it. A duration is in ISO's spelling: Python's own looks like a time of day."""
    if isinstance(cell, timedelta):
        return f"PT{cell.total_seconds():.6f}S" if cell >= timedelta(0) else f"-{_text(-cell)}"
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    text = str(cell)
    return "" if text in _NO_VALUE else text


def _texts(cells: Iterable[Any]) -> list[str]:
    return [cell if isinstance(cell, str) else _text(cell) for cell in cells]


def _cells(series: Any, kind: str | None) -> _Cells:
    if _is_numeric(series) and kind not in _WRITTEN:
        type_name = _type_name(series)
        floats = series.cast(float) if hasattr(type(series), "cast") else series.to_numpy(float, na_value=np.nan)
        values: NDArray[Any] = np.asarray(floats, dtype=np.float32 if type_name.startswith("float32") else np.float64)
        if "int" not in type_name or not (np.abs(values) >= _MAX_EXACT_DOUBLE).any():
            return values
    return _texts(series.to_list())


def _columns(frame: Any, kinds: list[str | None], *, given: bool) -> list[Column]:
    all_series = _series(frame)
    names = names_of(frame) or [""] * len(all_series)
    return [
        (name, _cells(series, kind), json.dumps(kind if given else None))
        for name, series, kind in zip(names, all_series, kinds, strict=True)
    ]


def columns_to_learn(frame: Any, kinds: Mapping[str, str]) -> list[Column]:
    """A categorical type says that its column is a category. Among nothing but numbers, a flag is a number too."""
    if unknown := [name for name in kinds if name not in list(frame.columns)]:
        raise ValueError(f"kinds names the column {unknown[0]!r}, which the frame does not have")
    all_series = _series(frame)
    has_only_numbers = all(_is_numeric(series) or str(series.dtype).lower() == "bool" for series in all_series)

    def default_kind(series: Any) -> str | None:
        if has_only_numbers and not _is_numeric(series):
            return "number"
        return "category" if _is_categorical(series) else None

    chosen = [kinds.get(name, default_kind(series)) for name, series in zip(frame.columns, all_series, strict=True)]
    return _columns(frame, chosen, given=True)


def _as_numbers(frame: Any) -> NDArray[np.float64] | None:
    """A frame of plain numbers, all at once, which for a few rows is far quicker than a column at a time."""
    if not all(str(dtype).lower() in _PLAIN_TYPES for dtype in set(frame.dtypes)):
        return None
    cells = np.asarray(frame.to_numpy(), dtype=np.float64)
    return None if (np.abs(cells) >= _MAX_EXACT_DOUBLE).any() else cells


def columns_to_encode(frame: Any, encoding: list[dict[str, Any]]) -> list[Column]:
    """For a model with this `encoding`, as its summary has it."""
    used = {entry["column"].lower(): entry["kind"] for entry in encoding if entry["used"]}
    if _WRITTEN.isdisjoint(used.values()) and (cells := _as_numbers(frame)) is not None:
        names = names_of(frame) or [""] * cells.shape[1]
        return [(name, column, "null") for name, column in zip(names, cells.T, strict=True)]
    return _columns(frame, [used.get(str(name).lower()) for name in frame.columns], given=False)


def columns_of_array(X: Any, kind: str | None = None) -> list[Column]:
    """For rows that come without names, and may mix text and numbers."""
    is_of_floats = isinstance(X, np.ndarray) and X.dtype in (np.float32, np.float64)
    rows = np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=None if is_of_floats else object)
    if rows.ndim != 2:
        raise ValueError(f"X has shape {rows.shape}, and rows of cells are needed")
    return [("", cells if is_of_floats else _texts(cells), json.dumps(kind)) for cells in rows.T]


def without_column(frame: Any, name: str) -> tuple[Any, Any]:
    """The frame without the column of this name, in any letter case, and that column; `None` if there is none."""
    for own in frame.columns:
        if str(own).lower() == name:
            return frame[[other for other in frame.columns if other != own]], frame[own]
    return frame, None
