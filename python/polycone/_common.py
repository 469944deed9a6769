"""What every estimator shares: passing settings to the native module, keeping its model, saving and loading."""

from __future__ import annotations

import json
import numbers
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from . import _native

Path = str | os.PathLike[str]
#: Zones or lines, each as its x and y in turn or as rows of them: in a list, or by name.
Markings = Sequence[Any] | Mapping[str, Any]
Fitted = TypeVar("Fitted", bound="Estimator")

#: Arguments that the Rust library knows by another name.
_RENAMED = {
    "C": "c",
    "C_positive": "c_positive",
    "C_negative": "c_negative",
    "tol": "tolerance",
    "n_cones": "cones",
    "n_components": "components",
    "probability": "probabilities",
    "random_state": "seed",
    "n_words": "words",
    "normalize": "normalise",
}


#: The options that say how data is read, as against what is trained on it.
READING = {
    *("format", "label", "labels", "ignore", "header", "zero_based", "kinds", "missing", "sheet"),
    *("split", "skip_bad", "labelled_only", "exif", "no_cache", "min_score"),
}


class PolyconeWarning(UserWarning):
    """Something was skipped or assumed."""


def warn(notes: list[tuple[str, bool]], stacklevel: int = 3) -> None:
    """Pass the library's notes on. By default they point at whatever called the caller."""
    for note, stopped_short in notes:
        warnings.warn(note, ConvergenceWarning if stopped_short else PolyconeWarning, stacklevel=stacklevel)


def as_list(given: Any) -> list[Any]:
    """One name or path, or several."""
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def library_names(arguments: dict[str, Any]) -> dict[str, Any]:
    """Arguments by their Rust names. `None` leaves a setting to the library, except where it has a meaning."""
    given = {name: value for name, value in arguments.items() if value is not None or name == "accept"}
    if (weights := given.pop("class_weight", None)) is not None:
        given["class_weights"] = class_weights(weights)
    return {_RENAMED.get(name, name): value for name, value in given.items()}


def label_name(label: Any) -> str:
    """A label as model files spell it: 3.0 and 3 are both "3"."""
    return str(int(label)) if isinstance(label, float | np.floating) and float(label).is_integer() else str(label)


def class_weights(weights: str | dict[Any, float] | None) -> Any:
    """scikit-learn's `class_weight` as the library takes it."""
    if isinstance(weights, dict):
        return {"given": {label_name(label): weight for label, weight in weights.items()}}
    return "equal" if weights is None else weights


def search_options(
    threshold: float | None,
    min_size: float | None,
    overlap: float | None,
    exact: bool,
    unknown: bool = False,
    min_area: float | None = None,
) -> dict[str, Any]:
    """What a detector looks for, as the library takes it."""
    return {
        "threshold": threshold or 0.0,
        "all": threshold is None,
        "min_size": min_size,
        "min_area": min_area,
        "overlap": overlap,
        "exact": exact,
        "unknown": unknown,
    }


def _markings(given: Markings) -> list[dict[str, Any]]:
    if not isinstance(given, Mapping) and len(given) and np.ndim(given[0]) == 0:
        given = [given]
    named = given.items() if isinstance(given, Mapping) else [(None, own) for own in given]
    return [{"name": name if name is None else str(name), "coordinates": np.ravel(own)} for name, own in named]


def selection(classes: str | Sequence[str], count: bool, zones: Markings, lines: Markings = ()) -> dict[str, Any]:
    """What a detector reports and counts, as the library takes it."""
    names = [str(label) for label in as_list(classes)]
    return {"classes": names, "count": count, "zones": _markings(zones), "lines": _markings(lines)}


def to_json(settings: Any) -> str:
    """The settings as the native module takes them."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        raise ValueError(f"{value!r} is not a valid setting")

    return json.dumps(settings, default=plain, allow_nan=False)


class Estimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose fitted state is one native model."""

    _kind: ClassVar[str]
    #: Arguments that the Rust library's settings do not hold.
    _local: ClassVar[set[str]] = {"n_jobs", "unknown_label", "class_weight", "costs", "transforms"}
    n_jobs: int | None

    def _settings(self) -> dict[str, Any]:
        """The arguments that the library takes."""
        given = {name: value for name, value in self.get_params(deep=False).items() if name not in self._local}
        if not isinstance(given["random_state"], numbers.Integral):
            given["random_state"] = check_random_state(given["random_state"]).randint(2**31 - 1)
        return library_names(given)

    def _threads(self) -> int:
        return int(effective_n_jobs(self.n_jobs))

    def _adopt(self, model: _native.Model, notes: list[tuple[str, bool]]) -> None:
        warn(notes, stacklevel=5)
        self._model = model
        self.summary_: dict[str, Any] = json.loads(model.describe())

    def _native_model(self) -> _native.Model:
        check_is_fitted(self)
        return self._model

    def _restore(self) -> None:
        """Set the attributes that fitting would have, after loading."""

    def save(self, path: Path) -> None:
        """Write the model atomically, in the format that the command line reads."""
        check_is_fitted(self)
        self._model.save(path)

    @classmethod
    def _wrap(cls: type[Fitted], model: _native.Model, name: str) -> Fitted:
        estimator = cls()
        estimator._adopt(model, [])
        if estimator.summary_["kind"] != cls._kind:
            raise ValueError(f"{name}: it is a {estimator.summary_['kind']} model, not a {cls._kind}")
        settings = estimator.summary_.get("settings", {})
        names = [name for name in estimator.get_params(deep=False) if name not in cls._local]
        estimator.set_params(**{name: settings[_RENAMED.get(name, name)] for name in names})
        estimator._restore()
        return estimator

    @classmethod
    def load(cls: type[Fitted], path: Path, *, backbone: Path | None = None) -> Fitted:
        """Open a model file, from Python or from the command line. Its settings become the arguments.

        `backbone` is the file of its network's weights, if they have moved or cannot be downloaded.
        """
        return cls._wrap(_native.Model.load(path, backbone), os.fspath(path))
