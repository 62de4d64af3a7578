"""The centers for one t2, and what any t1 would make of them."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ._survey import Survey
from ._types import Array, Distances, Indices

# A sample of rows stops growing once it has this many memberships.
ENOUGH_MEMBERSHIPS = 50_000


@dataclass
class Sample:
    """The memberships of `n_rows` rows: a position among the rows, beside a canopy."""

    n_rows: int
    positions: Indices
    canopies: Indices

    def share_of_pairs(self) -> float:
        """The share of pairs of the rows that have a canopy in common."""
        memberships = list(zip(self.positions.tolist(), self.canopies.tolist(), strict=True))
        members: dict[int, int] = defaultdict(int)
        for position, canopy in memberships:
            members[canopy] |= 1 << position
        mates = [0] * self.n_rows
        for position, canopy in memberships:
            mates[position] |= members[canopy]
        ordered_pairs = sum(bits.bit_count() - 1 for bits in mates if bits)
        return ordered_pairs / max(1, self.n_rows * (self.n_rows - 1))


class Centers:
    """The centers of a run on `size` of the rows, which stand for those of the whole run."""

    def __init__(self, survey: Survey, t2: float, size: int) -> None:
        self.survey, self.t2, self.size = survey, t2, min(size, survey.n_rows)
        self.is_exact = size >= survey.n_rows
        self.cores = survey.cores(t2, size)
        self._positions = self.cores.centers()
        self.rows = self._positions if self.is_exact else survey.shuffled[self._positions]

    @cached_property
    def count(self) -> float:
        """The number of centers in the whole run."""
        found, n_rows = len(self.rows), self.survey.n_rows
        if self.is_exact or found == self.size:
            return found * n_rows / max(1, self.size)
        # The odds against a row's being a center grow about as a power of the number of rows.
        odds = (self.size - found) / found
        half = self.size // 2
        early_odds = (half - self._found_before(half)) / self._found_before(half)
        power = min(max(math.log2(odds / early_odds), 0.0), 1.0) if early_odds else 1.0
        return max(found, n_rows / (1 + odds * math.pow(n_rows / self.size, power)))

    @cached_property
    def weights(self) -> Distances:
        """How many of the whole run's canopies each stands for. The last stand for the unseen."""
        weights = np.ones(len(self.rows))
        if not self.is_exact:
            late = weights[self._found_before(self.size // 2) :]
            # Later canopies are smaller, so they count for less than their number.
            late += math.sqrt((self.count - len(self.rows)) / max(1, len(late)))
        return weights

    def _found_before(self, position: int) -> int:
        return int(np.searchsorted(self._positions, position))

    @cached_property
    def labels(self) -> Indices:
        """The core of each row of the run."""
        return self.cores.core_labels()

    def widest_core(self) -> float:
        """The largest distance from a center to a row of its core."""
        rows = np.arange(self.size) if self.is_exact else self.survey.shuffled[: self.size]
        return float(self.survey.space.paired(self.rows[self.labels], rows).max())

    def last_canopies(self, rows: Indices) -> Indices:
        """For each row, the last canopy that it may join."""
        last = np.full(len(rows), len(self.rows))
        if not self.survey.options.remaining:
            return last
        if self.is_exact:
            return self.labels[rows]
        np.minimum.at(last, *self._within(rows, self.rows, self.t2))
        return last

    def sample(self, rows: Indices, t1: float, canopies: Indices | None = None) -> Sample:
        """The memberships of `rows`, in all the canopies or in some."""
        chosen = np.arange(len(self.rows)) if canopies is None else canopies
        positions, found = self._within(rows, self.rows[chosen], t1)
        allowed = chosen[found] <= self.last_canopies(rows)[positions]
        return Sample(len(rows), positions[allowed], chosen[found[allowed]])

    def _within(self, rows: Indices, centers: Indices, radius: float) -> tuple[Indices, Indices]:
        space, inclusive = self.survey.space, self.survey.options.inclusive
        starts, positions = space.take(rows).within(space.take(centers), radius, inclusive)
        return positions, np.repeat(np.arange(len(centers)), np.diff(starts))

    def bounded_sample(self, most: int, t1: float) -> Sample:
        """The memberships of `most` random rows, or of fewer if they are in many canopies."""
        count = max(32, 20 * ENOUGH_MEMBERSHIPS // max(1, len(self.rows)))
        while True:
            sample = self.sample(self.survey.probes(min(count, most)), t1)
            if count >= most or len(sample.positions) >= ENOUGH_MEMBERSHIPS:
                return sample
            count *= 8

    def memberships(self, sample: Sample) -> float:
        """The mean number of canopies that a row is in."""
        each = np.bincount(sample.positions, self.weights[sample.canopies], sample.n_rows)
        return float(np.maximum(each, 1).mean()) if sample.n_rows else 0.0

    def pairs(self, sample: Sample) -> int:
        """The number of pairs that share a canopy."""
        n_rows = self.survey.n_rows
        return round(max(sample.share_of_pairs() * math.comb(n_rows, 2), n_rows - self.count))

    def nearest(self, rows: Indices, count: int) -> tuple[Indices, Distances]:
        """For each row, at least its `count` nearest canopies and their distances, ascending."""
        space, shape = self.survey.space, (len(rows), -1)
        if 4 * count < len(self.rows) and self.survey.metric.function is None:
            canopies, distances = space.take(self.rows).nearest(space.take(rows), count)
            return canopies.reshape(shape), distances.reshape(shape)
        distances = self.distances(np.tile(np.arange(len(self.rows)), (len(rows), 1)), rows)
        return np.argsort(distances, axis=1, kind="stable"), np.sort(distances, axis=1)

    def distances(self, canopies: Array, rows: Indices) -> Distances:
        """The distance to each of `rows` from the centers in its line of `canopies`."""
        beside = np.repeat(rows, canopies.shape[1])
        return self.survey.space.paired(self.rows[canopies].ravel(), beside).reshape(canopies.shape)
