"""The numbers in a table's cells, and refusals of those that would be misread."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._input.dense import EXACT_IN_DOUBLE
from ..._util.types import Array
from ..messages import quoted
from ..spelling import as_text, is_list, is_number, is_text, plain
from ..threads import in_parallel
from .table import GAPS, Table

SPACES = " \u00a0\u202f"
PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
GROUPED = r"\d{{1,3}}([{mark}]\d{{3}})+"
# A number as people write it: 1,5 or 1.234,5 or $12 or (3.5) or 40% or <5.
WRITTEN = re.compile(
    r"\s*([<>]=? ?)?[-+\u2212(]?[$€£¥]?\s?"
    rf"({GROUPED.format(mark='.,' + SPACES + chr(39))}|\d+)([.,]\d+)?"
    r"([eE][-+]?\d+)?\s?[%$€£¥]?[-)]?\s*"
)
POINTED = re.compile(r"-?(0|[1-9]\d{0,2}(\.\d{3})?)")
SAMPLE_ROWS = 1000
MOST_FOOTNOTES = 10
TOTAL = re.compile(r"\W*((grand|sub) ?)?(totals?|sum)\W*", re.IGNORECASE)
# Short columns are parsed together, so that a wide table does not pay for each.
GROUP_CELLS = 1 << 17


@dataclass
class Column:
    """A column of a table, read as numbers as far as that goes."""

    table: Table
    at: int
    cells: pa.ChunkedArray
    #: NaN where a cell is not a finite number.
    values: Array
    n_numbers: int
    is_whole: bool
    #: Whether some value is large enough to be a rounded integer.
    is_large: bool
    #: Whether its numbers are whole, and some cell starts as 007 does.
    has_leading_zeros: bool

    @cached_property
    def numbers(self) -> Array:
        is_full = self.n_numbers == len(self.values)
        return self.values if is_full else self.values[~np.isnan(self.values)]

    @cached_property
    def texts(self) -> pa.Array:
        """The cells without spaces around them, and missing at gaps."""
        texts = pc.utf8_trim_whitespace(as_text(self.cells))
        return pc.if_else(pc.is_in(pc.ascii_lower(texts), pa.array(GAPS)), None, texts)

    @cached_property
    def gaps(self) -> Array:
        if self.n_numbers + self.cells.null_count == len(self.values):
            return np.isnan(self.values)
        return np.asarray(self.texts.is_null())

    def checked(self, hint: str, scaled: bool = False) -> Array:
        """The values, if all are numbers that were read exactly, or `scaled`, numbers or gaps."""
        if self.n_numbers < len(self.values):
            faulty = np.isnan(self.values) & ~self.gaps if scaled else np.isnan(self.values)
            if faulty.any():
                raise self._refusal(int(np.argmax(faulty)), hint)
        if self.is_large and not scaled and not pa.types.is_floating(self.cells.type):
            rows = np.flatnonzero(np.abs(self.values) >= EXACT_IN_DOUBLE)
            for row, cell in zip(rows.tolist(), self.texts.take(rows).to_pylist(), strict=True):
                whole = re.fullmatch(r"([-+]?\d+)(\.0*)?", cell)
                if whole and int(whole[1]) != float(cell):
                    fault = f"holds {cell}, which float64 cannot hold{hint}"
                    raise self.table.refusal(row, self.at, fault)
        return self.values

    def _refusal(self, row: int, hint: str) -> ValueError:
        (cell,) = self.table.row(row, [self.at])
        fault = f"holds {quoted(cell)}, not a finite number" if cell.strip() else "is empty"
        remedy = "mend it, give --scale range to fill gaps" if self.gaps[row] else _remedy(cell)
        if self.table.style and self.table.row(row, [0])[0].startswith("#"):
            remedy += ", give --comment '#' if the line is a comment"
        if row == 0 and self.table.style and cell.strip().isalpha() and not self.gaps[row]:
            remedy += " (--skip N passes over lines above the header)"
        return self.table.refusal(row, self.at, f"{fault}; {remedy}{hint}")


def read_columns(table: Table, columns: Sequence[int], options: Namespace) -> list[Column]:
    def read(group: list[tuple[int, pa.ChunkedArray]]) -> list[Column]:
        chunks = [chunk for _, cells in group for chunk in cells.chunks]
        together, shape = plain(pa.chunked_array(chunks, group[0][1].type)), (len(group), -1)
        values = _parse(together, options).reshape(shape)
        if np.isinf(values).any():
            values = np.where(np.isinf(values), np.nan, values)
        counts = table.n_rows - np.count_nonzero(np.isnan(values), axis=1)
        are_whole = (counts > 0) & ~_has_fractions(values[:, :100])
        are_padded = np.zeros(len(group), np.bool_)
        if are_whole.any():
            are_whole &= ~_has_fractions(values)
            are_padded = are_whole & _has_leading_zero(together).reshape(shape).any(axis=1)
        are_large = np.count_nonzero(np.abs(values) >= EXACT_IN_DOUBLE, axis=1) > 0
        facts = zip(group, values, counts.tolist(), are_whole, are_large, are_padded, strict=True)
        return [Column(table, at, cells, *rest) for (at, cells), *rest in facts]

    groups, step = [], max(1, GROUP_CELLS // max(1, table.n_rows))
    selected = zip(columns, table.select(columns).columns, strict=True)
    for _, of_one_type in groupby(selected, lambda pair: pair[1].type):
        run = list(of_one_type)
        groups += [run[start : start + step] for start in range(0, len(run), step)]
    return [column for group in in_parallel(read, groups) for column in group]


def _parse(cells: pa.ChunkedArray, options: Namespace) -> Array:
    """The cells as float64, with NaN for any that is not a number."""
    if pa.types.is_decimal(cells.type):
        cells = as_text(cells)  # A direct cast is not correctly rounded.
    elif is_text(cells.type):
        cells = _numerals(cells, options)
    elif not (is_number(cells.type) or pa.types.is_boolean(cells.type)):
        return np.full(len(cells), np.nan)
    return np.asarray(cells.cast(pa.float64(), safe=False))


def _numerals(cells: pa.ChunkedArray, options: Namespace) -> pa.ChunkedArray:
    if options.decimal == "." and not options.thousands:
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(pa.float64())  # A cast that fails on every cell is slow.
            return cells.cast(pa.float64())
    texts = pc.utf8_trim_whitespace(as_text(cells))
    if options.thousands:
        mark = SPACES if options.thousands == " " else re.escape(options.thousands)
        grouped = rf"^[-+]?{GROUPED.format(mark=mark)}([{options.decimal}]\d*)?$"
        bare = pc.replace_substring_regex(texts, f"[{mark}]", "")
        texts = pc.if_else(pc.match_substring_regex(texts, grouped), bare, texts)
    if options.decimal == ",":
        texts = pc.replace_substring(pc.replace_substring(texts, ".", "?"), ",", ".")
    return pc.if_else(pc.match_substring_regex(texts, PLAIN), texts, None)


def _has_fractions(values: Array) -> Array:
    return np.asarray((np.floor(values) < values).any(axis=1))


def _has_leading_zero(cells: pa.ChunkedArray) -> Array:
    if cells.type not in (pa.string(), pa.large_string()):
        return np.zeros(len(cells), np.bool_)
    # ":" is the character after "9".
    return np.asarray(pc.and_(pc.greater_equal(cells, "00"), pc.less(cells, "0:")).fill_null(False))


def is_vector(table: Table, at: int) -> bool:
    kind = table.schema[at].type
    kind = getattr(kind, "storage_type", kind)
    return is_list(kind) and is_number(kind.value_type)


def read_vectors(table: Table, at: int) -> Array:
    """A column of lists of numbers, such as embeddings, as rows."""
    cells = plain(table.column(at))
    lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
    width = int(lengths.max(initial=0))
    if (lengths < width).any():
        row = int(np.argmin(lengths))
        raise table.refusal(row, at, f"holds {lengths[row]} numbers, but others hold {width}")
    flat = pc.list_flatten(cells)
    if flat.null_count:
        row = pc.index(flat.is_null(), True).as_py() // width
        raise table.refusal(row, at, "holds a vector with a missing number")
    return np.asarray(flat).reshape(len(lengths), width)


def refuse_totals(table: Table, data: Array) -> None:
    """Refuse a last row that sums up the others, and either says so or is no coincidence."""
    if len(data) < 3:
        return
    rest, last = data[:-1], data[-1]
    sums = np.einsum("ij->j", rest)
    if np.isnan(sums).any():
        sums = np.nansum(rest, axis=0)
    are_sums = np.isclose(sums, last, rtol=1e-6, atol=0) & (last != 0)
    if not are_sums.any():
        return
    beyond_chance = (
        are_sums.all()
        and np.count_nonzero(rest, axis=0).min() >= 10
        # Small numbers of both signs often add up to one of their own size.
        and (len(last) > 2 or (np.abs(last) > np.nanmax(np.abs(rest), axis=0)).any())
        # Each term of 1, 2, 4, 8 is about the sum of those before it.
        and not np.allclose(last, 2 * rest[-1], rtol=1e-3, atol=0)
    )
    if beyond_chance or any(map(TOTAL.fullmatch, table.row(len(rest), range(len(table.names))))):
        raise ValueError(f"{table.place(len(rest))} is a row of totals, not data; delete it")


def refuse_footnotes(table: Table, data: Array) -> None:
    """Refuse a note among the last rows, padded with empty cells, rather than fill its gaps."""
    if not (table.style and data.size):
        return
    for row in range(len(data))[::-1][:MOST_FOOTNOTES]:
        if not np.isnan(data[row]).all():
            return
        first, *others = table.row(row, range(len(table.names)))
        is_note = first.startswith(("*", "(")) or ": " in first or len(first.split()) > 3
        if is_note and not "".join(others).strip():
            raise ValueError(f"{table.place(row)} is a note, not data; delete it")


def refuse_thousands_points(column: Column) -> None:
    """Refuse 1.200 beside 950 where semicolons suggest that a point is no decimal mark."""
    sample = [cell or "" for cell in column.cells[:SAMPLE_ROWS].to_pylist()]
    if not all(POINTED.fullmatch(cell) for cell in sample if cell):
        return
    # A writer of fractions either keeps the zeros at their end, as in 950.000, or drops them all.
    padded = [row for row, cell in enumerate(sample) if "." in cell and cell.endswith("0")]
    if padded and any(cell and "." not in cell for cell in sample):
        fault = (
            f"holds {sample[padded[0]]!r}; give --decimal , --thousands . if the point marks "
            "thousands, or else --thousands ,"
        )
        raise column.table.refusal(padded[0], column.at, fault)


def _remedy(cell: str) -> str:
    """The option that would read `cell`, if there is one."""
    is_marked = re.fullmatch(rf"[-+]?[\d.,'{SPACES}]+([eE][-+]?\d+)?", cell.strip())
    marks = re.findall(r"[.,' ]", re.sub(r"\s", " ", cell.strip()))
    if not (is_marked and marks and WRITTEN.fullmatch(cell)):
        return "mend it"
    first, last = marks[0], marks[-1]
    if first != last:
        return f"give --decimal {last!r} --thousands {first!r}"
    remedies = []
    if marks == [","]:
        remedies.append("--decimal ',' for a decimal comma")
    if re.search(r"\D\d{3}$", cell.strip()):
        remedies.append(f"--thousands {last!r} for a mark between thousands")
    if last == " ":
        remedies.append("--delimiter spaces for columns")
    return f"give {' or '.join(remedies)}" if remedies else "mend it"
