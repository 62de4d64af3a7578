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
from ..parallel import in_parallel
from ..spelling import as_text, is_list, is_number, is_text, plain
from .table import GAPS, Table, without_gaps

SPACES = " \u00a0\u202f"
#: The marks before decimals and between thousands that an error may offer.
NOTATIONS = [(",", None), (".", ","), (",", "."), (".", " "), (",", " "), (".", "'"), (",", "'")]
POINTED = re.compile(r"-?(0|[1-9]\d{0,2}(\.\d{3})?)")
TOTAL = re.compile(r"\W*((grand|sub) ?)?(totals?|sum)\W*", re.IGNORECASE)
SAMPLE_ROWS = 1000
# Short columns are parsed together, so that a wide table does not pay for each.
GROUP_CELLS = 1 << 17


@dataclass
class Column:
    """A column of a table, read as numbers as far as that goes."""

    table: Table
    at: int
    cells: pa.ChunkedArray
    #: Not finite where a cell is not a number.
    values: Array
    n_numbers: int
    is_whole: bool
    #: Whether some value is large enough to be a rounded integer.
    is_large: bool
    #: Whether its numbers are whole, and some cell starts as 007 does.
    has_leading_zeros: bool

    @cached_property
    def texts(self) -> pa.Array:
        return without_gaps(self.cells)

    @property
    def n_gaps(self) -> int:
        n_others = len(self.values) - self.n_numbers
        return n_others if n_others in (0, self.cells.null_count) else int(self.texts.null_count)

    def checked(self, hint: str, scaled: bool = False) -> Array:
        """The values, if all are numbers that were read exactly, or `scaled`, numbers or gaps."""
        if self.n_numbers + (self.n_gaps if scaled else 0) < len(self.values):
            are_sound = np.isfinite(self.values) | (scaled and np.asarray(self.texts.is_null()))
            row = int(np.argmin(are_sound))
            raise self.table.refusal(row, self.at, self._fault(row) + hint)
        if self.is_large and not scaled and not pa.types.is_floating(self.cells.type):
            for row, cell in enumerate(self.texts.to_pylist()):
                whole = re.fullmatch(r"([-+]?\d+)(\.0*)?", cell)
                if whole and int(whole[1]) != float(cell):
                    fault = f"holds {cell}, which float64 cannot hold{hint}"
                    raise self.table.refusal(row, self.at, fault)
        return self.values

    def _fault(self, row: int) -> str:
        cell = (as_text(self.cells[row : row + 1])[0].as_py() or "").strip()
        fault = f"holds {quoted(cell)}, not a finite number" if cell else "is empty"
        if cell.lower() in GAPS:
            return f"{fault}; mend it, give --scale range to fill gaps"
        remedies = [
            f"--decimal {decimal!r}" + (f" --thousands {thousands!r}" if thousands else "")
            for decimal, thousands in NOTATIONS
            if re.match(_numeral(decimal, thousands), cell)
            and re.search(_any_of(thousands or decimal), cell)
        ]
        if self.table.style and self.table.row(row)[0].startswith("#"):
            remedies.append("--comment '#' if the line is a comment")
        if self.table.style and row == 0 and cell.isalpha():
            remedies.append("--skip N if there are lines above the header")
        return f"{fault}; {', or give '.join(['mend it', *remedies])}"


def read_columns(table: Table, columns: Sequence[int], options: Namespace) -> list[Column]:
    def read(group: list[tuple[int, pa.ChunkedArray]]) -> list[Column]:
        chunks = [chunk for _, cells in group for chunk in cells.chunks]
        together = plain(pa.chunked_array(chunks, group[0][1].type))
        values = _parse(together, options).reshape(len(group), -1)
        counts = np.count_nonzero(np.isfinite(values), axis=1)
        are_whole = (counts > 0) & ~(np.floor(values) < values).any(axis=1)
        are_large = np.count_nonzero(np.abs(values) >= EXACT_IN_DOUBLE, axis=1) > 0
        are_padded = are_whole & (together.type in (pa.string(), pa.large_string()))
        if are_padded.any():
            # ":" is the character after "9".
            padded = pc.and_(pc.greater_equal(together, "00"), pc.less(together, "0:"))
            are_padded &= np.asarray(padded.fill_null(False)).reshape(values.shape).any(axis=1)
        facts = zip(group, values, counts.tolist(), are_whole, are_large, are_padded, strict=True)
        return [Column(table, at, cells, *rest) for (at, cells), *rest in facts]

    groups, step = [], max(1, GROUP_CELLS // max(1, table.n_rows))
    selected = zip(columns, table.select(columns).columns, strict=True)
    for _, of_one_type in groupby(selected, lambda pair: pair[1].type):
        run = list(of_one_type)
        groups += [run[start : start + step] for start in range(0, len(run), step)]
    return [column for group in in_parallel(read, groups) for column in group]


def _numeral(decimal: str, thousands: str | None) -> str:
    """The pattern of a number that is written with these marks."""
    whole = rf"(\d+|\d{{1,3}}({_any_of(thousands)}\d{{3}})+)" if thousands else r"\d+"
    return rf"^[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$"


def _any_of(mark: str) -> str:
    return f"[{SPACES}]" if mark == " " else re.escape(mark)


def _parse(cells: pa.ChunkedArray, options: Namespace) -> Array:
    """The cells as float64, with NaN for any that is not a number."""
    decimal, thousands = options.decimal, options.thousands
    if pa.types.is_decimal(cells.type):
        cells = as_text(cells)  # A direct cast is not correctly rounded.
    elif is_text(cells.type):
        if decimal == "." and not thousands:
            with suppress(pa.ArrowInvalid):
                cells[:100].cast(pa.float64())  # A cast that fails on every cell is slow.
                return np.asarray(cells.cast(pa.float64()))
        texts = pc.replace_substring(pc.utf8_trim_whitespace(as_text(cells)), "\u2212", "-")
        is_numeral = pc.match_substring_regex(texts, _numeral(decimal, thousands))
        texts = pc.if_else(is_numeral, texts, None)
        if thousands:
            texts = pc.replace_substring_regex(texts, _any_of(thousands), "")
        cells = pc.replace_substring(texts, ",", ".")
    elif not (is_number(cells.type) or pa.types.is_boolean(cells.type)):
        return np.full(len(cells), np.nan)
    return np.asarray(cells.cast(pa.float64(), safe=False))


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
    if beyond_chance or any(map(TOTAL.fullmatch, table.row(len(rest)))):
        raise ValueError(f"{table.place(len(rest))} is a row of totals, not data; delete it")


def refuse_thousands_points(column: Column, options: Namespace) -> None:
    """Refuse 1.200 beside 950 where semicolons suggest that a point is no decimal mark."""
    style = column.table.style
    if not style or style.delimiter != ";" or options.thousands:
        return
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
