"""Estimators over rows that come in groups: a ranker of queries' rows, and a tagger of sequences."""

from __future__ import annotations

import json
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _frames, _native
from ._common import PolyconeWarning, label_name, to_json
from ._tables import TableEstimator, WeightedEstimator, as_table, as_targets, checked_labels, restored_labels

#: The column that holds each row's query or sequence, as for the command.
_QUERY_COLUMN = "qid"


def _split_queries(X: Any, qid: ArrayLike | None = None) -> tuple[Any, Any]:
    """A frame's column `qid` is no feature, and stands in for the argument."""
    rows, column = _frames.without_column(X, _QUERY_COLUMN) if _frames.is_frame(X) else (X, None)
    return rows, column if qid is None else qid


def _query_ids(qid: Any) -> list[int]:
    """Numbers the queries. Rows that lack one must not become one query."""
    given = qid.to_list() if hasattr(qid, "to_list") else np.asarray(qid, dtype=object).ravel().tolist()
    distinct = dict.fromkeys(given)
    for query in distinct:
        if query is None or str(query).strip() in ("", "nan", "<NA>", "NaT"):
            row = next(row for row, own in enumerate(given) if own is query)
            raise ValueError(f"qid is missing in row {row + 1}, and every row needs one")
    ids: list[int] = np.unique(np.asarray(given), return_inverse=True)[1].tolist()
    return ids


def _order(y: ArrayLike | None, qid: ArrayLike | None, pairs: ArrayLike | None) -> Any:
    if (y is None) == (pairs is None) or pairs is not None and qid is not None:
        raise ValueError("give either grades in y, with their qid, or pairs")
    if pairs is not None:
        given = np.asarray(pairs)
        if given.ndim != 2 or given.shape[1] != 2 or given.dtype.kind not in "iu" or (given < 0).any():
            raise ValueError("pairs must be rows of two row numbers: the better row's, and the worse one's")
        return given.tolist()
    if qid is None:
        raise ValueError(
            "qid is missing: give each row's query as qid, or as a frame's column of that name, which cross-validation "
            "passes on. If all the rows are one query, give qid=[0] * len(y)"
        )
    return np.asarray(y, dtype=float).ravel().tolist(), _query_ids(qid)


def _lengths(lengths: ArrayLike | None, qid: Any) -> list[int]:
    """Those given, or else those of the runs of rows with one `qid`."""
    if lengths is None:
        if qid is None:
            raise ValueError("give lengths, or a frame whose column qid names each row's sequence")
        return _native.sequence_lengths(_query_ids(qid))
    given = np.asarray(lengths)
    if given.ndim != 1 or given.dtype.kind not in "iu" or (given <= 0).any():
        raise ValueError("lengths must be a list of positive whole numbers, one for each sequence")
    return [int(length) for length in given]


class Ranker(WeightedEstimator):
    """A ranking SVM: a score that orders the rows of each query.

    Parameters
    ----------
    method : "svm" (linear), "epcc", "cone", "pcc", "ellipsoid" or "additive"; by default the better of the first two.
    C : the cost of the mean loss over queries, as in SVM-rank; chosen on held-out queries unless given.
    normalize : count every query alike, and not every pair.
    scale, tol, max_passes, kinds, missing, random_state, n_jobs : as for `ConicClassifier`.
    """

    _kind = "ranker"

    def __init__(
        self,
        method: str | None = None,
        *,
        C: float | None = None,
        normalize: bool = True,
        scale: str = "auto",
        tol: float | None = None,
        max_passes: int | None = None,
        kinds: Mapping[str, str] | None = None,
        missing: Sequence[str] = (),
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.C = C
        self.normalize = normalize
        self.scale = scale
        self.tol = tol
        self.max_passes = max_passes
        self.kinds = kinds
        self.missing = missing
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, qid: ArrayLike | None = None, *, pairs: ArrayLike | None = None
    ) -> Ranker:
        """Learn from the grades `y` within each `qid`, or from `pairs` of rows, better first.

        A frame's column `qid` stands in for that argument. With neither, it warns, and takes all rows for one query.
        """
        X, queries = _split_queries(X, qid)
        if queries is None and pairs is None and y is not None:
            warnings.warn("there is no qid, so all the rows are taken for one query", PolyconeWarning, stacklevel=2)
            queries = np.zeros(np.size(y), int)
        rows, columns = self._learn(X)
        order = _order(y, queries if pairs is None else qid, pairs)
        self._adopt(*_native.fit_ranker(as_table(rows), order, columns, to_json(self._settings()), self._threads()))
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each row's score. Higher comes first."""
        rows = as_table(self._new_rows(_split_queries(X)[0]))
        return np.array(_native.rank(self._model, rows, self._threads()))

    def evaluate(
        self, X: ArrayLike, y: ArrayLike | None = None, qid: ArrayLike | None = None, *, pairs: ArrayLike | None = None
    ) -> dict[str, Any]:
        """`ndcg` at 1, 5 and 10, `map`, `swapped_pairs` and `swapped_share`. Grades need their `qid`."""
        order = _order(y, _split_queries(X, qid)[1] if pairs is None else qid, pairs)
        return dict(json.loads(_native.ranking_scores(order, self.predict(X).tolist())))

    def score(self, X: ArrayLike, y: ArrayLike, qid: ArrayLike | None = None) -> float:
        """Mean NDCG@10; NaN if no grade is above 0. It needs `qid`, or a frame with that column."""
        return float((self.evaluate(X, y, qid)["ndcg"] or [np.nan])[-1])


class Tagger(TableEstimator):
    """A structured SVM over chains. Sequences lie one after another in `X`, and `lengths` has each one's rows.

    A frame's column `qid` stands in for `lengths`, as it does for the command.

    Parameters
    ----------
    method : the emissions: "svm" (linear), "cone", "epcc", "pcc", "ellipsoid" or "additive"; by default the better of
        the first two.
    C, n_cones : chosen on held-out sequences unless given.
    scale, tol, max_passes, kinds, missing, random_state, n_jobs : as for `ConicClassifier`.
    """

    _kind = "tagger"
    _has_sequences = True

    def __init__(
        self,
        method: str | None = None,
        *,
        C: float | None = None,
        n_cones: int | None = None,
        scale: str = "auto",
        tol: float | None = None,
        max_passes: int | None = None,
        kinds: Mapping[str, str] | None = None,
        missing: Sequence[str] = (),
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.C = C
        self.n_cones = n_cones
        self.scale = scale
        self.tol = tol
        self.max_passes = max_passes
        self.kinds = kinds
        self.missing = missing
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _restore(self) -> None:
        super()._restore()
        self.classes_ = restored_labels(self.summary_["tags"])

    def fit(self, X: ArrayLike, y: ArrayLike, lengths: ArrayLike | None = None) -> Tagger:
        """Train on one tag per row."""
        X, qid = _split_queries(X)
        sequences = _lengths(lengths, qid)
        rows, columns = self._learn(X)
        classes, targets = as_targets(checked_labels(y, rows, self), None)
        settings = to_json(self._settings())
        self._adopt(*_native.fit_tagger(as_table(rows), targets, sequences, columns, settings, self._threads()))
        places = {label_name(label): place for place, label in enumerate(classes)}
        self.classes_ = classes[[places[name] for name in self.summary_["tags"]]]
        return self

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> NDArray[Any]:
        """Each row's tag in the best tagging of its sequence."""
        X, qid = _split_queries(X)
        rows = as_table(self._new_rows(X))
        return self.classes_[_native.tag(self._model, rows, _lengths(lengths, qid), self._threads())]

    def score(self, X: ArrayLike, y: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The share of rows tagged rightly."""
        return float(np.mean(self.predict(X, lengths) == np.asarray(y)))
