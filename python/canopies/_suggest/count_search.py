"""Searching for the t2 that gives a number of canopies.

The count falls as t2 grows, but in steps, and now and then it rises. Runs on ever larger samples
narrow the search, and runs on all the rows end it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .centers import Centers
from .inner import quantile
from .pilot import Pilot

# For each sample: how many times smaller than the data it is, and the most runs on it.
SAMPLES = [(1024, 8), (256, 6), (64, 5), (16, 3), (4, 1)]
# Distances that differ by less than this factor are tied but for rounding.
JUST_UNDER = 1 - 1e-9
# After this, the next t2 to try is infinity.
LARGEST = 1e100
# What a run with no centers counts as, where 0 has no logarithm.
LEAST_COUNT = 0.5


#: Makes the run on a pilot's rows with a t2 and a size, as `Centers` does.
Run: TypeAlias = Callable[[Pilot, float, int], Centers]


class Goal(NamedTuple):
    """A count within `slack` of `target`, or else the nearest. One under `least` comes last."""

    target: float
    slack: float
    least: int = 0


@dataclass
class Trial:
    t2: float
    # The count that is expected on all the rows, and the one that the run found.
    count: float
    found: int
    centers_hash: int
    # The largest distance inside a core, if measured. Every t2 down to it gives the same run.
    widest: float | None = None
    is_repeat: bool = False

    @property
    def next_below(self) -> float:
        """The largest t2 under this one that is worth a run."""
        return min(self.t2 if self.widest is None else self.widest, LARGEST) * JUST_UNDER


def centers_for_goal(pilot: Pilot, goal: Goal, ceiling: float, run: Run = Centers) -> Centers:
    """The whole run, with t2 at most `ceiling`, whose count is best for `goal`."""
    target = goal.target
    distances = pilot.distances_among(most=2000)
    distinct = sorted(set(distances.tolist()) - {math.inf})
    has_ties = 4 * len(distinct) < 3 * len(distances)
    spacing = float(np.diff(distinct).min(initial=math.inf)) if has_ties else None
    search = _Search(pilot, goal, ceiling, spacing, run)
    t2 = min(quantile(pilot, distances, min(0.5, 2 / target)), ceiling)
    for shrink, most_runs in SAMPLES:
        if (size := pilot.n_rows // shrink) >= max(64, 8 * math.sqrt(target)):
            # A count from a sample has a random error of about its square root.
            slack = max(goal.slack / 4, math.sqrt(target) / 2)
            t2 = search.on(size, t2, slack, most_runs)[1]
    # Only a small count that seems unreachable uses all these runs.
    most_runs = 200 if pilot.n_rows <= 1000 and not pilot.is_costly else 40
    return search.on(pilot.n_rows, t2, goal.slack, most_runs)[0]


def _log_odds(count: float, n_rows: int) -> float:
    """The log odds that a row is a center, which is nearly linear in log t2."""
    count = max(count, LEAST_COUNT)
    return math.log(count / (n_rows + 1 - count) if count <= n_rows else count)


class _Search:
    def __init__(
        self, pilot: Pilot, goal: Goal, ceiling: float, spacing: float | None, run: Run
    ) -> None:
        self.pilot, self.ceiling, self.run = pilot, ceiling, run
        self.goal, self.target = goal, goal.target
        # The least step between two distances, if many are tied.
        self.spacing = spacing
        # The widest core of each run, if distances are tied. A step up must pass the next of these.
        self.ties: list[float] = []
        self.outliers = np.empty(0, np.int64)
        self.may_use_outliers = run is Centers and self.target <= 50 and pilot.n_rows >= 8192
        # How fast `_log_odds` falls with log t2. Each sample hands it on to the next.
        self.slope = 4.0

    def on(self, size: int, t2: float, slack: float, most_runs: int) -> tuple[Centers, float]:
        """The best of some runs on `size` rows, and the t2 that a larger sample should try."""
        trials: list[Trial] = []
        for _ in range(most_runs):
            centers = self.run(self.pilot, t2, size)
            trial = self._record(centers, trials)
            if min(trials, key=self._rank if centers.is_exact else self._error) is trial:
                best, widest = centers, trial.widest
            if self._error(trial) <= slack:
                break
            if (following := self._next(trials, centers.is_exact)) is None:
                t2 = best.t2
                break
            t2 = following
            if centers.is_exact and self.may_use_outliers:
                t2 = self._refine_on_outliers(centers, t2, trials)
        # The density order changes with t2, so there a smaller one would give another run.
        if widest is not None and widest < best.t2 and not self.pilot.options.by_density:
            best.t2 = min(best.t2, self.pilot.between(widest, best.t2))
        return best, t2

    def _refine_on_outliers(self, missed: Centers, t2: float, trials: list[Trial]) -> float:
        """Improve on `t2` by runs on the rows that are likely to be centers.

        When canopies are few, their number depends on a few outlying rows, which a random sample
        would miss. They are among the rows that the early cores of a full run left over.
        """
        pilot, limit = self.pilot, self.pilot.n_rows // 64
        left_over = np.cumsum(missed.cores.sizes()[::-1])[::-1]
        late = np.flatnonzero(missed.labels >= np.count_nonzero(left_over > limit))
        self.outliers = np.union1d(self.outliers, np.append(late, missed.rows))
        part = pilot.part(limit, self.outliers)
        subsearch = _Search(part, self.goal, self.ceiling, self.spacing, self.run)
        subsearch.slope, subsearch.may_use_outliers = self.slope, False
        best = subsearch.on(part.n_rows, t2, self.goal.slack, 20)[0]
        self.may_use_outliers = abs(len(best.rows) - self.target) <= self.goal.slack
        is_new = all(best.t2 != trial.t2 for trial in trials)
        return best.t2 if self.may_use_outliers and is_new else t2

    def _record(self, centers: Centers, trials: list[Trial]) -> Trial:
        trial = Trial(centers.t2, centers.count, len(centers.rows), hash(centers.rows.tobytes()))
        trial.is_repeat = any(trial.centers_hash == other.centers_hash for other in trials)
        if self.spacing is not None or trial.is_repeat:
            trial.widest = centers.widest_core()
            if self.spacing is not None:
                self.ties.append(trial.widest)
        # The slope comes from the counts found in the sample, as extrapolated ones are noisier.
        level = _log_odds(trial.found, centers.size)
        changes = [
            (abs(_log_odds(other.found, centers.size) - level), other.t2 / trial.t2)
            for other in trials
            if (other.found - trial.found) * (other.t2 - trial.t2) < 0
        ]
        chance = 0.05 + 1.5 / math.sqrt(max(trial.found, LEAST_COUNT))
        if clear := [(fall, ratio) for fall, ratio in changes if fall > chance and 0 < ratio < 1e3]:
            fall, ratio = min(clear)
            self.slope = fall / max(abs(math.log(ratio)), 1e-6)
        trials.append(trial)
        return trial

    def _error(self, trial: Trial) -> float:
        return abs(trial.count - self.target)

    def _rank(self, trial: Trial) -> tuple[bool, float]:
        return trial.count < self.goal.least, self._error(trial)

    def _excess(self, trial: Trial) -> float:
        """How far the trial is above the target, by `_log_odds`."""
        return _log_odds(trial.count, self.pilot.n_rows) - _log_odds(self.target, self.pilot.n_rows)

    def _next(self, trials: list[Trial], is_exact: bool) -> float | None:
        """The next t2 to try, or None if there is nothing more to learn."""
        ascending = sorted(trials, key=lambda trial: trial.t2)
        if all(trial.count < self.target for trial in trials):
            return self._step_down(trials)
        if all(trial.count > self.target for trial in trials):
            return self._step_up(trials)
        gaps = [(low, high) for low, high in pairwise(ascending) if low.t2 < high.next_below]
        for low, high in gaps:
            crosses = (low.count > self.target) != (high.count > self.target)
            if crosses and (low.t2 < 0.999 * high.t2 or not self._is_near(low, high)):
                return self._split(low, high)
        # The count jumped over the target. It is not monotonic, so a t2 nearby may still hit it.
        if not is_exact:
            return None
        lowest, highest = ascending[0], ascending[-1]
        if self._is_near(lowest) and (lower := self._step_down(trials)):
            return lower
        if self._is_near(highest) and highest.count > 1 and (higher := self._step_up(trials)):
            return higher
        near = [
            (low.t2, high.next_below)
            for low, high in gaps
            if self._is_near(low, high)
            and high.next_below - (low.widest or 0) >= (self.spacing or 0)
        ]
        if not near:
            return None
        return self._round(*max(near, key=lambda gap: gap[1] / gap[0]), 0.5)

    def _is_near(self, *trials: Trial) -> bool:
        """Whether chance could account for the miss of any of the trials."""
        return min(map(self._error, trials)) <= math.sqrt(self.target)

    def _split(self, low: Trial, high: Trial) -> float:
        width = high.t2 - low.t2
        if low.is_repeat or high.next_below < high.t2 - width / 20 or width < (self.spacing or 0):
            return high.next_below  # Distances are far apart here, so one run may end the search.
        part = self._excess(low) / (self._excess(low) - self._excess(high))
        return self._round(low.t2, high.next_below, min(max(part, 0.15), 0.85))

    def _round(self, low: float, high: float, part: float) -> float:
        """A short number at about `part` of the way from `low` to `high`."""
        return self.pilot.between(*(low * (high / low) ** (part + by) for by in (-0.02, 0.02)))

    def _step_down(self, trials: list[Trial]) -> float | None:
        lowest = min(trials, key=lambda trial: trial.t2)
        if lowest.next_below < _core.SMALLEST:
            return None
        start = min(lowest.t2, self.pilot.metric.largest, LARGEST)
        guess = self._round(start / self._stride(lowest, trials) ** 2, start, 0.5)
        return min(guess, lowest.next_below)

    def _step_up(self, trials: list[Trial]) -> float | None:
        highest = max(trials, key=lambda trial: trial.t2)
        start, largest = highest.t2, min(self.pilot.metric.largest, LARGEST)
        if start >= self.ceiling:
            return None
        guess = self._round(start, start * self._stride(highest, trials) ** 2, 0.5)
        next_tie = min((tie for tie in self.ties if tie >= start), default=0.0)
        if guess * JUST_UNDER <= next_tie:
            guess = self.pilot.between(next_tie / JUST_UNDER, next_tie * 1.001)
        if guess >= largest:
            guess = largest if start < largest else math.inf
        return min(guess, self.ceiling)

    def _stride(self, trial: Trial, trials: list[Trial]) -> float:
        """The factor between the trial's t2 and the target's, by the slope seen so far."""
        excess = abs(self._excess(trial))
        # Each run that came no nearer makes the next step longer.
        stalls = (
            sum(abs(self._excess(other) - self._excess(trial)) <= excess / 4 for other in trials)
            - 1
        )
        return math.exp(min(max(min(excess / self.slope, 1.0), 1e-5) * 3.0**stalls, 16))
