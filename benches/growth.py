"""How time and memory grow from 2 to 20 million points in the plane, at equal density."""

from __future__ import annotations

import time

import numpy as np
from footprint import in_fresh_process, memory, reset_peak

import canopies

SIZES = 2_000_000, 20_000_000
REPEATS = 3


def measure(n_rows: int, t1: float, t2: float) -> tuple[float, int, int]:
    """The seconds, the peak bytes beyond the data, and the canopies, at a point a unit of area."""
    points = np.random.default_rng(0).uniform(0, n_rows**0.5, (n_rows, 2))
    before, start = reset_peak(), time.perf_counter()
    result = canopies.cluster(points, t1, t2, progress=False)
    return time.perf_counter() - start, memory("VmHWM") - before, len(result)


def main() -> None:
    for t1, t2 in (20, 10), (4, 2):
        runs = [min(in_fresh_process(measure, n, t1, t2) for _ in range(REPEATS)) for n in SIZES]
        for n_rows, (seconds, peak, count) in zip(SIZES, runs, strict=True):
            print(
                f"t1={t1} t2={t2}: {n_rows:>10,} rows {count:>9,} canopies "
                f"{seconds:6.3f} s {peak / 1e6:5.0f} MB"
            )
        small, large = runs
        print(f"  {large[0] / small[0]:.1f}x the time, {large[1] / small[1]:.1f}x the memory")


if __name__ == "__main__":
    main()
