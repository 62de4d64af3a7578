"""Data frames and their columns, from any library that narwhals knows."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sized
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from .._bits import Bits
from .._util.types import Array
from . import dense
from .sparse import is_sparse

if TYPE_CHECKING:
    import narwhals as nw

# A data frame, or one column.
Frame: TypeAlias = "nw.DataFrame[Any] | nw.Series[Any]"
ENCODE = "canopies.encode_table takes a table with gaps, dates and categories"


def recognise(data: Any) -> Frame | None:
    """`data` as narwhals sees it, or None if it is no data frame or column."""
    if isinstance(data, np.ndarray | list | tuple | Bits) or is_sparse(data):
        return None
    import narwhals as nw

    native = _with_unique_names(_as_chunked(data))
    frame = nw.from_native(native, eager_only=True, allow_series=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame | nw.Series) else None


def _as_chunked(data: Any) -> Any:
    """Narwhals knows Arrow's tables and chunked arrays, but not their pieces."""
    if (arrow := sys.modules.get("pyarrow")) is not None:
        if isinstance(data, arrow.Array):
            return arrow.chunked_array([data])
        if isinstance(data, arrow.RecordBatch):
            return arrow.Table.from_batches([data])
    return data


def _with_unique_names(data: Any) -> Any:
    """Pandas and Arrow let two columns have one name, and narwhals does not."""
    import narwhals as nw

    is_arrow = nw.dependencies.is_pyarrow_table(data)
    if not (is_arrow or nw.dependencies.is_pandas_dataframe(data)):
        return data
    names = list(data.column_names if is_arrow else data.columns)
    counts = Counter(names)
    if len(counts) == len(names):
        return data
    unique = [name if counts[name] == 1 else f"{name} (#{at})" for at, name in enumerate(names)]
    return data.rename_columns(unique) if is_arrow else data.set_axis(unique, axis=1)


def column_names(frame: Frame) -> list[str] | None:
    """The names of a frame's columns, or of the fields of a column of structs."""
    import narwhals as nw

    column = _lone_column(frame)
    if isinstance(column, nw.Series) and isinstance(dtype := column.dtype, nw.Struct):
        return [field.name for field in dtype.fields]
    return list(map(str, frame.columns)) if isinstance(frame, nw.DataFrame) else None


def is_column_of_lists(frame: Frame) -> bool:
    """Whether each numeric row of `frame` comes from one cell, with no names for its parts."""
    import narwhals as nw

    column = _lone_column(frame)
    return isinstance(column, nw.Series) and column.dtype != nw.Struct


def _lone_column(frame: Frame) -> Frame:
    """A frame of one column stands for that column, which may hold whole rows."""
    import narwhals as nw

    if isinstance(frame, nw.DataFrame) and frame.shape[1] == 1:
        return next(frame.iter_columns())
    return frame


def items(frame: Frame) -> list[Any]:
    """A column's cells, or a frame's rows: arrays if one array holds its numbers, else tuples."""
    import narwhals as nw

    if isinstance(frame, nw.Series):
        return frame.to_list()
    dtypes = frame.schema.dtypes()
    if not all(dtype.is_numeric() for dtype in dtypes):
        return frame.rows()
    # One array of mixed columns is float64, which would round large integers such as ids.
    wholes = (column for column in frame.iter_columns() if column.dtype.is_integer())
    ends = (end for column in wholes for end in (column.min(), column.max()) if end is not None)
    would_round = len(set(dtypes)) > 1 and any(abs(end) > dense.EXACT_IN_DOUBLE for end in ends)
    return frame.rows() if would_round else list(frame.to_numpy())


def cells(frame: Frame, name: str, first_row: int) -> Array | list[Any]:
    """The numbers as one array, or the cells of a column of sets or vectors."""
    import narwhals as nw

    lone = _lone_column(frame)
    if isinstance(lone, nw.DataFrame):
        return _side_by_side(list(lone.iter_columns()), len(lone), name, first_row)
    # Objects in a frame that are not sets or vectors go on, so that errors can name their column.
    if lone.dtype == nw.Object and (lone is frame or (len(lone) and isinstance(lone[0], Sized))):
        return lone.to_list()
    column = _storage(lone)
    if not column.dtype.is_nested():
        return _side_by_side([column], len(column), name, first_row)
    _check_filled([column], name, first_row)
    if isinstance(dtype := column.dtype, nw.Struct):
        fields = [column.struct.field(field.name) for field in dtype.fields]
        return _side_by_side(fields, len(column), name, first_row)
    return _vectors(column)


def _storage(column: nw.Series[Any]) -> nw.Series[Any]:
    """The plain column under one of Arrow's extension types, such as the fixed-shape tensor."""
    import narwhals as nw

    if column.dtype != nw.Unknown:
        return column
    native = column.to_native()
    if column.implementation.is_polars():
        storage = native.ext.storage() if hasattr(native.dtype, "ext_storage") else native
        return cast("nw.Series[Any]", nw.from_native(storage, series_only=True))
    arrow_type = getattr(native, "type", None) or getattr(native.dtype, "pyarrow_dtype", None)
    if not hasattr(arrow_type, "storage_type"):
        return column
    plain: nw.Series[Any] = nw.from_native(_as_chunked(column.to_arrow().storage), series_only=True)
    return plain.alias(str(column.name))


def _vectors(column: nw.Series[Any]) -> Array | list[Any]:
    """A 2-d array if that is quick, or else a vector for each row."""
    import narwhals as nw

    if getattr(column.dtype, "inner", None) in (nw.Int128, nw.UInt128):  # NumPy has neither.
        return column.to_list()
    if isinstance(column.dtype, nw.Array) and not column.implementation.is_polars():
        lists = column.to_arrow()
        flat: Array = lists.flatten().to_numpy(zero_copy_only=False)
        return flat.reshape(len(lists), lists.type.list_size)
    return column.to_numpy()


def _side_by_side(series: list[nw.Series[Any]], n_rows: int, name: str, first_row: int) -> Array:
    for column in series:
        _check_dtype(column, name)
    _check_filled(series, name, first_row)
    columns = [_numbers(column, name, first_row) for column in series]
    types = {column.dtype for column in columns}
    # Flags and bytes stay what they are, as they would in an array.
    if len(types) != 1 or columns[0].itemsize > 1:
        types = {np.dtype(dense.float_type(column)) for column in columns}
    return dense.stack_columns(columns, n_rows, np.result_type(np.bool_, *types))


def _check_filled(series: list[nw.Series[Any]], name: str, first_row: int) -> None:
    gaps = [(row, column.name) for column in series if (row := _first_gap(column)) is not None]
    if gaps:
        row, heading = min(gaps, key=lambda gap: gap[0])
        raise ValueError(
            f"row {first_row + row} of {name}, column {heading!r}, is missing or NaN; {ENCODE}"
        )


def _first_gap(column: nw.Series[Any]) -> int | None:
    # Only pandas counts NaN as missing.
    if column.dtype.is_float() and len(column) and np.isnan((values := column.to_numpy()).min()):
        return int(np.argmax(np.isnan(values)))
    return int(np.argmax(column.is_null().to_numpy())) if column.null_count() else None


def _check_dtype(column: nw.Series[Any], name: str) -> None:
    import narwhals as nw

    dtype = column.dtype
    may_be_numbers = dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown)
    # A column with no values has whatever dtype was guessed for it.
    if not may_be_numbers and column.null_count() < len(column):
        raise TypeError(
            f"column {column.name!r} of {name} is {dtype}, not numeric; select the columns "
            f"to use ({dense.TEXT}); {ENCODE}"
        )


def _numbers(column: nw.Series[Any], name: str, first_row: int) -> Array:
    import narwhals as nw

    def place(row: int) -> str:
        return f"row {first_row + row} of {name}, column {column.name!r},"

    fits_numpy = len(column) and column.dtype not in (nw.Int128, nw.UInt128)
    values: Array = column.to_numpy() if fits_numpy else np.array(column.to_list(), object)
    if values.dtype == object:
        try:
            return dense.from_objects(values, place)
        except TypeError as error:
            raise TypeError(f"{error}; {ENCODE}") from None
    dense.check_numbers(values, f"column {column.name!r} of {name}", place)
    return values
