"""Whether a table is scaled, and its dates and categories, which are features only then."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._input.encode import MOST_CATEGORIES
from ..._util.types import Array
from ..messages import quoted
from .dates import read_dates
from .numbers import SAMPLE_ROWS, Column
from .table import Table, fold, without_gaps

# A column that spreads so many times as wide as a quarter of the others is in another unit.
OTHER_UNIT = 10
FEW_CATEGORIES = 20
# As categories, 70 kg would be as far from 71 kg as from 200 kg.
MEASURE = r"^[-+]?\d[\d.,]* ?[^\d\s]{0,7}$"
MOST_SPELLINGS = 4 * MOST_CATEGORIES
MOST_FOOTNOTES = 10


def reason_to_scale(numeric: list[Column], others: list[Column]) -> str | None:
    if others:
        return "they are not all numbers"
    if any(column.n_gaps for column in numeric):
        return "they have gaps"
    # A column with any other cell is about to be refused.
    if len(numeric) < 2 or not all(0 < c.n_numbers == len(c.values) for c in numeric):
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


def mixed_columns(others: list[Column], options: Namespace, is_asked: bool) -> dict[int, Any]:
    """The dates and categories among `others`. The table is told why the rest are left out."""
    found = {}
    for column in others:
        cells = _dates_or_categories(column, options, is_asked)
        if isinstance(cells, str):
            column.table.left_out[column.at] = cells
        else:
            found[column.at] = cells
    return found


def _dates_or_categories(column: Column, options: Namespace, is_asked: bool) -> Any:
    """The cells to encode, or the reason to leave them out."""
    if (times := read_dates(column, options.date_format)) is not None:
        return times
    coded = column.texts.dictionary_encode()
    if not pa.types.is_dictionary(column.cells.type):
        coded = _merge_spellings(coded, column.table.remarks)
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


def shared_categories(columns: Sequence[pa.ChunkedArray], remarks: list[str]) -> pa.DictionaryArray:
    """One column of several files, each of which may spell a category in its own way."""
    coded = pa.concat_arrays(list(map(without_gaps, columns))).dictionary_encode()
    is_nominal = all(pa.types.is_dictionary(column.type) for column in columns)
    return coded if is_nominal else _merge_spellings(coded, remarks)


def _merge_spellings(coded: pa.DictionaryArray, remarks: list[str]) -> pa.DictionaryArray:
    """Categories that differ only as typing does, in case, width or a full stop, as one."""
    if len(coded.dictionary) > MOST_SPELLINGS:
        return coded
    spellings, first = coded.dictionary.to_pylist(), dict[str, str]()
    merged = [first.setdefault(fold(spelling).rstrip("."), spelling) for spelling in spellings]
    changes = [(old, new) for old, new in zip(spellings, merged, strict=True) if old != new]
    if not changes:
        return coded
    if len(first) <= MOST_CATEGORIES:
        remarks.append("took {} for {}".format(*map(quoted, changes[0])))
    recoded = pa.array(merged, coded.dictionary.type).dictionary_encode()
    return pa.DictionaryArray.from_arrays(recoded.indices.take(coded.indices), recoded.dictionary)


def refuse_footnotes(table: Table, data: Array) -> None:
    """Refuse a note among the last rows, padded with empty cells, rather than fill its gaps."""
    if not (table.style and data.size):
        return
    for row in range(len(data))[::-1][:MOST_FOOTNOTES]:
        if not np.isnan(data[row]).all():
            return
        first, *others = table.row(row)
        is_note = first.startswith(("*", "(")) or ": " in first or len(first.split()) > 3
        if is_note and not "".join(others).strip():
            raise ValueError(f"{table.place(row)} is a note, not data; delete it")


def as_columns(name: str, data: Any) -> pa.Table:
    if not isinstance(data, np.ndarray) or data.ndim > 2 or data.dtype.kind not in "biuf":
        raise ValueError(f"--scale needs a table or a dense array of numbers, which {name} is not")
    return pa.table({f"column{at + 1}": cells.astype(float) for at, cells in enumerate(data.T)})
