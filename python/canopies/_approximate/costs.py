"""What a search costs, counted in the pairs that an exact scan compares in the same time."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .. import _core
from .._util.arguments import Metric
from .._util.sampling import sample_last_rows, sample_rows
from .._util.types import Array
from .evidence import Question, Ranking, Table, total

# The rows and the queries of a `glance`.
PIVOTS = 2048
PROBES = 256
# An exact search skips whole cells of rows. A cell's radius is about so many times the distance
# from a query to its nearest pivot.
BALL_FACTOR = 1.4
# As in the core: a block of queries is up to this share of the rows, and has so many hits a row.
BLOCK_SHARE = 1 / 28
BLOCK_HITS = 3


class Prices(NamedTuple):
    """Each in units of one pair of an exact scan."""

    placing_a_row: float
    #: Fetching a row, for all the queries of a block that visit one of its buckets.
    fetching_a_row: float
    pair_in_a_bucket: float

    @classmethod
    def of(cls, metric: Metric, width: int) -> Prices:
        if metric.presence_only:
            return cls(30_000, 230, 2)
        # The pairs of narrow rows are cheap beside all else.
        factor = 0.7 + 80 / width
        return cls(4500 * factor, 40 * factor, 1.5)


class Load(NamedTuple):
    """The work of a search in buckets."""

    buckets_per_row: float
    #: The rows that a query meets, once for each bucket that they share, as a share of all.
    share_met: float

    @classmethod
    def at(cls, depth: float, rows: Ranking, queries: Ranking, weights: Array) -> Load:
        sizes = np.bincount(rows.buckets[rows.depths <= depth], minlength=1 << 16)
        met = (sizes[queries.buckets] * (queries.depths <= depth)).sum(1)
        n_rows = len(rows.buckets)
        return cls(int(sizes.sum()) / n_rows, total(met * weights) / total(weights) / n_rows)


LEAST_PRICES = Prices(3000, 0, 1)
NO_LOAD = Load(0, 0)


@dataclass(frozen=True)
class Costs:
    question: Question
    n_rows: int
    #: None if the queries are the rows.
    n_queries: int | None
    #: Until the rows have been looked at, these favour the buckets.
    prices: Prices = LEAST_PRICES
    #: The share of the rows that an exact search cannot skip.
    share_scanned: float = 1
    share_of_centers: float = 1
    pairs_per_query: float = 0

    @property
    def _full_queries(self) -> float:
        """The work, in queries that meet every row. In a run, a pair is found once for both."""
        if self.n_queries is not None:
            return self.n_queries
        if self.question.inner is None:
            return self.n_rows
        centers = self.share_of_centers
        return self.n_rows * (centers * (1 - centers / 2) + self.question.by_density / 2)

    def of_sample(self, n_queries: float) -> float:
        return n_queries * self.n_rows * self.share_scanned

    def exact(self) -> float:
        return self.of_sample(self._full_queries)

    def in_buckets(self, load: Load) -> float:
        placing = (self.n_rows + (self.n_queries or 0)) * self.prices.placing_a_row
        block_share = min(BLOCK_SHARE, BLOCK_HITS / (1 + self.pairs_per_query))
        met = self.n_rows * load.share_met
        fetched = min(met, load.buckets_per_row / block_share)
        query = met * self.prices.pair_in_a_bucket + fetched * self.prices.fetching_a_row
        return placing + self._full_queries * query


def glance(costs: Costs, rows: Table, queries: Table) -> Costs | None:
    """What a few rows tell of the costs. None if rows of their kind cannot be put in buckets."""
    question = costs.question
    pivots = rows.take(sample_rows(len(rows), PIVOTS, question.seed))
    if (width := _core.placing_width(pivots)) is None:
        return None
    costs = replace(costs, prices=Prices.of(question.metric, width))
    probes = queries.take(sample_last_rows(len(queries), PROBES, question.seed))
    if question.inner is not None:
        near = np.diff(pivots.within(probes, question.inner, True)[0])
        centers = total(1 / (1 + near * (len(rows) / len(pivots)))) / len(probes)
        costs = replace(costs, share_of_centers=centers)
    if question.metric.presence_only:
        return costs
    to_pivot = float(np.sort(pivots.nearest(probes, 1)[1])[3 * len(probes) // 4])
    radius = question.outer if question.k is None else min(question.outer, to_pivot)
    if question.metric.direction_only:
        # Such a distance is half the square of a chord.
        root = math.sqrt(radius) + BALL_FACTOR * math.sqrt(to_pivot)
        reach = root * root
    else:
        reach = radius + BALL_FACTOR * to_pivot
    reached = len(pivots.within(probes, reach, True)[1])
    return replace(costs, share_scanned=reached / len(pivots) / len(probes))
