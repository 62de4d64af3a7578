"""The pairs of rows that share a canopy. `Canopies` has the public methods."""

from __future__ import annotations

import sys

from .. import _core
from .._util.arguments import check_integer, check_n_jobs

BATCH_SIZE = 1_000_000


def check_batch_size(batch_size: object) -> int:
    return min(check_integer(batch_size, "batch_size", 1), sys.maxsize)


def pairs(memberships: _core.Memberships, batch_size: int, n_jobs: int | None) -> _core.Pairs:
    return _core.Pairs(memberships, check_batch_size(batch_size), check_n_jobs(n_jobs))


def count_pairs(memberships: _core.Memberships, n_jobs: int | None) -> int:
    return pairs(memberships, BATCH_SIZE, n_jobs).count
