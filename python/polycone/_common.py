"""What every estimator shares: passing settings to the native module, keeping its model, saving and loading."""

from __future__ import annotations

import json
import numbers
import os
import warnings
from typing import Any, ClassVar, TypeVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from . import _native

Path = str | os.PathLike[str]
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


class PolyconeWarning(UserWarning):
    """Something was skipped or assumed while training."""


def to_json(settings: dict[str, Any]) -> str:
    """The settings as the native module takes them."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        raise ValueError(f"{value!r} is not a valid setting")

    return json.dumps(settings, default=plain, allow_nan=False)


class Estimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose fitted state is one native model."""

    _kind: ClassVar[str]
    #: Arguments that the Rust library's settings do not hold.
    _local: ClassVar[set[str]] = {"n_jobs", "unknown_label", "class_weight", "costs", "transforms"}
    n_jobs: int | None

    def _settings(self) -> dict[str, Any]:
        """The arguments by their Rust names. `None` leaves a setting to the library, except where it has a meaning."""
        given = {_RENAMED.get(n, n): value for n, value in self.get_params(deep=False).items() if n not in self._local}
        if not isinstance(given["seed"], numbers.Integral):
            given["seed"] = check_random_state(given["seed"]).randint(2**31 - 1)
        return {name: value for name, value in given.items() if value is not None or name == "accept"}

    def _threads(self) -> int:
        return int(effective_n_jobs(self.n_jobs))

    def _adopt(self, model: _native.Model, notes: list[tuple[str, bool]]) -> None:
        for note, stopped_short in notes:
            warnings.warn(note, ConvergenceWarning if stopped_short else PolyconeWarning, stacklevel=4)
        self._model = model
        self.summary_: dict[str, Any] = json.loads(model.describe())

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
