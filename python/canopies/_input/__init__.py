"""The one way from a caller's data to the core's rows."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Mapping, Set
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._bits import Bits
from .._util.arguments import Metric
from .._util.types import Array
from . import dense, frames, sparse
from .sparse import Csr, Sets

Numeric: TypeAlias = Array | Bits | Csr | Sets


class Label(NamedTuple):
    """What the core is told about some rows."""

    name: str
    metric: str
    threads: int
    first_row: int = 0


def as_space(
    data: Any, metric: Metric, threads: int, name: str = "data", first_row: int = 0
) -> _core.Space:
    """Check `data`, and convert it if need be. Messages count rows from `first_row`."""
    return as_spaces({name: data}, metric, threads, first_row)[0]


def as_spaces(
    arguments: Mapping[str, Any], metric: Metric, threads: int, first_row: int = 0
) -> list[_core.Space]:
    """Convert several arguments to one kind of rows, so that they can be compared."""
    labels = [Label(name, metric.name, threads, first_row) for name in arguments]
    for name, data in arguments.items():
        check_container(data, name)
    if any(hasattr(data, "columns") for data in arguments.values()):
        frames.check_column_order(arguments, metric.name)
    if metric.function is not None:
        return [
            _core.Space.objects(
                as_items(data), metric.function, _call_each, label.name == "centers", label
            )
            for data, label in zip(arguments.values(), labels, strict=True)
        ]
    if "strings" in metric.kinds:
        return [
            _core.Space.strings(as_strings(data, label.name), label)
            for data, label in zip(arguments.values(), labels, strict=True)
        ]
    read = [_read(data, name, metric, first_row) for name, data in arguments.items()]
    alike = _to_one_kind(read, labels, metric)
    return [_numeric_space(rows, label) for rows, label in zip(alike, labels, strict=True)]


def as_strings(data: Any, name: str) -> list[Any]:
    """The cells of a sequence, a column or a one-column table. The core checks their type."""
    check_container(data, name)
    shape: tuple[int, ...] = getattr(data, "shape", ())
    if len(shape) == 2 and shape[1] == 1 and not sparse.is_sparse(data):
        return [row[0] for row in as_items(data)]
    if len(shape) > 1 or isinstance(data, Bits):
        raise TypeError(f"{name} must be one column of strings, got {reprlib.repr(data)}")
    return as_items(data)


def check_container(data: Any, name: str) -> None:
    if type(data) is not np.ndarray and getattr(data, "__dask_graph__", lambda: None)() is not None:
        raise TypeError(
            f"{name} is a Dask collection; use canopies.distributed.cluster, which leaves the rows "
            f"where they are, or pass {name}.compute()"
        )
    shape = getattr(data, "shape", None)
    is_sequence = hasattr(data, "__len__") and not isinstance(data, str | bytes | Mapping | Set)
    if not (is_sequence if shape is None else shape):
        raise TypeError(
            f"{name} must be an array, a table or a sequence of rows, "
            f"got {type(data).__name__} {reprlib.repr(data)}"
        )
    if (rows := shape[0] if shape else len(data)) > _core.MAX_ROWS:
        raise ValueError(f"{name} has {rows:,} rows; the limit is {_core.MAX_ROWS:,}")


def _call_each(function: Callable[[Any, Any], float], a: Any, many: list[Any]) -> list[float]:
    return [function(a, b) for b in many]


def as_items(data: Any) -> list[Any]:
    if isinstance(data, Bits):
        return list(data.unpack())
    if sparse.is_sparse(data):
        rows = data.tocsr()
        return [rows[[row]] for row in range(rows.shape[0])]
    if (table := frames.recognise(data)) is not None:
        return frames.items(table)
    return list(data.to_pylist() if hasattr(data, "to_pylist") else data)


def _read(data: Any, name: str, metric: Metric, first_row: int) -> Numeric:
    rows: Numeric
    if isinstance(data, Bits):
        kind, rows = "bits", data
    elif sparse.is_sparse(data):
        kind, rows = "sparse", sparse.read(data, name, first_row)
    else:
        if (table := frames.recognise(data)) is not None:
            data = frames.cells(table, name, first_row)
        if sparse.holds_sets(data):
            kind, rows = "sets", sparse.read_sets(data, name)
        else:
            kind, rows = "dense", dense.read(data, name, first_row)
            is_column_of_lists = (
                table is not None and not hasattr(table, "columns") and rows.shape[1] > 1
            )
            if metric.name == "jaccard" and is_column_of_lists and not np.isin(rows, (0, 1)).all():
                raise TypeError(
                    f"{name} is a column of lists, which could be flags or ids; {dense.SETS}"
                )
    if kind not in metric.kinds:
        raise TypeError(
            f"metric={metric.name!r} takes {' or '.join(metric.kinds)} data, but {name} is {kind}"
        )
    return rows


def _to_one_kind(read: list[Numeric], labels: list[Label], metric: Metric) -> list[Numeric]:
    # An empty list says nothing of its kind or width, so it takes after the others.
    filled = [rows for rows in read if len(rows)] or read
    if any(isinstance(rows, Sets) for rows in filled):
        if not all(isinstance(rows, Sets) for rows in filled):
            raise TypeError(f"{labels[0].name} and {labels[1].name} must both be sets, or neither")
        return list(sparse.number_elements([r if isinstance(r, Sets) else Sets() for r in read]))
    widths = [_width(rows) for rows in filled]
    if len(set(widths)) > 1:
        is_sparse = all(isinstance(rows, Csr) for rows in filled)
        hint = "; vectorise both in one call, and split its rows" if is_sparse else ""
        raise ValueError(
            f"{labels[0].name} has {widths[0]} columns, but {labels[1].name} has {widths[1]}{hint}"
        )
    width = widths[0] or 2  # With no rows at all, any width that every metric takes will do.
    read = [rows if len(rows) else np.zeros((0, width), np.bool_) for rows in read]
    if any(isinstance(rows, Csr) for rows in read):
        return [rows if isinstance(rows, Csr) else sparse.from_dense(_array(rows)) for rows in read]
    flags = all(isinstance(r, Bits) or _array(r).dtype == np.bool_ for r in read)
    if metric.name == "jaccard" or (flags and "bits" in metric.kinds):
        return [_pack(rows, label) for rows, label in zip(read, labels, strict=True)]
    return [_array(rows) for rows in read]


def _width(rows: Numeric) -> int:
    if isinstance(rows, Bits):
        return rows.n_bits
    return rows.width if isinstance(rows, Csr) else int(_array(rows).shape[1])


def _array(rows: Numeric) -> Array:
    return rows.unpack() if isinstance(rows, Bits) else np.asarray(rows)


def _pack(rows: Numeric, label: Label) -> Bits:
    if isinstance(rows, Bits):
        return rows
    array = _array(rows)
    if array.dtype != np.bool_:
        _numeric_space(array, label)  # NaN must be refused, not read as present.
        array = array != 0
    return Bits(np.packbits(array, axis=1), array.shape[1])


def _numeric_space(rows: Numeric, label: Label) -> _core.Space:
    if isinstance(rows, Bits):
        return _core.Space.bits(rows.packed, rows.n_bits, label)
    if isinstance(rows, Csr):
        values = dense.as_floats(rows.values)
        return _core.Space.sparse(rows.starts, rows.columns, values, rows.width, label)
    return _core.Space.dense(dense.as_floats(_array(rows)), label)
