"""Time `canopies` beside its peers, as rows of a Markdown table.

The ratio is the best peer's time over the slower of `cluster` and a drained `stream`.
"""

from __future__ import annotations

import argparse
import sys
from functools import partial
from pathlib import Path

from timing import best_time  # isort: skip

import numpy as np
import workloads

import canopies


def measure(name: str, job: workloads.Workload, budget: float) -> bool:
    """Print a row, and return whether the answer agrees with the peer's."""
    data = job.load()
    n = len(data) if isinstance(data, list) else data.shape[0]
    order = np.arange(n) if job.in_input_order else np.random.default_rng(1).permutation(n)
    ours = workloads.as_ours(data)
    options = {"t1": job.t1, "t2": job.t2, "metric": job.metric, "order": order}
    whole, result = best_time(lambda: canopies.cluster(ours, **options, progress=False), budget)
    streamed, _ = best_time(
        lambda: sum(len(canopy.members) for canopy in canopies.stream(ours, **options)), budget
    )
    runs = {
        peer: best_time(partial(run, data, job.t1, job.t2, order), budget)
        for peer, run in job.peers.items()
    }
    peer = min(runs, key=lambda peer: runs[peer][0])
    seconds, (centers, members) = runs[peer]
    # A float32 peer misjudges a few pairs, and some later centers follow from that.
    theirs = dict(zip(centers, members, strict=True))
    same = sum(np.array_equal(canopy.members, theirs.get(canopy.center)) for canopy in result)
    agrees = same >= 0.995 * max(len(result), len(centers))
    slower = max(whole, streamed)
    print(
        f"| {name} | {n:,} | {job.metric} | {len(result):,} | {slower:.3g} | {peer} | "
        f"{seconds:.3g} | {seconds / slower:.1f}x |{'' if agrees else ' DISAGREES'}",
        flush=True,
    )
    return agrees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="dense, other, indexed, awkward, or a workload")
    parser.add_argument("--molecules", type=Path, help="an .npz file of packed fingerprints")
    parser.add_argument("--budget", type=float, default=3.0, help="seconds to repeat each run for")
    arguments = parser.parse_args()
    groups = {
        "dense": workloads.DENSE,
        "other": workloads.other(arguments.molecules),
        "indexed": workloads.INDEXED,
        "awkward": workloads.AWKWARD,
    }
    groups |= {name: {name: job} for group in groups.values() for name, job in group.items()}
    if unknown := set(arguments.names) - set(groups):
        parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(groups)}")
    names = arguments.names or ["dense", "other"]
    print("| workload | rows | metric | canopies | seconds | best peer | its seconds | ratio |")
    print("|---|--:|---|--:|--:|---|--:|--:|")
    chosen = [item for name in names for item in groups[name].items()]
    verdicts = [measure(name, job, arguments.budget) for name, job in chosen]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
