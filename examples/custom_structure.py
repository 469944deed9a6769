"""A structured problem of your own, in Python: choosing the best two of five items."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from polycone import StructuredProblem, StructuredSVM

Items = NDArray[np.float64]
Pair = tuple[int, ...]
PAIRS = list(combinations(range(5), 2))


class BestTwo(StructuredProblem):
    """Ψ is the sum of the chosen items' features, and the loss counts wrong choices."""

    n_weights = 3

    def features(self, x: Items, y: Pair) -> Items:
        return x[list(y)].sum(axis=0)

    def loss(self, truth: Pair, y: Pair) -> float:
        return len(set(y) - set(truth))

    def best(self, x: Items, w: NDArray[np.float32]) -> Pair:
        return max(PAIRS, key=lambda y: w @ self.features(x, y))

    def most_violated(self, x: Items, truth: Pair, w: NDArray[np.float32]) -> Pair:
        return max(PAIRS, key=lambda y: w @ self.features(x, y) + self.loss(truth, y))


X = list(np.random.default_rng(0).normal(size=(120, 5, 3)))
Y = [BestTwo().best(x, np.array([2, -1, 0], np.float32)) for x in X]
model = StructuredSVM(BestTwo(), C=1).fit(X[:60], Y[:60])
print("weights", model.coef_, "and a mean loss on new samples of", -model.score(X[60:], Y[60:]))
assert model.score(X[60:], Y[60:]) > -0.15
