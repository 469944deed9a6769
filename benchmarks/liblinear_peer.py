"""LIBLINEAR on a stored lift: its solving time, and the objective that it reaches.

Its ordinary and multicore builds share a module name, so
`python liblinear_peer.py X.npy y.npy FLAGS…` runs whichever is on the path.
"""

import json
import sys
import time

import numpy as np
import scipy.sparse
from liblinear import liblinearutil


def epcc_lift(X: np.ndarray, positive: np.ndarray) -> scipy.sparse.csr_matrix:
    u = X - X[positive].mean(axis=0)
    n = len(X)
    width = 2 * X.shape[1]
    columns = np.tile(np.arange(width, dtype=np.int32), n)
    starts = np.arange(n + 1, dtype=np.int32) * width
    return scipy.sparse.csr_matrix((np.hstack([u, np.abs(u)], dtype=float).ravel(), columns, starts), (n, width))


def solve(rows: scipy.sparse.csr_matrix, positive: np.ndarray, *runs: str) -> list[tuple[float, float]]:
    """Seconds and objective, without the bias's term, for each run's flags, which start with `-s N -c C`."""
    signs = np.where(positive, 1, -1)
    results = []
    problem = liblinearutil.problem(signs, rows, 1)
    for flags in runs:
        start = time.perf_counter()
        model = liblinearutil.train(problem, liblinearutil.parameter(f"{flags} -B 1 -q"))
        seconds = time.perf_counter() - start
        (_, solver, _, c, *_) = flags.split()
        w, b = model.get_decfun(model.get_labels().index(1))
        slacks = np.maximum(0, 1 - signs * (rows @ np.pad(w, (0, rows.shape[1] - len(w))) + b))
        results.append((seconds, float(np.dot(w, w) / 2 + float(c) * (slacks ** (1 if solver == "3" else 2)).sum())))
    return results


if __name__ == "__main__":
    X = np.load(sys.argv[1])
    positive = np.load(sys.argv[2]) == 1
    print(json.dumps(solve(epcc_lift(X, positive), positive, *sys.argv[3:])))
