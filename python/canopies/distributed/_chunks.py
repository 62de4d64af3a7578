"""From a Dask collection to checked rows that stay on the workers."""

from __future__ import annotations

import itertools
import reprlib
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask.array.dispatch import concatenate_lookup
from dask.delayed import Delayed, delayed

from .._input import Rows, read, stack
from .._input.dense import check_shape
from .._input.reader import check_row_count
from .._util.arguments import Metric
from .._util.sampling import sample_rows
from .._util.types import Indices
from ._rows import ChunkInfo, describe, read_chunk
from ._scheduler import Handle, Scheduler

Fault = TypeError | ValueError


@dataclass(frozen=True)
class Chunks:
    """The chunks that have rows. `starts` has the number of each one's first row, and the end."""

    scheduler: Scheduler
    rows: list[Handle[Rows]]
    starts: list[int]
    infos: list[ChunkInfo]

    @property
    def n_rows(self) -> int:
        return self.starts[-1]

    def sample(self, size: int, seed: int, metric: Metric) -> Rows:
        """Up to `size` rows at random, in their order. The chunking does not change which."""
        if not self.rows:
            return read([], metric)
        return self.take(np.sort(sample_rows(self.n_rows, size, seed)))

    def take(self, chosen: Indices) -> Rows:
        """Bring some rows to this machine. `chosen` ascends."""
        pieces = np.split(chosen, np.searchsorted(chosen, self.starts[1:-1]))
        wanted = [piece - start for piece, start in zip(pieces, self.starts, strict=False)]
        return stack(self.scheduler.gather(self.scheduler.map(take_rows, self.rows, wanted)))


def load(data: Any, metric: Metric, scheduler: Scheduler) -> Chunks:
    """Compute and check every chunk of `data`, and raise the error of the first bad one."""
    loaded = scheduler.start(_row_chunks(data))
    shapes = scheduler.gather(scheduler.map(length_and_columns, loaded))
    lengths = [length for length, _ in shapes]
    check_row_count(sum(lengths), "data")
    loaded = list(itertools.compress(loaded, lengths))
    starts = [0, *itertools.accumulate(filter(None, lengths))]
    reader = partial(read_rows, metric=metric, columns=shapes[0][1])
    rows: list[Handle[Any]] = scheduler.map(reader, loaded, starts[:-1])
    del loaded  # A data frame's own copy can go as soon as it has been read.
    infos: list[ChunkInfo] = []
    for start, info in zip(
        starts, scheduler.gather(scheduler.map(describe_or_fault, rows)), strict=False
    ):
        if isinstance(info, Fault):
            raise info
        if infos and info.form != infos[0].form:
            raise ValueError(
                f"the chunks of data differ: row 0 has {infos[0].form}, "
                f"but row {start} has {info.form}"
            )
        infos.append(info)
    return Chunks(scheduler, rows, starts, infos)


def _row_chunks(data: Any) -> list[Delayed]:
    if isinstance(data, dd.DataFrame | dd.Series):
        return list(data.to_delayed())  # type: ignore[no-untyped-call]
    if not isinstance(data, da.Array):
        raise TypeError(
            f"data must be a Dask array or data frame, got {type(data).__name__} "
            f"{reprlib.repr(data)}; canopies.cluster takes data that is on this machine"
        )
    if data.ndim != 1:
        check_shape(data.shape, "data")
    check_row_count(int(np.nansum(data.chunks[0])), "data")
    grid = data.to_delayed().reshape(data.numblocks[0], -1)  # type: ignore[no-untyped-call]
    return [row[0] if len(row) == 1 else delayed(join_columns)(*row) for row in grid]


def join_columns(*pieces: Any) -> Any:
    leading = max(pieces, key=lambda piece: getattr(piece, "__array_priority__", 0))
    concatenate = concatenate_lookup.dispatch(type(leading))  # type: ignore[no-untyped-call]
    return concatenate(pieces, axis=1)


def length_and_columns(chunk: Any) -> tuple[int, list[Hashable]]:
    return int(chunk.shape[0]), list(getattr(chunk, "columns", []))


def read_rows(chunk: Any, first_row: int, metric: Metric, columns: list[Hashable]) -> Rows | Fault:
    """Returns a fault rather than raising it, or Dask would report whichever came first in time."""
    # Files may order their columns differently. As in `compute`, the first one's order holds.
    own = length_and_columns(chunk)[1]
    if own != columns and len(own) == len(set(columns)) and set(own) == set(columns):
        chunk = chunk[columns]
    try:
        return read_chunk(chunk, metric, first_row)
    except (TypeError, ValueError) as fault:
        return fault


def describe_or_fault(rows: Rows | Fault) -> ChunkInfo | Fault:
    return rows if isinstance(rows, Fault) else describe(rows)


def take_rows(rows: Rows, wanted: Indices) -> Rows:
    return rows.take(wanted)
