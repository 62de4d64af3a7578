"""The centers for one t2, and what any t1 would make of them."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from .._util.types import Array, Distances, Indices
from .memberships import MembershipSample
from .pilot import Pilot

# A sample of rows stops growing near this many memberships, or 8 for each canopy if that is more.
SAMPLE_MEMBERSHIPS = 500_000
ALL = slice(None)


class Centers:
    """The centers of a run on `size` of the rows, which stand for those of the whole run."""

    def __init__(self, pilot: Pilot, t2: float, size: int) -> None:
        self.pilot, self.t2, self.size = pilot, t2, min(size, pilot.n_rows)
        self.is_exact = size >= pilot.n_rows
        self.cores = pilot.cores(t2, size)
        self._positions = self.cores.centers()
        self.rows = self._positions if self.is_exact else pilot.drawn(size)[self._positions]

    @cached_property
    def count(self) -> float:
        """The number of centers in the whole run."""
        found, n_rows = len(self.rows), self.pilot.n_rows
        if self.is_exact or found == self.size:
            return found * n_rows / max(1, self.size)
        # The odds against a row's being a center grow about as a power of the number of rows.
        odds = (self.size - found) / found
        quarter = self.size // 4
        early_odds = quarter / self._found_before(quarter) - 1
        power = min(max(math.log(odds / early_odds, 4), 0.0), 1.0) if early_odds else 1.0
        return max(found, n_rows / (1 + odds * math.pow(n_rows / self.size, power)))

    @cached_property
    def weights(self) -> Distances:
        """How many of the whole run's canopies each stands for. The last stand for the unseen."""
        weights = np.ones(len(self.rows))
        if not self.is_exact:
            late = weights[self._found_before(self.size // 2) :]
            # Unseen canopies come later and are smaller, so each counts as less than one. The
            # power is a heuristic: 1 if every row is a center, and 1/2 if few are.
            power = (1 + len(self.rows) / self.size) / 2
            late += ((self.count - len(self.rows)) / max(1, len(late))) ** power
        return weights

    @property
    def unseen_fraction(self) -> float:
        """The fraction of rows that are centers which the trial did not reach."""
        return (self.count - len(self.rows)) / max(1, self.pilot.n_rows)

    def _found_before(self, position: int) -> int:
        return int(np.searchsorted(self._positions, position))

    @cached_property
    def labels(self) -> Indices:
        """The core of each row of the run."""
        return self.cores.core_labels()

    def widest_core(self) -> float:
        """The largest distance from a center to a row of its core."""
        rows = np.arange(self.size) if self.is_exact else self.pilot.drawn(self.size)
        return float(self.pilot.space.paired(self.rows[self.labels], rows).max())

    def last_canopies(self, rows: Indices) -> Indices:
        """For each row, the last canopy that it may join."""
        last = np.full(len(rows), len(self.rows))
        if not self.pilot.options.remaining:
            return last
        if self.is_exact:
            return self.labels[rows]
        np.minimum.at(last, *self._within(rows, self.t2, ALL))
        return last

    def sample(self, rows: Indices, t1: float, among: slice = ALL) -> MembershipSample:
        """The memberships of `rows`, in all the canopies or in some."""
        positions, canopies = self._within(rows, t1, among)
        allowed = canopies <= self.last_canopies(rows)[positions]
        return MembershipSample(len(rows), positions[allowed], canopies[allowed])

    def size_of(self, canopy: int, t1: float) -> int:
        """The number of rows in one canopy."""
        space, inclusive = self.pilot.space, self.pilot.options.inclusive
        rows = space.within(space.take(self.rows[[canopy]]), t1, inclusive)[1]
        return max(1, int(np.count_nonzero(canopy <= self.last_canopies(rows))))

    def _within(self, rows: Indices, radius: float, among: slice) -> tuple[Indices, Indices]:
        space, inclusive = self.pilot.space, self.pilot.options.inclusive
        starts, positions = space.take(rows).within(space.take(self.rows[among]), radius, inclusive)
        return positions, np.repeat(np.arange(*among.indices(len(self.rows))), np.diff(starts))

    def bounded_sample(self, most: int, t1: float) -> MembershipSample:
        """The memberships of `most` random rows, or of fewer if they are in many canopies."""
        limit = max(SAMPLE_MEMBERSHIPS, 8 * len(self.rows))
        count, most = limit // max(1, len(self.rows)), min(most, self.pilot.n_rows)
        while True:
            sample = self.sample(self.pilot.probes(min(count, most)), t1)
            growth = min(limit // max(1, len(sample.positions)), 16)
            if count >= most or growth < 2:
                return sample
            count *= growth

    def memberships(self, sample: MembershipSample) -> float:
        """The mean number of canopies that a row is in."""
        each = np.bincount(sample.positions, self.weights[sample.canopies], sample.n_rows)
        if not self.is_exact:
            return max(1.0, float(each.mean()) + self.unseen_fraction)
        # Under cosine a zero row is at 1 from itself, but it is in its own canopy.
        return float(np.maximum(each, 1).sum() / max(1, sample.n_rows))

    def pairs(self, sample: MembershipSample) -> int:
        """The number of pairs that share a canopy."""
        n_rows, possible = self.pilot.n_rows, math.comb(self.pilot.n_rows, 2)
        seen = sample.fraction_of_pairs() * possible
        if self.is_exact and sample.n_rows == n_rows:
            return round(seen)
        # A sample sees few of the pairs of small canopies, but each member pairs with its center.
        with_centers = self.memberships(sample) * n_rows - self.count
        return round(max(seen, min(with_centers, possible)))

    def nearest(self, rows: Indices, count: int) -> tuple[Indices, Distances]:
        """For each row, at least its `count` nearest canopies and their distances, ascending."""
        space, shape = self.pilot.space, (len(rows), -1)
        if 4 * count < len(self.rows) and self.pilot.metric.function is None:
            canopies, distances = space.take(self.rows).nearest(space.take(rows), count)
            return canopies.reshape(shape), distances.reshape(shape)
        distances = self.all_distances(rows)
        return np.argsort(distances, axis=1, kind="stable"), np.sort(distances, axis=1)

    def all_distances(self, rows: Indices) -> Distances:
        return self.distances(np.tile(np.arange(len(self.rows)), (len(rows), 1)), rows)

    def distances(self, canopies: Array, rows: Indices) -> Distances:
        """The distance to each of `rows` from the centers in its line of `canopies`."""
        beside = np.repeat(rows, canopies.shape[1])
        return self.pilot.space.paired(self.rows[canopies].ravel(), beside).reshape(canopies.shape)
