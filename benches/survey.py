"""Time the library beside what a user would otherwise call, on inputs that it was not tuned to.

python benches/survey.py [GROUP...]
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from statistics import median

from timing import best_time  # isort: skip

from survey_jobs import commands, estimators, neighbors, results, runs, second_stage, tables

GROUPS = {
    "dense": runs.dense_runs,
    "other": runs.other_runs,
    "calls": runs.other_calls,
    "neighbors": neighbors.races,
    "results": results.races,
    "second-stage": second_stage.races,
    "estimators": estimators.races,
    "tables": tables.races,
    "commands": commands.races,
}
# Each side of a race is run again until it has had so many seconds.
BUDGET = 0.05
# A shorter job is run at least twice, since its first call may import a module.
LONG = 0.2


def seconds(job: Callable[[], object]) -> float:
    # After a call, the threads of OpenBLAS and OpenMP spin for a while, and would slow the next.
    for _ in range(15):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            break
    first = best_time(job, 0)[0]
    return first if first > LONG else min(first, best_time(job, BUDGET - first)[0])


def main() -> None:
    print("| job | seconds | peer | its seconds | ratio |\n|---|--:|---|--:|--:|")
    ratios = []
    for group in sys.argv[1:] or GROUPS:
        for name, ours, peer, theirs in GROUPS[group]():
            own, other = seconds(ours), seconds(theirs)
            ratios.append(other / own)
            print(f"| {name} | {own:.2g} | {peer} | {other:.2g} | {ratios[-1]:.1f}x |", flush=True)
    print(f"\nThe median of {len(ratios)} ratios is {median(ratios):.1f}x.")


if __name__ == "__main__":
    main()
