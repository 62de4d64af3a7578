"""The result of a distributed run."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import delayed

from .. import _core
from .._result import Canopies
from .._types import Array, Indices
from ._partition import Found, Job, aligned
from ._rounds import Round
from ._scheduler import Scheduler


class DistributedCanopies:
    """The canopies of a Dask collection. The memberships stay on the workers while this lives.

    Attributes
    ----------
    center_indices : ndarray of int64
        Each canopy's center, as a row number. Rows are numbered by position, from 0.
    n_rows : int
        The number of data rows.
    n_rounds : int
        How many times the driver sent centers to the partitions.
    t1, t2, metric, seed
        As in `Canopies`.
    """

    def __init__(self, rounds: list[Round], job: Job, scheduler: Scheduler, threads: int) -> None:
        self._found = [each.found for each in rounds]
        self._firsts = [0, *itertools.accumulate(len(each.centers) for each in rounds)]
        self._scheduler, self._threads = scheduler, threads
        centers = [np.empty(0, np.int64), *(each.centers for each in rounds)]
        self.center_indices: Indices = np.concatenate(centers)
        self.center_indices.flags.writeable = False
        self.n_rows, self.n_rounds = job.n_rows, len(rounds)
        self.t1, self.t2, self.seed = job.options.t1, job.options.t2, job.options.seed
        self.metric = job.metric.name

    @cached_property
    def memberships(self) -> dd.DataFrame:
        """A lazy Dask data frame with a line for each membership: `row`, `canopy` and `core`.

        `core` says whether the row is in that canopy's core. Each partition covers one chunk's
        rows, sorted by canopy and then by row.
        """
        firsts = np.array(self._firsts)
        columns = list(zip(*self._found, strict=True)) or [()]
        tables = [delayed(membership_table)(firsts, found) for found in columns]
        frame: dd.DataFrame = dd.from_delayed(tables, membership_table(firsts, ()))
        return frame

    def compute(self) -> Canopies:
        """Bring the memberships to this machine, as the `Canopies` that a local run gives."""
        stored = _core.join_rounds(self._gather_rounds(), self.n_rows, self._threads)
        return Canopies(stored, self.t1, self.t2, self.metric, self.seed)

    def _gather_rounds(self) -> Iterator[tuple[Indices, list[Found]]]:
        for (start, end), found in zip(itertools.pairwise(self._firsts), self._found, strict=True):
            parts = [tuple(map(aligned, part)) for part in self._scheduler.gather(found)]
            yield self.center_indices[start:end], parts

    def __len__(self) -> int:
        return len(self.center_indices)

    def __repr__(self) -> str:
        return (
            f"DistributedCanopies({len(self):,} canopies of {self.n_rows:,} rows, "
            f"metric={self.metric!r}, t1={self.t1:g}, t2={self.t2:g}, seed={self.seed})"
        )


def membership_table(firsts: Indices, rounds: Sequence[Found]) -> pd.DataFrame:
    """One partition's memberships. `firsts` has the number of each round's first canopy."""
    canopies: list[Array] = [np.empty(0, np.int64)]
    members = canopies.copy()
    for first, (in_round, sizes, found) in zip(firsts, rounds, strict=False):
        canopies.append(np.repeat(first + in_round.astype(np.int64), sizes))
        members.append(found)
    rows = np.concatenate(members)
    core = (rows & 1).astype(np.bool_)
    rows >>= 1
    return pd.DataFrame({"row": rows, "canopy": np.concatenate(canopies), "core": core}, copy=False)
