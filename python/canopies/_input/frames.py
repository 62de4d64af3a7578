"""Data frames and their columns, from any library that narwhals knows."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .._util.types import Array
from . import dense

if TYPE_CHECKING:
    import narwhals as nw

Table: TypeAlias = "nw.DataFrame[Any] | nw.Series[Any]"
LONGITUDE = re.compile(r"longitude|(?<![a-z])(lon|lng|long)(?![a-z])", re.IGNORECASE)


def recognise(data: Any) -> Table | None:
    if isinstance(data, np.ndarray | list | tuple):
        return None
    import narwhals as nw

    table = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    return table if isinstance(table, nw.DataFrame | nw.Series) else None


def items(table: Table) -> list[Any]:
    """A column's cells, or a frame's rows: arrays if one array holds its numbers, else tuples."""
    import narwhals as nw

    if isinstance(table, nw.Series):
        return table.to_list()
    dtypes = table.schema.dtypes()
    if not all(dtype.is_numeric() for dtype in dtypes):
        return table.rows()
    # One array of mixed columns is float64, which would round large integers such as ids.
    wholes = (column for column in table.iter_columns() if column.dtype.is_integer())
    ends = (end for column in wholes for end in (column.min(), column.max()) if end is not None)
    would_round = len(set(dtypes)) > 1 and any(abs(end) > dense.EXACT_IN_DOUBLE for end in ends)
    return table.rows() if would_round else list(table.to_numpy())


def check_column_order(arguments: Mapping[str, Any], metric: str) -> None:
    """Columns count by position, so names that show a mix-up are refused."""
    import narwhals as nw

    tables = {name: recognise(data) for name, data in arguments.items()}
    named = {n: list(map(str, t.columns)) for n, t in tables.items() if isinstance(t, nw.DataFrame)}
    for name, columns in named.items():
        first_name, first = next(iter(named.items()))
        if columns != first and sorted(columns) == sorted(first):
            raise ValueError(
                f"{name} has the columns of {first_name} in another order, {reprlib.repr(columns)} "
                f"against {reprlib.repr(first)}; select them in the same order"
            )
        if metric == "haversine_km" and len(columns) == 2 and LONGITUDE.search(columns[0]):
            raise ValueError(
                f"haversine_km takes latitude and then longitude, but the columns of {name} are "
                f"{columns}; select them in the other order"
            )


def cells(table: Table, name: str, first_row: int) -> Array | list[Any]:
    """The numbers as one array, or the cells of a column of sets or vectors."""
    import narwhals as nw

    if isinstance(table, nw.Series):
        if table.dtype == nw.Object:
            return table.to_list()
        if table.dtype.is_nested() and not table.null_count():
            return table.to_numpy()
    series = [table] if isinstance(table, nw.Series) else list(table.iter_columns())
    for column in series:
        _check_dtype(column, name)
    gaps = [(int(np.argmax(c.is_null().to_numpy())), c.name) for c in series if c.null_count()]
    if gaps:
        row, heading = min(gaps, key=lambda gap: gap[0])
        raise ValueError(f"row {first_row + row} of {name}, column {heading!r}, is missing or NaN")
    columns = [_numbers(column, name, first_row) for column in series]
    types = {c.dtype if c.dtype == np.bool_ else dense.float_type(c) for c in columns}
    return dense.stack_columns(columns, len(table), np.result_type(np.bool_, *types))


def _check_dtype(column: nw.Series[Any], name: str) -> None:
    import narwhals as nw

    dtype = column.dtype
    if len(column) and not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown)):
        raise TypeError(
            f"column {column.name!r} of {name} is {dtype}, not numeric; select the columns "
            "to use (text needs metric='levenshtein' or canopies.trigrams)"
        )


def _numbers(column: nw.Series[Any], name: str, first_row: int) -> Array:
    import narwhals as nw

    def place(row: int) -> str:
        return f"row {first_row + row} of {name}, column {column.name!r},"

    fits_numpy = len(column) and column.dtype not in (nw.Int128, nw.UInt128)
    values: Array = column.to_numpy() if fits_numpy else np.array(column.to_list(), object)
    if values.dtype == object:
        return dense.from_objects(values, place)
    dense.check_numbers(values, f"column {column.name!r} of {name}", place)
    return values
