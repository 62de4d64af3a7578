"""Searching for the t2 that gives a number of canopies.

The count falls as t2 grows, but in steps, and now and then it rises. Runs on ever larger samples
narrow the search, and runs on all the rows end it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from . import _core
from ._centers import Centers
from ._inner import quantile
from ._survey import Survey

TOLERANCE = 0.1
MOST_FULL_RUNS = 60
# Distances that differ by less than this factor are tied but for rounding.
JUST_UNDER = 1 - 1e-9


@dataclass
class Trial:
    t2: float
    count: float
    fingerprint: int
    # The largest distance inside a core, if measured. Every t2 down to it gives the same run.
    widest: float | None = None

    @property
    def next_below(self) -> float:
        """The largest t2 under this one that is worth a run."""
        return (self.t2 if self.widest is None else self.widest) * JUST_UNDER


def centers_for_count(survey: Survey, target: int, ceiling: float) -> Centers:
    """The whole run, with t2 at most `ceiling`, whose count is near `target` or else nearest."""
    search = _Search(survey, target, ceiling)
    t2 = min(quantile(survey, survey.distances, min(0.5, 2 / target)), ceiling)
    for shrink in (4096, 1024, 256, 64, 16, 4):
        size = survey.n_rows // shrink
        if size >= max(64, 16 * math.sqrt(target)):
            most_runs = min(shrink // 4, 8)
            t2 = search.on(size, t2, TOLERANCE / 3, most_runs)[1]
    return search.on(survey.n_rows, t2, TOLERANCE, MOST_FULL_RUNS)[0]


class _Search:
    def __init__(self, survey: Survey, target: int, ceiling: float) -> None:
        self.survey, self.target, self.ceiling = survey, target, ceiling
        self.has_ties = 4 * np.count_nonzero(np.diff(survey.distances)) < 3 * len(survey.distances)
        self.history: list[Trial] = []

    def on(self, size: int, t2: float, tolerance: float, most_runs: int) -> tuple[Centers, float]:
        """The best of some runs on `size` rows, and the t2 that a larger sample should try."""
        trials: list[Trial] = []
        best: tuple[Centers, Trial] | None = None
        for _ in range(most_runs):
            centers = Centers(self.survey, t2, size)
            trial = Trial(t2, centers.count, hash(centers.rows.tobytes()))
            is_repeat = any(trial.fingerprint == other.fingerprint for other in trials)
            if self.has_ties or is_repeat or trial.count == self.survey.n_rows:
                trial.widest = centers.widest_core()
            trials.append(trial)
            self.history.append(trial)
            if best is None or self._miss(trial) < self._miss(best[1]):
                best = centers, trial
            if self._miss(trial) <= max(tolerance * self.target, 0.5):
                break
            if (following := self._next(trials, centers.is_exact)) is None:
                t2 = best[1].t2
                break
            t2 = following
        assert best is not None
        centers, trial = best
        if trial.widest is not None and trial.widest < trial.t2:
            centers.t2 = min(trial.t2, self.survey.between(trial.widest, trial.t2))
        return centers, t2

    def _miss(self, trial: Trial) -> float:
        return abs(trial.count - self.target)

    def _level(self, count: float) -> float:
        """A scale on which the count is nearly linear in log t2."""
        return math.log(count / (self.survey.n_rows + 1 - min(count, self.survey.n_rows)))

    def _next(self, trials: list[Trial], is_exact: bool) -> float | None:
        ascending = sorted(trials, key=lambda trial: trial.t2)
        lowest, highest = ascending[0], ascending[-1]
        if all(trial.count < self.target for trial in trials):
            return self._step_down(lowest, len(trials))
        if all(trial.count > self.target for trial in trials):
            return self._step_up(highest, len(trials))
        gaps = [(low, high) for low, high in pairwise(ascending) if low.t2 < high.next_below]
        for low, high in gaps:
            crosses = (low.count > self.target) != (high.count > self.target)
            if crosses and (low.t2 < 0.999 * high.t2 or not self._is_near(low, high)):
                return self._split(low, high)
        # The count jumped over the target. Being uneven, it may still hit it close by.
        if not is_exact:
            return None
        if self._is_near(lowest) and lowest.t2 > 0.9 * trials[-1].t2:
            return self._step_down(lowest, 2)
        near = [(low.t2, high.next_below) for low, high in gaps if self._is_near(low, high)]
        if not near:
            return None
        return self._round(*max(near, key=lambda gap: gap[1] / gap[0]), 0.5)

    def _is_near(self, *trials: Trial) -> bool:
        """Whether chance could account for the miss of any of the trials."""
        return min(map(self._miss, trials)) <= math.sqrt(self.target)

    def _split(self, low: Trial, high: Trial) -> float:
        if high.next_below < high.t2 - 0.05 * (high.t2 - low.t2):
            return high.next_below  # Distances are far apart here, so one run may end the search.
        start, end = self._level(low.count), self._level(high.count)
        part = (start - self._level(self.target)) / (start - end)
        return self._round(low.t2, high.next_below, min(max(part, 0.15), 0.85))

    def _round(self, low: float, high: float, part: float) -> float:
        """A short number at about `part` of the way from `low` to `high`."""
        high = min(high, self.survey.metric.largest, 1e300)
        return self.survey.between(*(low * (high / low) ** (part + by) for by in (-0.02, 0.02)))

    def _step_down(self, trial: Trial, attempt: int) -> float | None:
        if trial.next_below < _core.SMALLEST:
            return None
        start = min(trial.t2, self.survey.metric.largest)
        guess = self._round(start / self._stride(trial, attempt) ** 2, start, 0.5)
        return min(guess, trial.next_below)

    def _step_up(self, trial: Trial, attempt: int) -> float | None:
        if trial.t2 >= self.ceiling:
            return None
        guess = trial.t2 * self._stride(trial, attempt)
        ties = [t.widest for t in self.history if t.widest and t.widest >= trial.t2]
        guess = max(guess, min(ties, default=0) / JUST_UNDER)
        largest = self.survey.metric.largest
        if guess >= largest:
            return min(largest if trial.t2 < largest else math.inf, self.ceiling)
        return min(
            self.survey.between(guess, min(guess + (guess - trial.t2) / 25, largest)), self.ceiling
        )

    def _stride(self, trial: Trial, attempt: int) -> float:
        """The factor between the trial's t2 and the target's, by the slope seen so far."""
        level = self._level(trial.count)
        rises = [
            (abs(self._level(other.count) - level), abs(math.log(other.t2 / trial.t2)))
            for other in self.history
            if other.t2 < math.inf and (other.count - trial.count) * (other.t2 - trial.t2) < 0
        ]
        rise, run = min((step for step in rises if step[0] > 0.4), default=(4.0, 1.0))
        stride = abs(self._level(self.target) - level) * run / rise
        # Each failure to pass the target doubles the next step.
        return math.exp(min(max(stride, 1e-6), 1.0) * min(2 ** max(0, attempt - 2), 16))
