"""Data frames and their columns, from any library that narwhals knows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .._types import Array
from . import dense

if TYPE_CHECKING:
    import narwhals as nw

Table: TypeAlias = "nw.DataFrame[Any] | nw.Series[Any]"


def recognise(data: Any) -> Table | None:
    if isinstance(data, np.ndarray | list | tuple):
        return None
    import narwhals as nw

    table = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    return table if isinstance(table, nw.DataFrame | nw.Series) else None


def items(table: Table) -> list[Any]:
    """A column's cells, or a frame's rows as tuples."""
    import narwhals as nw

    return table.to_list() if isinstance(table, nw.Series) else table.rows()


def cells(table: Table, name: str, first_row: int) -> Array | list[Any]:
    """The numbers as one array, or the cells of a column of sets or vectors."""
    import narwhals as nw

    if isinstance(table, nw.Series):
        if table.dtype == nw.Object:
            return table.to_list()
        if table.dtype.is_nested() and not table.null_count():
            return table.to_numpy()
    series = [table] if isinstance(table, nw.Series) else list(table.iter_columns())
    columns = [_numbers(column, name, first_row) for column in series]
    types = {c.dtype if c.dtype == np.bool_ else dense.float_type(c) for c in columns}
    array = np.empty((len(table), len(columns)), np.result_type(np.bool_, *types))
    step = max(256, 2**16 // max(1, len(columns)))  # Rows that stay in the cache.
    for start in range(0, len(array), step):
        for at, column in enumerate(columns):
            array[start : start + step, at] = column[start : start + step]
    return array


def _numbers(column: nw.Series[Any], name: str, first_row: int) -> Array:
    import narwhals as nw

    def place(row: int) -> str:
        return f"row {first_row + row} of {name}, column {column.name!r},"

    if not len(column):
        return np.empty(0)
    if not (column.dtype.is_numeric() or column.dtype in (nw.Boolean, nw.Object, nw.Unknown)):
        raise TypeError(
            f"column {column.name!r} of {name} is {column.dtype}, not numeric; select the columns "
            "to use (text needs metric='levenshtein' or canopies.trigrams)"
        )
    if column.null_count():
        raise ValueError(f"{place(int(np.argmax(column.is_null().to_numpy())))} is missing or NaN")
    values: Array = column.to_numpy()
    if values.dtype == object:
        return dense.from_objects(values, place)
    dense.check_numbers(values, f"column {column.name!r} of {name}", place)
    return values
