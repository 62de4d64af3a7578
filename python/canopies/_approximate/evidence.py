"""The true pairs of a sample of queries, and the share of them that buckets would miss."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from .. import _core
from .._util.arguments import Metric, Options, reach_of
from .._util.progress import Report
from .._util.types import Array, Indices

# A bound that is so many standard errors out fails about once in 70.
DEVIATIONS = 2.2
PAIRS_AT_ONCE = 8192


class Table(Protocol):
    """Rows that may be on other machines."""

    def __len__(self) -> int: ...
    def take(self, rows: Indices) -> _core.Space: ...


class Question(NamedTuple):
    """The pairs that a search should find, and the share of them that it must."""

    metric: Metric
    recall: float | None
    seed: int
    #: No pair is farther apart than `outer`, and no query has more than `k`.
    outer: float
    k: int | None = None
    #: In a run, the reach of a core. The queries are then its centers.
    inner: float | None = None
    #: The density order makes a query of every other row too.
    by_density: bool = False

    @classmethod
    def of_run(cls, metric: Metric, options: Options) -> Question:
        outer, inner = (reach_of(radius, options.inclusive) for radius in (options.t1, options.t2))
        recall, seed = options.search_recall, options.search_seed
        return cls(metric, recall, seed, outer, inner=inner, by_density=options.by_density)

    def sampler(self, rows: _core.Space, first_row: int = 0) -> _core.Sampler:
        inner = -1.0 if self.inner is None else self.inner
        return _core.Sampler(rows, self.outer, inner, self.k, first_row)


#: What `Sampler.sample` gives for each part of the rows.
Found: TypeAlias = Sequence[tuple[Indices, Indices]]
#: Searches exactly for the queries that have these numbers.
Sampler: TypeAlias = Callable[[Indices, Report], Found]


def local_sampler(rows: _core.Space, queries: _core.Space | None, question: Question) -> Sampler:
    sampler, asked = question.sampler(rows), rows if queries is None else queries
    return lambda numbers, report: [
        sampler.sample(asked.take(numbers), numbers, queries is None, report)
    ]


class Ranking(NamedTuple):
    """For each of some rows, its nearest buckets and the depth from which it is in each."""

    buckets: Array
    depths: Array

    @classmethod
    def of(cls, codebook: _core.Codebook, rows: _core.Space) -> Ranking:
        return cls(*(flat.reshape(-1, _core.MOST_BUCKETS) for flat in codebook.rank(rows)))

    def meeting_depths(self, own_rows: Indices, others: Ranking) -> Array:
        """The least depth at which each of the `others` shares a bucket with its row here."""
        pair, own, other = np.nonzero(self.buckets[own_rows, :, None] == others.buckets[:, None])
        both = np.maximum(self.depths[own_rows[pair], own], others.depths[pair, other])
        least = np.full(len(own_rows), np.inf, np.float32)
        np.minimum.at(least, pair, both)
        return least


#: How much a query counts, by how many of its *rivals*, the rows in its core's reach, are found.
Weighting: TypeAlias = Callable[[Array], Array]


def as_centers(rivals: Array) -> Array:
    """A row is a center if it is drawn before them all. So a missed duplicate counts twice."""
    return np.asarray(1 / (1 + rivals))


def as_crowds(rivals: Array) -> Array:
    """Rivals may be taken by other centers first, so a wide crowd has more centers than that."""
    return np.asarray(1 / np.sqrt(1 + rivals))


def as_rows(rivals: Array) -> Array:
    """Every query counts alike."""
    return np.ones_like(rivals)


class Misses(NamedTuple):
    """The share of the pairs that is missed, with its bounds."""

    least: float
    likely: float
    most: float
    #: The sample tells as much as so many independent pairs.
    pairs: float


@dataclass(frozen=True)
class Evidence:
    #: For each query: its buckets, its number of true pairs, and of those within the inner radius.
    asked: Ranking
    counts: Indices
    inner_counts: Indices
    #: For each pair that was drawn: its query's position, and from which depth it is found.
    queries: Indices
    is_inner: Array
    depths: Array
    #: The share of all the queries that these are.
    share: float

    @classmethod
    def of(
        cls, found: Found, asked: Ranking, rows: Table, codebook: _core.Codebook, share: float
    ) -> Evidence:
        counts, inner_counts = np.sum([part[0] for part in found], axis=0).reshape(-1, 2).T
        drawn = np.concatenate([part[1] for part in found]).reshape(-1, 4)
        drawn = drawn[np.lexsort((drawn[:, 1], drawn[:, 0]))]
        ranks = np.arange(len(drawn)) - np.searchsorted(drawn[:, 0], drawn[:, 0])
        queries, _, others, is_inner = drawn[ranks < _core.MOST_DRAWN].T
        depths = np.empty(len(queries), np.float32)
        for start in range(0, len(queries), PAIRS_AT_ONCE):
            some = slice(start, start + PAIRS_AT_ONCE)
            ranking = Ranking.of(codebook, rows.take(np.ascontiguousarray(others[some])))
            depths[some] = asked.meeting_depths(queries[some], ranking)
        return cls(asked, counts, inner_counts, queries, is_inner == 1, depths, share)

    def joined(self, more: Evidence) -> Evidence:
        return Evidence(
            Ranking(*map(np.vstack, zip(self.asked, more.asked, strict=True))),
            np.append(self.counts, more.counts),
            np.append(self.inner_counts, more.inner_counts),
            np.append(self.queries, more.queries + len(self.counts)),
            np.append(self.is_inner, more.is_inner),
            np.append(self.depths, more.depths),
            self.share + more.share,
        )

    @property
    def chances(self) -> Array:
        """About how likely each query is to be a center. Outside a run no row has an inner pair."""
        return 1 / (1 + self.inner_counts)

    def misses(self, depth: float, weighting: Weighting = as_centers) -> Misses:
        """A ratio estimate over the queries, each of whose drawn pairs stands for all its own."""
        is_missed = self.depths > depth
        drawn = np.maximum(self._count(np.ones_like(is_missed)), 1)
        inner_drawn = np.maximum(self._count(self.is_inner), 1)
        rivals = self.inner_counts * (1 - self._count(is_missed & self.is_inner) / inner_drawn)
        weights = weighting(rivals)
        true = self.counts * weights
        missed = true * self._count(is_missed) / drawn
        all_true, all_missed = total(true), total(missed)
        if all_true == 0:
            return Misses(0, 0, 1, 0)
        likely = all_missed / all_true
        # One query's misses come together. Besides the chance in the sample, there is that in which
        # rows become centers, which matters where a few of them have most of the pairs.
        factors = 1 - self.share + self.share * (1 / weights - 1)
        variance = total(np.square(missed - likely * true) * factors)
        # Wilson's interval. A miss that has not come up would weigh a `unit`: as much as a drawn
        # pair, or as those that have.
        pair = total(true * self.counts / drawn * weighting(np.maximum(rivals - 1, 0))) / all_true
        unit = max(pair, variance / all_missed) if all_missed else pair
        shift = DEVIATIONS * DEVIATIONS * unit / 2
        spread = math.sqrt(DEVIATIONS * DEVIATIONS * variance + shift * shift)
        least, most = (likely + (shift + side) / all_true for side in (-spread, spread))
        return Misses(least, likely, most, all_true / pair)

    def _count(self, chosen: Array) -> Indices:
        return np.bincount(self.queries[chosen], minlength=len(self.counts))


def total(values: Array) -> float:
    """The sum from first to last. The order in `numpy.sum`, and so its rounding, may vary."""
    return float(np.cumsum(values)[-1])
