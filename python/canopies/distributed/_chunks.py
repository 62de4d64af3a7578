"""From a Dask collection to checked rows that stay on the workers."""

from __future__ import annotations

import itertools
import reprlib
from dataclasses import dataclass
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask.array.dispatch import concatenate_lookup
from dask.delayed import Delayed, delayed

from .. import _core
from .._input import as_space
from .._util.arguments import Metric
from .._util.types import Indices
from ._rows import Rows, Summary, read, stack, summarise
from ._scheduler import Handle, Scheduler

Fault = TypeError | ValueError


@dataclass(frozen=True)
class Chunks:
    """The chunks that have rows. `starts` has the number of each one's first row, and the end."""

    scheduler: Scheduler
    rows: list[Handle[Rows]]
    starts: list[int]
    summaries: list[Summary]

    @property
    def n_rows(self) -> int:
        return self.starts[-1]

    def sample(self, size: int, seed: int) -> Rows:
        """Up to `size` rows at random, in their order. The chunking does not change which."""
        if not self.rows:
            return np.zeros((0, 0))
        chosen = np.random.default_rng(seed).choice(self.n_rows, min(size, self.n_rows), False)
        chosen.sort()
        pieces = np.split(chosen, np.searchsorted(chosen, self.starts[1:-1]))
        wanted = [piece - start for piece, start in zip(pieces, self.starts, strict=False)]
        return stack(self.scheduler.gather(self.scheduler.map(take_rows, self.rows, wanted)))


def load(data: Any, metric: Metric, scheduler: Scheduler) -> Chunks:
    """Compute and check every chunk of `data`, and raise the error of the first bad one."""
    loaded = scheduler.start(_row_chunks(data))
    lengths = scheduler.gather(scheduler.map(count_rows, loaded))
    _check_row_count(sum(lengths))
    loaded = list(itertools.compress(loaded, lengths))
    starts = [0, *itertools.accumulate(filter(None, lengths))]
    rows = scheduler.map(read_rows, loaded, [metric] * len(loaded), starts[:-1])
    del loaded  # A data frame's own copy can go as soon as it has been read.
    summaries: list[Summary] = []
    for start, summary in zip(starts, scheduler.gather(scheduler.map(sum_up, rows)), strict=False):
        if isinstance(summary, Fault):
            raise summary
        if summaries and summary.form != summaries[0].form:
            raise ValueError(
                f"the chunks of data differ: row 0 has {summaries[0].form}, "
                f"but row {start} has {summary.form}"
            )
        summaries.append(summary)
    return Chunks(scheduler, rows, starts, summaries)


def _row_chunks(data: Any) -> list[Delayed]:
    if isinstance(data, dd.DataFrame | dd.Series):
        return list(data.to_delayed())  # type: ignore[no-untyped-call]
    if not isinstance(data, da.Array):
        raise TypeError(
            f"data must be a Dask array or data frame, got {type(data).__name__} "
            f"{reprlib.repr(data)}; canopies.cluster takes data that is on this machine"
        )
    if data.ndim not in (1, 2):
        raise ValueError(f"data must be rows by one or more columns, got shape {data.shape}")
    _check_row_count(int(np.nansum(data.chunks[0])))
    grid = data.to_delayed().reshape(data.numblocks[0], -1)  # type: ignore[no-untyped-call]
    return [row[0] if len(row) == 1 else delayed(join_columns)(*row) for row in grid]


def _check_row_count(rows: int) -> None:
    if rows > _core.MAX_ROWS:
        raise ValueError(f"data has {rows:,} rows; the limit is {_core.MAX_ROWS:,}")


def join_columns(*pieces: Any) -> Any:
    leading = max(pieces, key=lambda piece: getattr(piece, "__array_priority__", 0))
    concatenate = concatenate_lookup.dispatch(type(leading))  # type: ignore[no-untyped-call]
    return concatenate(pieces, axis=1)


def count_rows(chunk: Any) -> int:
    return int(chunk.shape[0])


def read_rows(chunk: Any, metric: Metric, first_row: int) -> Rows | Fault:
    """Returns a fault rather than raising it, or Dask would report whichever came first in time."""
    try:
        rows = read(chunk, metric, first_row)
        as_space(rows, metric, 1, first_row=first_row)
    except (TypeError, ValueError) as fault:
        return fault
    return rows


def sum_up(rows: Rows | Fault) -> Summary | Fault:
    return rows if isinstance(rows, Fault) else summarise(rows)


def take_rows(rows: Rows, wanted: Indices) -> Rows:
    return rows[wanted]
