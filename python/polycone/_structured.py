"""Structured SVMs for problems of your own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._common import Estimator, to_json

Weights = NDArray[np.float32]


class StructuredProblem(ABC):
    """A problem whose answer is the `y` with the highest `w @ features(x, y)`. Inputs and outputs are anything."""

    #: The length of Ψ.
    n_weights: int
    #: A lower bound for each weight, which may be `-inf`.
    lower_bounds: ArrayLike | None = None
    #: False if the maximisation is greedy, which makes the duality gap approximate.
    exact: bool = True

    @abstractmethod
    def features(self, x: Any, y: Any) -> Any:
        """Ψ(x, y): an array of `n_weights` values, a SciPy sparse row, or a dictionary from positions to values."""

    @abstractmethod
    def loss(self, truth: Any, y: Any) -> float:
        """Δ(truth, y): never negative, and 0 for the truth itself."""

    @abstractmethod
    def best(self, x: Any, w: Weights) -> Any:
        """The `y` with the highest `w @ Ψ(x, y)`."""

    @abstractmethod
    def most_violated(self, x: Any, truth: Any, w: Weights) -> Any:
        """The `y` with the highest `Δ(truth, y) + w @ Ψ(x, y)`."""

    def most_violated_slack(self, x: Any, truth: Any, w: Weights) -> Any:
        """For slack rescaling: the `y` with the highest `Δ(truth, y) * (1 + w @ Ψ(x, y) - w @ Ψ(x, truth))`."""
        raise ValueError("slack rescaling needs a problem that has most_violated_slack")


def _native_problem(problem: StructuredProblem | None) -> object:
    if not isinstance(problem, StructuredProblem):
        raise ValueError("problem must be a StructuredProblem; a model file holds no code, so set it after loading")

    def features(x: Any, y: Any) -> tuple[list[int] | None, Weights]:
        psi = problem.features(x, y)
        if isinstance(psi, dict):
            if any(place < 0 for place in psi):
                raise ValueError("features gave a negative position")
            return list(psi), np.array(list(psi.values()), np.float32)
        shape = psi.shape if scipy.sparse.issparse(psi) else np.shape(psi)
        if shape not in ((problem.n_weights,), (1, problem.n_weights)):
            raise ValueError(f"features gave the shape {shape}, and n_weights is {problem.n_weights}")
        if scipy.sparse.issparse(psi):
            row = psi.reshape(1, -1).tocoo()
            return row.col.tolist(), np.ascontiguousarray(row.data, np.float32)
        return None, np.ascontiguousarray(psi, np.float32).ravel()

    own = {name: getattr(problem, name) for name in ("loss", "best", "most_violated", "most_violated_slack")}
    bounds = None if problem.lower_bounds is None else np.asarray(problem.lower_bounds, float).ravel().tolist()
    adapter = SimpleNamespace(features=features, **own)
    return SimpleNamespace(adapter=adapter, dim=problem.n_weights, lower_bounds=bounds, exact=bool(problem.exact))


class StructuredSVM(Estimator):
    """Minimises `½‖w‖² + C·Σ max_y [Δ(yₙ, y) + w @ (Ψ(xₙ, y) − Ψ(xₙ, yₙ))]` by block-coordinate Frank–Wolfe.

    Parameters
    ----------
    problem : a `StructuredProblem`.
    rescaling : "margin" or "slack".
    transforms : functions from `(x, y)` to a transformed `(x, y)`. A sample and its copies share one slack.
    C, tol, max_passes, random_state, n_jobs : as for `ConicClassifier`.

    Attributes
    ----------
    coef_ : the weights.
    summary_ : the objective, the duality gap, and the number of constraints held.
    """

    _kind = "structured"
    _local: ClassVar[set[str]] = {"n_jobs", "problem", "transforms"}

    def __init__(
        self,
        problem: StructuredProblem | None = None,
        *,
        C: float = 1.0,
        rescaling: str = "margin",
        transforms: Sequence[Callable[[Any, Any], tuple[Any, Any]]] | None = None,
        tol: float | None = None,
        max_passes: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.problem = problem
        self.C = C
        self.rescaling = rescaling
        self.transforms = transforms
        self.tol = tol
        self.max_passes = max_passes
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _restore(self) -> None:
        self.coef_ = np.array(_native.weights(self._model), np.float32)

    def fit(self, X: Iterable[Any], y: Iterable[Any]) -> StructuredSVM:
        """Train on inputs and their true outputs. An exception in the problem's code is raised as it is."""
        orbits = [[pair, *(copy(*pair) for copy in self.transforms or ())] for pair in zip(X, y, strict=True)]
        self._adopt(
            *_native.fit_structure(_native_problem(self.problem), orbits, to_json(self._settings()), self._threads())
        )
        self._restore()
        return self

    def predict(self, X: Iterable[Any]) -> list[Any]:
        """The best output for each input."""
        check_is_fitted(self)
        return _native.predict_structure(self._model, _native_problem(self.problem), list(X))

    def score(self, X: Iterable[Any], y: Iterable[Any]) -> float:
        """Minus the mean loss."""
        pairs = list(zip(y, self.predict(X), strict=True))
        assert self.problem is not None
        return -float(np.mean([self.problem.loss(truth, found) for truth, found in pairs]))
