"""Telling what kind of rows a caller's data holds, and refusing what cannot be read."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Mapping, Set
from numbers import Number
from typing import Any

import numpy as np

from .. import _core
from .._bits import Bits, is_rdkit_vector
from .._util.arguments import Metric, built_in_metrics
from .._util.types import Array
from . import dense, frames, sparse
from .rows import BitRows, DenseRows, ObjectRows, Origin, Rows, SetRows, SparseRows, StringRows

LATITUDE = re.compile(r"latitude|(?<![a-z])lat(?![a-z])", re.IGNORECASE)
LONGITUDE = re.compile(r"longitude|(?<![a-z])(lon|lng|long)(?![a-z])", re.IGNORECASE)


def read(data: Any, metric: Metric | None, name: str = "data", first_row: int = 0) -> Rows:
    """The rows of `data`, if `metric` takes them. With no metric, any kind but objects will do.

    Messages call the data `name`, and count rows from `first_row`. `Rows` are returned as they are,
    so they must have been read for the same metric.
    """
    if isinstance(data, Rows):
        return data
    data = as_container(data, name)
    frame = frames.recognise(data)
    if frame is None:
        origin = Origin(name, first_row)
    else:
        origin = Origin(name, first_row, frames.column_names(frame))
    if metric is not None and metric.function is not None:
        return _read_anything(data, frame, origin)
    if _starts_with_text(data, frame) if metric is None else "strings" in metric.kinds:
        return _read_strings(data, frame, origin)
    rows = _read_numbers(data, frame, origin)
    if metric is not None:
        _check_kind(rows, metric)
        if metric.takes_latitude_longitude:
            _check_latitude_first(origin, metric)
        if isinstance(rows, DenseRows):
            _check_not_packed(rows, metric)
            if metric.presence_only and frame is not None and frames.is_column_of_lists(frame):
                _check_flags(rows)
    return rows


def as_container(data: Any, name: str) -> Any:
    """`data` as something that has a length and rows, within the limit on their number."""
    if type(data) is not np.ndarray:
        if getattr(data, "__dask_graph__", lambda: None)() is not None:
            raise TypeError(
                f"{name} is a Dask collection; use canopies.distributed.cluster, which leaves the "
                f"rows where they are, or pass {name}.compute()"
            )
        if hasattr(data, "__array__") and not (hasattr(data, "shape") or hasattr(data, "__len__")):
            data = np.asarray(data)
    shape = getattr(data, "shape", None)
    is_sequence = hasattr(data, "__len__") and not isinstance(data, str | bytes | Mapping | Set)
    if not (is_sequence if shape is None else shape):
        raise TypeError(
            f"{name} must be an array, a table or a sequence of rows, "
            f"got {type(data).__name__} {reprlib.repr(data)}"
        )
    check_row_count(shape[0] if shape else len(data), name)
    return data


def check_row_count(n_rows: int, name: str) -> None:
    if n_rows > _core.MAX_ROWS:
        raise ValueError(f"{name} has {n_rows:,} rows; the limit is {_core.MAX_ROWS:,}")


def cells_of(data: Any, name: str) -> list[Any]:
    """The items of a sequence or a column, whatever they are."""
    data = as_container(data, name)
    return _read_anything(data, frames.recognise(data), Origin(name)).items()


def is_missing(cell: object) -> bool:
    # NaN and NaT differ from themselves. Pandas' NA and a masked cell are neither equal nor not.
    return cell is None or str(cell == cell) in ("False", "<NA>", "--")


def is_flat_numbers(data: Any) -> bool:
    """Whether `data` has one dimension, and a number for each row."""
    is_flat = isinstance(data, list | tuple | range) or len(getattr(data, "shape", ())) == 1
    return is_flat and isinstance(next(iter(data), None), Number | np.bool_)


def _read_anything(data: Any, frame: frames.Frame | None, origin: Origin) -> Rows:
    """Arrays stay arrays, but their cells are not checked."""
    if frame is not None:
        return ObjectRows(frames.items(frame), origin)
    if isinstance(data, Bits):
        return BitRows(data, origin)
    if sparse.is_sparse(data):
        return SparseRows(sparse.to_csr(data, origin.name), origin)
    if type(data) is np.ndarray and data.ndim == 2:
        return DenseRows(data, origin)
    return ObjectRows(list(data), origin)


def _may_be_strings(data: Any) -> bool:
    is_one_column = getattr(data, "shape", ())[1:] in ((), (1,))
    return is_one_column and not (isinstance(data, Bits) or sparse.is_sparse(data))


def _starts_with_text(data: Any, frame: frames.Frame | None) -> bool:
    if not _may_be_strings(data):
        return False
    shape = getattr(data, "shape", ())
    first = next(iter(data if frame is None else frames.items(frame.head(1))), None)
    return isinstance(first[0] if shape[1:] and first is not None else first, str)


def _read_strings(data: Any, frame: frames.Frame | None, origin: Origin) -> StringRows:
    shape = getattr(data, "shape", ())
    if not _may_be_strings(data):
        shown = reprlib.repr(data) if isinstance(data, Bits) else f"shape {tuple(shape)}"
        kind = "sparse data of " if sparse.is_sparse(data) else ""
        raise TypeError(f"{origin.name} must be one column of strings, got {kind}{shown}")
    cells = list(data) if frame is None else frames.items(frame)
    return StringRows([row[0] for row in cells] if shape[1:] else cells, origin)


def _read_numbers(data: Any, frame: frames.Frame | None, origin: Origin) -> Rows:
    name, first_row, _ = origin
    if isinstance(data, Bits):
        return BitRows(data, origin)
    if sparse.is_sparse(data):
        return SparseRows(sparse.read(data, name, first_row), origin)
    cells = dense.from_tensors(data) if frame is None else frames.cells(frame, name, first_row)
    if len(cells) and is_rdkit_vector(next(iter(cells))):
        return BitRows(Bits.from_rdkit(cells), origin)
    if sparse.holds_sets(cells):
        return SetRows(sparse.read_sets(cells, name, first_row), origin)
    return DenseRows(dense.read(cells, name, first_row), origin)


def _check_kind(rows: Rows, metric: Metric) -> None:
    if rows.kind not in metric.kinds:
        others = [other.name for other in built_in_metrics().values() if rows.kind in other.kinds]
        raise TypeError(
            f"metric={metric.name!r} takes {' or '.join(metric.kinds)} data, but "
            f"{rows.origin.name} is {rows.kind}; use {' or '.join(map(repr, others))}"
        )


def _check_latitude_first(origin: Origin, metric: Metric) -> None:
    if origin.columns is None or len(origin.columns) != 2:
        return
    first, second = origin.columns
    if LONGITUDE.search(first) or (LATITUDE.search(second) and not LATITUDE.search(first)):
        raise ValueError(
            f"{metric.name} takes latitude and then longitude, but the columns of {origin.name} "
            f"are {origin.columns}; select them in the other order"
        )


def _check_not_packed(rows: DenseRows, metric: Metric) -> None:
    """Bytes of packed bits would be taken for plain values, and give wrong distances in silence."""
    array = rows.data
    if array.itemsize > 1 or array.dtype == np.bool_:
        return
    if not (metric.presence_only or metric.equality_only):
        return
    # Random bits set the top one in half the bytes. Small codes for categories never do.
    largest_plain = 1 if metric.presence_only else 127
    largest: Array = array.view(np.uint8).max(axis=1, initial=0)
    if len(doubtful := np.flatnonzero(largest > largest_plain)):
        name, first_row, _ = rows.origin
        packed = "x" if array.dtype == np.uint8 else "x.view('uint8')"
        plain = "x != 0" if metric.presence_only else "x.astype('int16')"
        raise ValueError(
            f"row {first_row + doubtful[0]} of {name} has bytes that may be packed bits; for "
            f"{metric.name}, pass canopies.Bits({packed}) if they are, or {plain} for plain "
            "values; the command has --bits"
        )


def _check_flags(rows: DenseRows) -> None:
    if rows.width > 1 and not np.isin(rows.data, (0, 1)).all():
        raise TypeError(
            f"{rows.origin.name} is a column of lists, which could be flags or ids; {dense.SETS}"
        )
