"""The pilot study of a run: samples of the data, and trial runs on them.

Sample sizes depend on the rows and the metric alone, never on a clock or a container, so that a
chosen threshold is as repeatable as a run.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from .. import _core
from .._util.arguments import Metric, Options
from .._util.progress import unreported
from .._util.sampling import sample_last_rows, sample_rows
from .._util.types import Array, Distances, Indices

NEIGHBORS = 10
# Cells that are not zero, in a row. Unlike its bytes, they are the same in every container.
COSTLY_CELLS = 4096


class Pilot:
    """Rows, and the rules of the run that is planned on them."""

    def __init__(self, space: _core.Space, metric: Metric, options: Options) -> None:
        self.space, self.metric, self.n_rows = space, metric, len(space)
        self.options = options._replace(distances=False)
        if options.permutation is not None:
            _core.Stream(space, None, options)  # Refuses a bad order before any work.
        self._prefix = space

    @cached_property
    def is_costly(self) -> bool:
        """Whether one distance can take a millisecond. The least sample sizes are then smaller."""
        if self.metric.function is not None or "strings" in self.metric.kinds:
            return True
        some = self.space.take(self.probes(16))
        return some.count_nonzero() > COSTLY_CELLS * len(some)

    def drawn(self, count: int) -> Indices:
        """Random rows. In a random order they are the run's first, so a trial finds its centers."""
        return sample_rows(self.n_rows, count, self.options.seed or 0)

    def probes(self, count: int) -> Indices:
        """Random rows, from the end that trials reach last."""
        return sample_last_rows(self.n_rows, count, self.options.seed or 0)

    def part(self, first: int, others: Indices) -> Pilot:
        """The `first` rows that the run draws and some `others`, in the run's order."""
        order = (
            self.drawn(self.n_rows) if self.options.seed is not None else self.options.permutation
        )
        order = np.arange(self.n_rows) if order is None else order
        chosen = np.zeros(self.n_rows, np.bool_)
        chosen[order[:first]] = chosen[others] = True
        options = self.options._replace(seed=None, permutation=None)
        return Pilot(self.space.take(order[chosen[order]]), self.metric, options)

    def run(self, t1: float, t2: float) -> _core.Memberships:
        return _store(self.space, self.options.at(t1, t2))

    def cores(self, t2: float, size: int) -> _core.Memberships:
        """A run that keeps only cores: on the first `size` drawn rows, or else the real one."""
        return _store(*self.trial(t2, size))

    def trial(self, t2: float, size: int) -> tuple[_core.Space, Options]:
        """The rows and the options of `cores`."""
        options = self.options._replace(t1=t2, t2=t2, remaining=True)
        if size >= self.n_rows:
            return self.space, options
        if len(self._prefix) != size:
            self._prefix = self.space.take(self.drawn(size))
        return self._prefix, options._replace(seed=None, permutation=None, by_density=False)

    def distances_among(self, rows: Indices | None = None, most: float = math.inf) -> Distances:
        """The distances of random pairs of `rows`, or of all the rows, ascending."""
        wanted = int(min(min(64, self.n_rows / 8) * math.sqrt(self.n_rows), most))
        wanted = max(wanted, 100 if self.is_costly else 1500)
        if rows is None:
            rows = self.drawn(wanted + 1)
        count = min(wanted, math.comb(len(rows), 2))
        # Each lap pairs a row with one that is a step further on, so that no pair comes twice.
        lap, at = np.divmod(np.arange(count, dtype=np.int64), max(1, len(rows)))
        return np.sort(self.space.paired(rows[at], rows[(at + lap + 1) % max(1, len(rows))]))

    def neighbor_pairs(self, count: int) -> tuple[Indices, Indices]:
        """Each of `count` random rows, beside each of its nearest neighbours."""
        rows, each = self.probes(count), min(NEIGHBORS + 1, self.n_rows)
        if each < 2:
            return rows[:0], rows[:0]
        found = self.space.nearest(self.space.take(rows), each)[0].reshape(-1, each)
        others = found != rows[:, None]
        others[others.all(axis=1), -1] = False  # Equal rows can crowd a row out of its own list.
        return np.repeat(rows, each - 1), found[others]

    def is_inside(self, distances: Distances | float, threshold: float) -> Array:
        compare = np.less_equal if self.options.inclusive else np.less
        return np.asarray(compare(distances, threshold))

    def between(self, inside: float, outside: float) -> float:
        """A positive threshold that parts two distances, short enough to be typed."""
        top = outside if outside < math.inf else min(2 * inside or 2.0, self.metric.largest)
        for digits in range(1, 18):
            threshold = float(f"{(inside + top) / 2:.{digits}g}")
            if inside < threshold < top:
                return max(threshold, _core.SMALLEST)
        return max(inside if self.options.inclusive else outside, _core.SMALLEST)


def _store(space: _core.Space, options: Options) -> _core.Memberships:
    return _core.Stream(space, None, options)._store(unreported)
