"""The centers of a fitted `CanopyClustering`, with the index that it keeps between calls."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from .. import _core
from .._input import Rows, as_spaces, read, stack
from .._input.rows import BitRows, DenseRows, Origin, SetRows, SparseRows, vocabulary_of
from .._neighbors.growing import GrowingIndex
from .._util.arguments import Metric
from .._util.progress import unreported
from .._util.types import Distances, Indices

# Each thread that predicts at the same time has an index to itself, and so many are kept.
MOST_IDLE = 4
# `stack` compares every two parts, so it is given few at a time.
STACKED_AT_ONCE = 8


class CenterStore:
    """Rows in batches, which are joined only when they are all needed.

    The caller may change a container that it has given, or has been lent. So from then on, each
    search first compares that container with a copy of what was indexed.
    """

    def __init__(self, given: Any = None) -> None:
        self._lent = given
        self._parts: list[Rows] = []
        self._n_in_parts = 0
        self._idle: deque[GrowingIndex] = deque(maxlen=MOST_IDLE)
        self._indexed: list[object] | None = None

    def lend(self) -> Any:
        """All the rows in one container."""
        if self._lent is None:
            rows = self._joined()
            self._indexed = _copy(_contents(rows)) if self._idle else None
            self._lent = rows.data
        return self._lent

    def rows(self, metric: Metric) -> Rows:
        data = self._joined().data if self._lent is None else self._lent
        # Not read again: release 0.1.0 kept bytes here that `read` would take for packed bits.
        if isinstance(data, np.ndarray):
            return DenseRows(data, Origin("centers"))
        return read(data, metric, "centers")

    def count(self, metric: Metric) -> int:
        return self._n_in_parts if self._lent is None else len(self.rows(metric))

    def nearest(
        self, rows: Rows, reach: float, metric: Metric, threads: int
    ) -> tuple[Indices, Distances]:
        """Each row's nearest center, or -1 if none is within `reach`. Ties go to the first."""
        if metric.function is not None:
            arguments = {"X": rows, "centers": self._at_least_one(metric)}
            queries, centers = as_spaces(arguments, metric, threads)
            return _core.assign(centers, queries, None, reach, unreported)
        if self._lent is not None and self._indexed != (now := _contents(self.rows(metric))):
            self._idle = deque(maxlen=MOST_IDLE)
            self._indexed = _copy(now)
        idle = self._idle
        index = _take(idle)
        is_current = index is not None and (index.metric, index.threads) == (metric, threads)
        space = index.as_queries(rows) if index is not None and is_current else None
        if index is None or space is None:
            index = GrowingIndex(self._at_least_one(metric), rows, metric, threads)
            space = index.as_queries(rows)
            assert space is not None
        found = index.nearest(space, reach)
        idle.append(index)
        return found

    def extend(self, new: Rows, metric: Metric) -> None:
        """Add rows. Unless they are the first, `nearest` has just been asked about them."""
        count = self.count(metric) + len(new)
        index = _take(self._idle)
        self._idle.clear()
        if metric.function is not None:
            index = None
        if index is not None:
            index.add(new)
        if self._lent is None and _may_wait(self._parts, new):
            self._parts.append(_unshared(new))
        else:
            self._parts = [_unshared(stack([self.rows(metric), new]))]
        self._n_in_parts = count
        self._lent = self._indexed = None
        if index is not None:
            self._idle.append(index)

    def _at_least_one(self, metric: Metric) -> Rows:
        if not len(rows := self.rows(metric)):
            raise ValueError("cluster_centers_ is empty")
        return rows

    def _joined(self) -> Rows:
        parts = self._parts
        while len(parts) > 1:
            starts = range(0, len(parts), STACKED_AT_ONCE)
            self._parts = parts = [stack(parts[at : at + STACKED_AT_ONCE]) for at in starts]
        return parts[0]


def _may_wait(parts: list[Rows], new: Rows) -> bool:
    """Whether the first part, which later rows are checked against, can stand for `new` too."""
    return not parts or (
        type(new) is type(parts[0]) and vocabulary_of(new) in (None, vocabulary_of(parts[0]))
    )


def _unshared(taken: Rows) -> Rows:
    """`take` and `stack` copy all but the sets themselves, which the caller may go on to change."""
    data = _copy(taken.data) if isinstance(taken, SetRows) else taken.data
    return type(taken)(data, Origin("centers"))


def _take(idle: deque[GrowingIndex]) -> GrowingIndex | None:
    """Another thread may take the last one at any time."""
    try:
        return idle.pop()
    except IndexError:
        return None


def _contents(rows: Rows) -> list[object]:
    """A list that equals its `_copy` until the rows are changed."""
    data = rows.data
    if isinstance(rows, DenseRows):
        arrays = [data]
    elif isinstance(rows, BitRows):
        arrays = [data.packed]
    elif isinstance(rows, SparseRows):
        arrays = [data.data, data.indices, data.indptr]
    else:
        return rows.items()
    facts = [len(rows), rows.width, vocabulary_of(rows), *(array.dtype for array in arrays)]
    return [*facts, *(np.ascontiguousarray(array).data for array in arrays)]


def _copy(items: list[object]) -> list[object]:
    # A bytearray, unlike a memoryview or an array, is compared at the speed of memory.
    copiers: dict[type, type] = {memoryview: bytearray, set: set}
    return [copiers[type(item)](item) if type(item) in copiers else item for item in items]
