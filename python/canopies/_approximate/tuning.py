"""Choosing the least depth that is shown to give the recall, if that costs less than being exact.

The evidence is an exact search for a sample of the queries. It grows while it is too thin to show
the recall, and while the depth that it would spare is worth more than the search.
"""

from __future__ import annotations

import bisect
import itertools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from .. import _core
from .._util.progress import Progress, Report, unreported
from .._util.sampling import sample_rows
from .costs import NO_LOAD, Costs, Load, glance
from .evidence import (
    DEVIATIONS,
    Evidence,
    Misses,
    Question,
    Ranking,
    Sampler,
    Table,
    as_centers,
    as_crowds,
    as_rows,
    total,
)

# The recall may fall short by this much, which spares the sample most of its size.
TOLERANCE = 0.003
# Buckets must promise to be so many times as quick, since the costs are rough.
LEAST_GAIN = 1.5
# The sample may cost this share of the exact search. It is lost if the recall cannot be shown.
SAMPLE_BUDGET = 0.25
FIRST_QUERIES = 1024
# Fewer true pairs show no recall, since the bounds assume a large sample.
FEWEST_PAIRS = 100
# Half as much evidence again narrows the margin by about this share.
NARROWING = 0.2
# The depths that are tried: from 1 to about 100, in steps of 3%. `Choice` in the core defines them.
DEPTHS = [*itertools.accumulate([1.0, *[1.03] * 155], operator.mul)]

ROWS_PER_BUCKET = 64
TRAINING_ROWS_PER_BUCKET = 10
MOST_TRAINING_ROWS = 1 << 20
# So many rows show the sizes of the buckets.
COSTED_ROWS = 4096
# What a sample is for. Each has a seed of its own.
FOR_TRAINING, FOR_COSTS, FOR_EVIDENCE = 1, 2, 4


@dataclass(frozen=True)
class Plan:
    """Puts rows in buckets. It can be pickled."""

    parts: Any
    depth: float
    #: As measured on queries that played no part in the choice.
    recall: float

    @cached_property
    def codebook(self) -> _core.Codebook:
        return _core.Codebook(self.parts)

    def place(self, space: _core.Space, report: Report = unreported) -> _core.Space:
        return self.codebook.place(space, self.depth, report)

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.parts, self.depth, self.recall)


def tune(
    rows: Table, queries: Table | None, sampler: Sampler, question: Question, show: bool | None
) -> Plan | None:
    """None if the search is to be exact. With no `queries`, the rows are searched for."""
    asked = rows if queries is None else queries
    costs = Costs(question, len(rows), None if queries is None else len(queries))
    if question.recall is None or question.outer < 0 or not _pays(costs, NO_LOAD, FIRST_QUERIES):
        return None
    seen = glance(costs, rows, asked)
    if seen is None or not _pays(seen, NO_LOAD, FIRST_QUERIES):
        return None
    return _Tuner(rows, asked, sampler, question, show).choose(seen)


def _pays(costs: Costs, load: Load | None, more_queries: float) -> bool:
    """Whether buckets beat the exact search, after sampling `more_queries`."""
    if load is None:
        return False
    return LEAST_GAIN * (costs.in_buckets(load) + costs.of_sample(more_queries)) < costs.exact()


class _Tuner:
    def __init__(
        self, rows: Table, queries: Table, sampler: Sampler, question: Question, show: bool | None
    ) -> None:
        assert question.recall is not None
        self._rows, self._queries, self._sampler, self._show = rows, queries, sampler, show
        self._question, self._allowed = question, 1 - question.recall
        self._n_sampled = 0
        n_buckets = len(rows) // ROWS_PER_BUCKET + 1
        n_training = min(n_buckets * TRAINING_ROWS_PER_BUCKET, MOST_TRAINING_ROWS)
        radius = question.outer if question.k is None else 0
        self._parts = _core.train_codebook(self._draw(n_training, FOR_TRAINING), n_buckets, radius)
        self._codebook = _core.Codebook(self._parts)
        self._costed_rows = Ranking.of(self._codebook, self._draw(COSTED_ROWS, FOR_COSTS))

    def choose(self, costs: Costs) -> Plan | None:
        """The `hoped` depth may give the recall, at best, and the `safe` one is shown to."""
        evidence = self._sample(FIRST_QUERIES)
        while True:
            centers = total(evidence.chances)
            pairs = total(evidence.chances * evidence.counts) / centers
            share = centers / len(evidence.counts)
            costs = replace(costs, share_of_centers=share, pairs_per_query=pairs)
            hoped = self._least_depth(evidence, lambda misses: misses.least <= self._allowed)
            if not _pays(costs, self._load(evidence, hoped), 0):
                return None
            safe = self._least_depth(evidence, self._is_shown)
            more = self._more_queries(evidence, costs, safe)
            if more == 0:
                break
            evidence = evidence.joined(self._sample(more))
        n_held_out = max(self._n_sampled // 3, FIRST_QUERIES)
        if not _pays(costs, self._load(evidence, safe), n_held_out):
            return None
        held_out = self._sample(n_held_out).misses(safe)
        if held_out.pairs < 1:
            return None
        # Only an exact search has a recall of 1, so a sample with no miss counts half of one.
        return Plan(self._parts, safe, 1 - (held_out.likely or 0.5 / held_out.pairs))

    def _is_shown(self, misses: Misses) -> bool:
        is_bounded = misses.most <= self._allowed + TOLERANCE and misses.pairs >= FEWEST_PAIRS
        return is_bounded and misses.likely <= self._allowed

    def _more_queries(self, evidence: Evidence, costs: Costs, safe: float) -> int:
        """How many to add to the sample. With those that are held out, it stays in its budget."""
        size, pairs = self._n_sampled, evidence.misses(DEPTHS[-1]).pairs
        most = min(SAMPLE_BUDGET * costs.exact() / costs.of_sample(1), len(self._queries)) * 3 / 4
        # So many pairs show the recall if none of them is missed.
        needed = max(DEVIATIONS * DEVIATIONS / (self._allowed + TOLERANCE), FEWEST_PAIRS)
        if pairs < needed:
            # Three more pairs allow for an unlucky sample.
            if size * needed / (pairs + 3) > most:
                return 0
            wanted = size * min(1.4 * needed / max(pairs, 1), 8)
        else:
            likely = self._least_depth(evidence, lambda misses: misses.likely <= self._allowed)
            safe_cost, likely_cost = (
                costs.exact() if load is None else costs.in_buckets(load)
                for load in (self._load(evidence, safe), self._load(evidence, likely))
            )
            if NARROWING * (safe_cost - likely_cost) <= costs.of_sample(size / 2):
                return 0
            wanted = 1.5 * size
        return max(int(min(wanted, most)) - size, 0)

    def _least_depth(self, evidence: Evidence, is_enough: Callable[[Misses], bool]) -> float:
        """Infinite if none is enough."""
        # Crowded rows come first in the density order, so they count in full there.
        weightings = [as_centers, as_rows if self._question.by_density else as_crowds]

        def suffices(depth: float) -> bool:
            return all(is_enough(evidence.misses(depth, weighting)) for weighting in weightings)

        return [*DEPTHS, math.inf][bisect.bisect_left(DEPTHS, True, key=suffices)]

    def _load(self, evidence: Evidence, depth: float) -> Load | None:
        """None if no depth is enough."""
        if depth == math.inf:
            return None
        weights = as_rows(evidence.chances) if self._question.by_density else evidence.chances
        return Load.at(depth, self._costed_rows, evidence.asked, weights)

    def _sample(self, size: int) -> Evidence:
        """Of queries that no earlier sample had."""
        start, self._n_sampled = self._n_sampled, self._n_sampled + size
        numbers = sample_rows(len(self._queries), self._n_sampled, self._seed(FOR_EVIDENCE))[start:]
        with Progress(len(numbers), self._show, "sampling") as bar:
            found = self._sampler(numbers, bar.report)
        asked = Ranking.of(self._codebook, self._queries.take(numbers))
        share = len(numbers) / len(self._queries)
        return Evidence.of(found, asked, self._rows, self._codebook, share)

    def _draw(self, size: int, purpose: int) -> _core.Space:
        return self._rows.take(sample_rows(len(self._rows), size, self._seed(purpose)))

    def _seed(self, purpose: int) -> int:
        return (self._question.seed + (purpose << 56)) % 2**64
