"""How many threads a call uses."""

from __future__ import annotations

import os
from functools import cache

from .. import _core

# joblib sets it in its workers. Like OpenMP, we read it once, at import: Dask also sets it in the
# process that starts a cluster, where it is not meant to apply.
OPENMP_THREADS = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()


def count_threads(jobs: int) -> int:
    """For a number of jobs as scikit-learn reads it, where -1 is all cores and -2 all but one."""
    cores = _usable_cores(os.getpid(), _affinity())
    if jobs > 0:
        # Threads far beyond the cores would only wait for each other.
        return min(jobs, 2 * cores)
    if OPENMP_THREADS.isdecimal():
        cores = min(cores, int(OPENMP_THREADS) or cores)
    return max(1, cores + 1 + jobs)


def _affinity() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0


@cache
def _usable_cores(process: int, affinity: int) -> int:
    """Cached, as reading the quota takes longer than a small run. The arguments are the key."""
    return _core.usable_cores()
