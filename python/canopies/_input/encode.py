"""Tables of mixed columns, as rows for the euclidean distance."""

from __future__ import annotations

import datetime
import math
import reprlib
from collections.abc import Hashable
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from .._util.arguments import check_choice
from .._util.types import Array, Distances, Indices
from . import frames

if TYPE_CHECKING:
    import narwhals as nw

SCALES = ("range", "standard", "robust")
MOST_CATEGORIES = 256
# Two unequal categories differ in two indicator columns, and so are 1 apart.
INDICATOR = math.sqrt(0.5)
CELLS_IN_CACHE = 2**16
TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Quantities(NamedTuple):
    """A column of numbers, or of seconds. Each is `origin` plus its offset, NaN if missing."""

    kind: str
    offsets: Distances
    #: Kept apart, since float64 cannot tell large integers, such as nanoseconds, from each other.
    origin: Fraction = Fraction(0)


class Categories(NamedTuple):
    """A column as positions in its sorted `values`, -1 if missing."""

    values: list[Hashable]
    codes: Indices
    kind: str = "categories"


class Encoded(NamedTuple):
    """A column's part of the result: the cells of one column, or which of `width` to set."""

    cells: Array
    width: int = 1


def encode_table(
    table: Any, *, scale: Literal["range", "standard", "robust"] = "range", like: Any = None
) -> Distances:
    """Turn a data frame of numbers, dates, categories and gaps into rows for euclidean.

    By default the rows' distance is Weka's: each column adds at most 1 to its square. A missing
    cell takes its column's mean or commonest value, and a constant column is 0.

    Parameters
    ----------
    table
        A pandas, Polars or PyArrow data frame. Text, booleans and categoricals are categories,
        and two unequal ones are 1 apart. A column may have up to 256.
    scale : "range", "standard" or "robust"
        Numbers, dates and durations are brought to 0 to 1; or to mean 0 and standard deviation 1;
        or to median 0 and quartiles 1 apart (or a range of 1, if the quartiles are equal).
    like : data frame, optional
        A table with the same columns, whose ranges, means and categories to use instead. A
        category that it lacks counts as missing.

    Returns
    -------
    ndarray of float64
        The columns in order. Three or more categories take a column each.
    """
    check_choice(scale, "scale", *SCALES)
    frame = _as_frame(table, "table")
    model = frame if like is None else _as_frame(like, "like")
    if unshared := sorted(set(frame.columns) ^ set(model.columns), key=str):
        raise ValueError(f"only one of table and like has the columns {reprlib.repr(unshared)}")
    parts = []
    for name in model.columns:
        place = f"column {name!r} of table"
        column = _read(frame.get_column(name), place)
        if like is None:
            parts.append(_encode(column, column, scale, place))
        else:
            pattern = _read(model.get_column(name), f"column {name!r} of like")
            parts.append(_encode(column, pattern, scale, place))
    return _assemble(parts, len(frame))


def _as_frame(table: Any, name: str) -> nw.DataFrame[Any]:
    import narwhals as nw

    frame = frames.recognise(table)
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(
            f"{name} must be a pandas, Polars or PyArrow data frame, got {type(table).__name__}"
        )
    # Arrow keeps the index of a pandas frame as columns, which the frame itself would not give.
    if frame.implementation.is_pyarrow() and (about := table.schema.pandas_metadata):
        frame = frame.drop([column for column in frame.columns if column in about["index_columns"]])
    if not frame.columns:
        raise ValueError(f"{name} has no columns")
    return frame


def _read(series: nw.Series[Any], place: str) -> Quantities | Categories | None:
    """The column, or None if every cell is missing."""
    import narwhals as nw

    dtype = series.dtype
    # Counting the gaps among Python objects is slow, and the first cell mostly tells.
    if series.head(1).is_null().all() and series.null_count() == len(series):
        return None
    if dtype.is_nested():
        raise TypeError(f"{place} is {dtype}; leave it out, or give each of its parts a column")
    if dtype == nw.Date:
        return _read(series.cast(nw.Datetime("ms")), place)
    if isinstance(dtype, nw.Datetime | nw.Duration):
        kind = "dates" if isinstance(dtype, nw.Datetime) else "durations"
        if isinstance(dtype, nw.Datetime) and dtype.time_zone:
            # This gives UTC. To convert, PyArrow would need a table of zones that Windows may lack.
            times = np.asarray(series.drop_nulls().to_native(), f"datetime64[{dtype.time_unit}]")
        else:
            times = series.drop_nulls().to_numpy()
        ticks = TICKS_A_SECOND[np.datetime_data(times.dtype)[0]]
        return _from_integers(kind, times.view(np.int64), _is_missing(series), ticks)
    if dtype.is_float():
        return _from_floats("numbers", series.cast(nw.Float64).to_numpy(), place)
    if dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128):
        return _from_integers("numbers", series.drop_nulls().to_numpy(), _is_missing(series))
    try:
        values, codes = _factorize(series)
    except TypeError as error:
        raise TypeError(f"{place} holds cells that are no categories: {error}") from None
    if dtype in (nw.Categorical, nw.Enum):
        return _categories(values, codes)
    return _from_distinct(values, codes, place)


def _is_missing(series: nw.Series[Any]) -> Array:
    return np.asarray(series.is_null().to_numpy(), np.bool_)


def _factorize(series: nw.Series[Any]) -> tuple[list[Any], Array]:
    """The distinct values, and each cell's position among them, or -1."""
    import narwhals as nw

    native = series.to_native()
    if series.implementation.is_pandas_like():
        codes, values = native.factorize()
        return list(values), codes
    if series.implementation.is_pyarrow():
        plain = native.cast(getattr(native.type, "value_type", native.type))
        coded = plain.dictionary_encode().combine_chunks()
        return coded.dictionary.to_pylist(), coded.indices.fill_null(-1).to_numpy()
    if series.dtype in (nw.Categorical, nw.Enum):
        native = series.cast(nw.String).to_native()
    values = native.drop_nulls().unique()
    positions = native.replace_strict(values, range(len(values)), default=-1, return_dtype=int)
    return values.to_list(), positions.to_numpy()


def _from_distinct(values: list[Any], codes: Array, place: str) -> Quantities | Categories | None:
    """A column of Python objects, which is of quantities if three in four of its values are."""
    if all(isinstance(value, str) for value in values):
        return _categories(values, codes)
    kinds, amounts = zip(*map(_measure, values), strict=True)
    if 4 * kinds.count("categories") > len(values):
        return _categories(values, codes)
    if len(set(kinds)) > 1:
        kind = max(sorted(set(kinds)), key=kinds.count)
        stray = next(value for value, own in zip(values, kinds, strict=True) if own != kind)
        raise TypeError(
            f"{place} holds {reprlib.repr(stray)} among {kind}; mend it, or make the column "
            "categorical"
        )
    origin = amounts[0] if all(isinstance(amount, int) for amount in amounts) else 0
    offsets = np.array([*(float(amount - origin) for amount in amounts), np.nan])[codes]
    column = _from_floats(kinds[0], offsets, place)
    return column and column._replace(origin=Fraction(origin))


def _measure(value: Any) -> tuple[str, Any]:
    """The kind of column that `value` belongs in, and its number or seconds."""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        return "numbers", int(value) if isinstance(value, Integral) else value
    if type(value).__name__ == "Period":  # Of pandas, which may not be installed.
        return _measure(value.start_time)
    if isinstance(value, datetime.datetime):
        return "dates", value.replace(tzinfo=value.tzinfo or datetime.UTC).timestamp()
    if isinstance(value, datetime.date):
        return _measure(datetime.datetime.combine(value, datetime.time()))
    if isinstance(value, datetime.time):
        return "times", _measure(datetime.datetime.combine(datetime.date(1970, 1, 1), value))[1]
    if isinstance(value, datetime.timedelta):
        return "durations", value.total_seconds()
    return "categories", None


def _from_floats(kind: str, values: Array, place: str) -> Quantities | None:
    if np.isinf(values).any():
        raise ValueError(f"row {np.argmax(np.isinf(values))} of {place} is infinite")
    return None if np.isnan(values).all() else Quantities(kind, values)


def _from_integers(kind: str, present: Array, missing: Array, ticks: int = 1) -> Quantities:
    least = present.min()
    # The difference may wrap around in a signed type, but is right as an unsigned one.
    offsets = (present - least).view(f"u{present.itemsize}") / float(ticks)
    if len(present) < len(missing):
        spread = np.full(len(missing), np.nan)
        spread[~missing] = offsets
        offsets = spread
    return Quantities(kind, offsets, Fraction(int(least), ticks))


def _categories(values: list[Any], codes: Array) -> Categories:
    try:
        ordered = sorted(values)
    except TypeError:
        ordered = sorted(values, key=repr)
    return Categories(ordered, _positions(values, ordered)[codes])


def _positions(values: list[Hashable], among: list[Hashable]) -> Indices:
    """The position of each value, or -1, and then a -1 for the code -1 to look up."""
    position = {value: at for at, value in enumerate(among)}
    return np.array([*(position.get(value, -1) for value in values), -1], np.int64)


def _encode(
    column: Quantities | Categories | None,
    pattern: Quantities | Categories | None,
    scale: str,
    place: str,
) -> Encoded:
    if pattern is None:
        return Encoded(np.zeros(1))
    if column is not None and column.kind != pattern.kind:
        raise TypeError(f"{place} holds {column.kind}, but that of like holds {pattern.kind}")
    if isinstance(pattern, Categories):
        own = column if isinstance(column, Categories) else Categories([], np.array([-1]))
        return _indicate(own, pattern, place)
    amounts = column if isinstance(column, Quantities) else Quantities("", np.array([np.nan]))
    with np.errstate(over="raise"):
        try:
            return Encoded(_rescale(amounts, pattern, scale))
        except FloatingPointError:
            raise ValueError(f"{place} holds numbers too large to scale") from None


def _rescale(column: Quantities, pattern: Quantities, scale: str) -> Distances:
    missing = np.isnan(pattern.offsets)
    present = pattern.offsets[~missing] if missing.any() else pattern.offsets
    middle, spread = present.min(), np.ptp(present)
    if spread == 0:
        return np.zeros(1)
    mean = present.mean()
    if scale == "standard":
        middle, spread = mean, present.std() or spread
    elif scale == "robust":
        lower, middle, upper = np.quantile(present, [0.25, 0.5, 0.75])
        spread = (upper - lower) or spread
    cells: Distances = column.offsets - (middle + float(pattern.origin - column.origin))
    cells[np.isnan(cells)] = mean - middle
    cells /= spread
    return cells


def _indicate(column: Categories, pattern: Categories, place: str) -> Encoded:
    count = len(pattern.values)
    if count > MOST_CATEGORIES:
        raise ValueError(
            f"{place} has {count:,} categories; the limit is {MOST_CATEGORIES}, so leave it out, "
            "or compare it as text with canopies.trigrams"
        )
    commonest = np.argmax(np.bincount(pattern.codes + 1)[1:])
    positions = _positions(column.values, pattern.values)
    positions[positions < 0] = commonest
    # The positions of one or two categories are already 0 and 1.
    return Encoded(positions[column.codes], count if count > 2 else 1)


def _assemble(parts: list[Encoded], n_rows: int) -> Distances:
    """Lay the parts side by side, a few rows at a time. A part of one cell fills its column."""
    *firsts, width = np.cumsum([0, *(part.width for part in parts)]).tolist()
    columns = [np.broadcast_to(part.cells, n_rows) for part in parts]
    rows = np.zeros((n_rows, width))
    step = max(1024, CELLS_IN_CACHE // width)
    for start in range(0, n_rows, step):
        block = rows[start : start + step]
        row_starts = np.arange(len(block)) * width
        for first, part, cells in zip(firsts, parts, columns, strict=True):
            if part.width == 1:
                block[:, first] = cells[start : start + step]
            else:
                block.ravel()[first:][row_starts + cells[start : start + step]] = INDICATOR
    return rows
