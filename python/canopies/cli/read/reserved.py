"""The columns that an option reserves for a purpose: --id, --order-by, --weights and --known."""

from __future__ import annotations

from argparse import Namespace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._util.types import Array, Indices
from ..messages import quoted
from ..spelling import as_text, is_number
from .dates import read_dates
from .numbers import read_columns, refuse_thousands_points
from .table import Cells, Table, without_gaps

LABEL = r"^(-1|\d{1,18})(\.0*)?$"


def read_ids(table: Table, name: str) -> Cells:
    at = table.find(name)
    column = table.column(at)
    texts = as_text(column)
    lengths = np.asarray(pc.binary_length(texts).fill_null(0))
    if not lengths.all():
        raise table.refusal(int(np.argmin(lengths)), at, "is empty, but it is the --id")
    # Most ids count up, which is five times as quick to see as that they all differ.
    growth = np.diff(lengths)
    ascend = np.where(growth, growth > 0, np.asarray(pc.less(texts[:-1], texts[1:])))
    if not ascend.all():
        # Codes count the distinct values as they first appear.
        codes = np.asarray(texts.dictionary_encode().indices)
        if (repeats := codes != np.arange(len(codes))).any():
            row = int(np.argmax(repeats))
            fault = f"repeats row {codes[row]}'s {quoted(texts[row].as_py())}, but it is the --id"
            raise table.refusal(row, at, fault)
    return table.cells(at) if is_number(column.type) else Cells(texts, table.style is not None)


def read_ranking(table: Table, options: Namespace) -> Array:
    """The rows from the largest number or latest date down, ties in order, and then the gaps."""
    (column,) = read_columns(table, [table.find(options.order_by)], options)
    keys = None if column.n_numbers else read_dates(column, options.date_format)
    if keys is None:
        values = column.checked("", scaled=True)
        keys = column.cells if is_number(column.cells.type) else pa.array(values)
        if column.is_large and column.is_whole and not is_number(column.cells.type):
            keys = column.texts.cast(pa.decimal256(76))
    return np.asarray(pc.array_sort_indices(keys, order="descending"), np.int64)


def read_weights(table: Table, options: Namespace) -> Array:
    (column,) = read_columns(table, [table.find(options.weights)], options)
    refuse_thousands_points(column, options)
    weights = column.checked("", scaled=True)
    if len(bad := np.flatnonzero(~(weights >= 0))):
        fault = "is negative" if weights[bad[0]] < 0 else "has no value"
        raise table.refusal(int(bad[0]), column.at, f"{fault}, but it is the --weights")
    return weights


def read_known(table: Table, name: str) -> Indices:
    """The labels of an earlier run, with -1 for a gap."""
    at = table.find(name)
    texts = without_gaps(table.column(at)).fill_null("-1")
    if (row := pc.index(pc.match_substring_regex(texts, LABEL), False).as_py()) >= 0:
        fault = f"holds {quoted(texts[row].as_py())}, but --known takes cluster numbers and gaps"
        raise table.refusal(row, at, fault)
    return np.asarray(pc.replace_substring_regex(texts, LABEL, r"\1").cast(pa.int64()))
