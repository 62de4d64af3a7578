"""Which of a table's columns are the features, and whether they are scaled."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._input.dense import stack_columns
from ..._input.encode import MOST_CATEGORIES
from ..._util.arguments import check_metric
from ..._util.types import Array
from ..messages import listed, quoted
from ..spelling import is_number
from . import roles
from .dates import read_dates
from .numbers import (
    SAMPLE_ROWS,
    WRITTEN,
    Column,
    is_vector,
    read_columns,
    read_vectors,
    refuse_footnotes,
    refuse_thousands_points,
    refuse_totals,
)
from .table import Table, fold

# A column that spreads so many times as wide as a quarter of the others is in another unit.
OTHER_UNIT = 10
# So many different words among whole numbers make them codes, such as tickets or house numbers.
LEAST_CODES = 10
FEW_CATEGORIES = 20
# As categories, 70 kg would be as far from 71 kg as from 200 kg.
MEASURE = r"^[-+]?\d[\d.,]* ?[^\d\s]{0,7}$"
MOST_SPELLINGS = 4 * MOST_CATEGORIES
HINT = ", or name the columns to use with --columns"


class Features(NamedTuple):
    #: An array, or with `scale` the table that is still to be encoded.
    data: Any
    used: list[int]
    #: The reason for each column that was considered and left out.
    left_out: dict[int, str]
    scale: str | None = None
    #: Why the columns are scaled, if that was not asked for.
    reason: str | None = None


def read_features(
    table: Table, asked: list[int], reserved: Collection[int], options: Namespace, may_scale: bool
) -> Features:
    """The columns `asked` for, or else the suitable ones that are not `reserved`."""
    metric = check_metric(options.metric or "euclidean")
    if metric.takes_latitude_longitude:
        asked = roles.coordinates(table, asked)
    if len(asked) == 1 and is_vector(table, asked[0]):
        return Features(read_vectors(table, asked[0]), asked, {})
    left_out, numeric, others = _sort_out(table, asked, reserved, options)
    scale, reason = None if options.scale == "none" else options.scale, None
    if may_scale and options.scale is None and metric.norm is not None:
        if options.metric is None and not asked:
            _refuse_coordinates_among_others(table, [column.at for column in numeric])
        reason = _reason_to_scale(numeric, others if asked or not numeric else [])
        scale = reason and "range"
    if asked and not scale:
        numeric, others = numeric + others, []
    if table.style and table.style.delimiter == ";" and not options.thousands:
        for column in numeric:
            refuse_thousands_points(column)
    hint = "" if asked else HINT
    columns = {column.at: column.checked(hint, scaled=bool(scale)) for column in numeric}
    for column in others:
        is_asked = bool(asked and options.scale)
        cells = _dates_or_categories(column, options, is_asked) if scale else "not numbers"
        if isinstance(cells, str):
            left_out[column.at] = cells
        else:
            columns[column.at] = cells
    used = [at for at in asked or sorted(columns) if at in columns]
    if not used:
        raise _nothing_to_use(table, left_out)
    measured = [column.at for column in numeric] if scale else used
    data = stack_columns([columns[at] for at in measured], table.n_rows, np.float64)
    refuse_totals(table, data)
    refuse_footnotes(table, data)
    if scale:
        data = pa.table([columns[at] for at in used], [f"{table.labels[at]} ({at})" for at in used])
    return Features(data, used, left_out, scale, reason)


def read_ranking(table: Table, at: int, options: Namespace) -> Array:
    """The rows from the largest number or latest date down, ties in order, and then the gaps."""
    (column,) = read_columns(table, [at], options)
    keys = None if column.n_numbers else read_dates(column, options.date_format)
    if keys is None:
        values = column.checked("", scaled=True)
        keys = column.cells if is_number(column.cells.type) else pa.array(values)
        if column.is_large and column.is_whole and not is_number(column.cells.type):
            keys = column.texts.cast(pa.decimal256(76))
    return np.asarray(pc.array_sort_indices(keys, order="descending"), np.int64)


def _sort_out(
    table: Table, asked: list[int], reserved: Collection[int], options: Namespace
) -> tuple[dict[int, str], list[Column], list[Column]]:
    """The columns that are of no use, with the reasons; those of numbers; and the others."""
    if vectors := [table.labels[at] for at in asked if is_vector(table, at)]:
        raise ValueError(f"column {vectors[0]!r} holds vectors, so it must be named alone")
    left_out = {} if asked else roles.bookkeeping(table) | _nested_or_binary(table)
    free = [at for at in range(len(table.names)) if at not in reserved and at not in left_out]
    columns = read_columns(table, asked or free, options)
    numeric, others = [], []
    n_numeric = sum(1 for column in columns if 2 * column.n_numbers >= table.n_rows)
    for column in columns:
        if not asked and roles.is_id(column, n_numeric - 1) and _holds_numbers(column):
            left_out[column.at] = "an id"
        elif not asked and column.n_numbers < table.n_rows and 2 * column.gaps.sum() > table.n_rows:
            left_out[column.at] = "mostly empty"
        elif _holds_numbers(column) and not _is_declared_category(column, bool(asked), options):
            numeric.append(column)
        elif not asked and roles.is_named_id(column):
            left_out[column.at] = "an id"
        else:
            others.append(column)
    return left_out, numeric, others


def _nested_or_binary(table: Table) -> dict[int, str]:
    return {
        at: "lists, which --columns can name" if is_vector(table, at) else "not numbers"
        for at, kind in enumerate(table.schema.types)
        if kind.num_fields or "binary" in str(kind) or is_vector(table, at)
    }


def _holds_numbers(column: Column) -> bool:
    """Whether it is meant to. Any other cell is then refused, with a remedy."""
    if column.n_numbers == len(column.values):
        return True
    words = column.texts.filter(np.isnan(column.values) & ~column.gaps)
    sample = words[:SAMPLE_ROWS].to_pylist()
    written = sum(1 for cell in sample if WRITTEN.fullmatch(cell))
    is_common = 10 * len(words) >= column.n_numbers
    if column.is_whole and is_common and len(set(sample)) - written >= LEAST_CODES:
        return False
    n_numbers = column.n_numbers + len(words) * written / max(1, len(sample))
    return bool(2 * n_numbers >= column.n_numbers + len(words))


def _is_declared_category(column: Column, is_asked: bool, options: Namespace) -> bool:
    """Flags and nominal values may pass for numbers, but only where they are asked for as such."""
    kind = column.cells.type
    is_category = pa.types.is_dictionary(kind) or pa.types.is_boolean(kind)
    return is_category and (not is_asked or options.scale not in (None, "none"))


def _reason_to_scale(numeric: list[Column], others: list[Column]) -> str | None:
    if others:
        return "they are not all numbers"
    if any(column.n_numbers < len(column.values) and column.gaps.any() for column in numeric):
        return "they have gaps"
    if len(numeric) < 2 or not len(numeric[0].values):
        return None
    step = max(1, len(numeric[0].values) // SAMPLE_ROWS)
    sample = np.sort([column.values[::step] for column in numeric])
    # The middle nine tenths of a column, so that an outlier does not pass for a unit.
    tail = sample.shape[1] // 20
    middles = sample[:, -1 - tail] / 2 - sample[:, tail] / 2
    if not middles.any():
        return None
    # A column such as capital gains is nearly all 0, and has its spread in the tails.
    widest = np.where(middles > 0, middles, sample[:, -1] / 2 - sample[:, 0] / 2).max()
    if widest / OTHER_UNIT >= np.quantile(middles[middles > 0], 0.25, method="lower"):
        return "their units differ"
    return None


def _dates_or_categories(column: Column, options: Namespace, is_asked: bool) -> Any:
    """The cells to encode, or the reason to leave them out."""
    if (times := read_dates(column, options.date_format)) is not None:
        return times
    coded = column.texts.dictionary_encode()
    if not pa.types.is_dictionary(column.cells.type):
        coded = _merge_spellings(coded, column.table)
    n_values, n_cells = len(coded.dictionary), len(coded) - coded.null_count
    if n_values > MOST_CATEGORIES:
        return f"over {MOST_CATEGORIES} categories"
    if is_asked:
        return coded
    if n_values == n_cells:
        return "no value repeats"
    if n_values > FEW_CATEGORIES:
        if 2 * pc.match_substring_regex(coded.dictionary, MEASURE).true_count > n_values:
            return "numbers mixed with text"
        if 2 * n_values > n_cells:
            return "few values repeat"
    return coded


def _merge_spellings(coded: pa.DictionaryArray, table: Table) -> pa.DictionaryArray:
    """Categories that differ only as typing does, in case, width or a full stop, as one."""
    if len(coded.dictionary) > MOST_SPELLINGS:
        return coded
    spellings, first = coded.dictionary.to_pylist(), dict[str, str]()
    merged = [first.setdefault(fold(spelling).rstrip("."), spelling) for spelling in spellings]
    changes = [(old, new) for old, new in zip(spellings, merged, strict=True) if old != new]
    if not changes:
        return coded
    if len(first) <= MOST_CATEGORIES:
        table.remarks.append("took {} for {}".format(*map(quoted, changes[0])))
    recoded = pa.array(merged, coded.dictionary.type).dictionary_encode()
    return pa.DictionaryArray.from_arrays(recoded.indices.take(coded.indices), recoded.dictionary)


def _refuse_coordinates_among_others(table: Table, columns: list[int]) -> None:
    latitudes = roles.named(table, columns, roles.LATITUDE)
    longitudes = latitudes and roles.named(table, columns, roles.LONGITUDE)
    if len(columns) > 2 and len(latitudes) == len(longitudes) == 1 and latitudes != longitudes:
        raise ValueError(
            f"{table.name} has a latitude and a longitude among its numbers, "
            f"{listed([table.labels[at] for at in columns])}; give --metric haversine_km to "
            "cluster places, or name the columns to use with --columns"
        )


def _nothing_to_use(table: Table, left_out: dict[int, str]) -> ValueError:
    reasons = [f"{table.labels[at]} ({reason})" for at, reason in sorted(left_out.items())]
    return ValueError(
        f"{table.name} has no numeric column to use: {listed(reasons) or 'none is left'}; name "
        "some with --columns or --text, or see --scale, --skip and --delimiter spaces"
    )
