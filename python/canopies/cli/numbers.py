"""The numbers in a table's cells, and refusals of those that would be misread."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._input.dense import EXACT_IN_DOUBLE
from .._util.types import Array
from .messages import quoted
from .table import Table, is_numeric
from .workspace import literal

SPACES = " \u00a0\u202f"
GROUPED = r"\d{{1,3}}([{mark}]\d{{3}})+"
# A number as people write it: 1,5 or 1.234,5 or $12 or (3.5) or 40%.
WRITTEN = re.compile(
    rf"\s*[-+\u2212(]?[$€£¥]?\s?({GROUPED.format(mark='.,' + SPACES + chr(39))}|\d+)([.,]\d+)?"
    r"([eE][-+]?\d+)?\s?[%$€£¥]?[-)]?\s*"
)
TOTAL = re.compile(r"\W*((grand|sub) ?)?(totals?|sum)\W*", re.IGNORECASE)


@dataclass
class Column:
    table: Table
    at: int
    #: NaN where a cell is not a number.
    values: Array
    #: Whether every value is a number too small to have been a rounded integer.
    is_plain: bool
    #: Whether some cell starts as 007 does.
    has_leading_zeros: bool

    @cached_property
    def numbers(self) -> Array:
        return self.values if self.is_plain else self.values[np.isfinite(self.values)]

    def checked(self, hint: str) -> Array:
        """The values, if all are finite numbers that were read exactly."""
        if len(self.numbers) < len(self.values):
            row = int(np.argmin(np.isfinite(self.values)))
            (cell,) = self.table.cells(row, [self.at])
            fault = f"holds {quoted(cell)}, not a finite number" if cell.strip() else "is empty"
            remedy = _remedy(cell)
            if row == 0 and self.table.source.format == "csv" and cell.strip().isalpha():
                remedy += " (--skip N passes over lines above the header)"
            raise self._refusal(row, f"{fault}; {remedy}{hint}")
        if not self.is_plain:
            for row, cell in enumerate(self.table.texts([self.at])):
                if cell.strip(" +-").isdecimal() and int(cell) != float(cell):
                    raise self._refusal(row, f"holds {cell}, which float64 cannot hold{hint}")
        return self.values

    def _refusal(self, row: int, fault: str) -> ValueError:
        return ValueError(f"{self.table.place(row)}: column {self.table.label(self.at)!r} {fault}")


def read_columns(table: Table, columns: Sequence[int], options: Namespace) -> list[Column]:
    """Read the columns that the file types as numbers in one pass, and the others in another."""
    if options.decimal == options.thousands:
        raise ValueError(f"--decimal and --thousands are both {options.decimal!r}")
    typed = {at: f"c{at}::DOUBLE" for at in columns if table.is_numeric(at) or table.is_flag(at)}
    texts = {at: table.text(at) for at in columns if at not in typed}
    found = _read(table, typed, "cell", "false")
    found |= _read(table, texts, _number("cell", options), "cell BETWEEN '00' AND '0:'")
    return [found[at] for at in columns]


def _read(table: Table, cells: dict[int, str], number: str, padded: str) -> dict[int, Column]:
    if not cells:
        return {}
    # One stream of cells: with an expression for each column, DuckDB takes minutes on wide files.
    every_cell = f"unnest([{', '.join(cells.values())}]) AS cell"
    values, zeros = table.fetch([f"coalesce({number}, 'nan')", padded], among=every_cell)

    def by_column(flags: Array) -> list[bool]:
        counts = np.bincount(np.flatnonzero(flags) % len(cells), minlength=len(cells))
        return list(counts > 0)

    odd = by_column(~((values > -EXACT_IN_DOUBLE) & (values < EXACT_IN_DOUBLE)))
    facts = zip(cells, values.reshape(-1, len(cells)).T, odd, by_column(zeros), strict=True)
    return {at: Column(table, at, own, not is_odd, zero) for at, own, is_odd, zero in facts}


def is_vector(table: Table, column: int) -> bool:
    element, bracket, _ = table.types[column].rpartition("[")
    return bool(bracket) and is_numeric(element)


def read_vectors(table: Table, column: int) -> Array:
    """A column of lists of numbers, such as embeddings, as rows."""
    (lengths,) = table.fetch([f"coalesce(len(c{column}), 0)"])
    width = int(lengths.max(initial=0))
    if (lengths < width).any():
        row = int(np.argmin(lengths))
        raise ValueError(
            f"{table.place(row)}: column {table.label(column)!r} holds {lengths[row]} numbers, "
            f"but others hold {width}"
        )
    (flat,) = table.fetch([f"unnest(c{column})"])
    return flat.reshape(len(lengths), width)


def refuse_totals(table: Table, data: Array) -> None:
    """Refuse a last row that sums up the others, and either says so or is no coincidence."""
    if len(data) < 3:
        return
    rest, last = data[:-1], data[-1]
    sums = np.isclose(np.einsum("ij->j", rest), last, rtol=1e-6, atol=0) & (last != 0)
    if not sums.any():
        return
    beyond_chance = sums.all() and np.count_nonzero(rest, axis=0).min() >= 10
    if beyond_chance or any(map(TOTAL.fullmatch, table.cells(len(rest), range(len(table.names))))):
        raise ValueError(f"{table.place(len(rest))} is a row of totals, not data; delete it")


def _number(cell: str, options: Namespace) -> str:
    """SQL for a cell of text as a number, which is NULL for anything else."""
    if options.thousands:
        mark = re.escape(SPACES if options.thousands == " " else options.thousands)
        grouped = rf"\s*[-+]?{GROUPED.format(mark=mark)}([{options.decimal}]\d*)?\s*"
        plain = f"regexp_replace({cell}, {literal(f'[{mark}]')}, '', 'g')"
        cell = f"if(regexp_full_match({cell}, {literal(grouped)}), {plain}, {cell})"
    if options.decimal == ",":
        cell = f"translate({cell}, ',.', '.,')"
    # DuckDB would read a label such as 2024_01 as 202401.
    return f"CASE WHEN NOT contains({cell}, '_') THEN try_cast({cell} AS DOUBLE) END"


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
    return f"give {' or '.join(remedies)}" if remedies else "mend it"
