"""Where the table lies in a delimited file, judged from its first lines.

DuckDB can guess this too, but it may take any number of rows for a title, and drop them unseen.
"""

from __future__ import annotations

import csv
import io
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from .messages import quoted
from .source import Source, wrong_encoding
from .table import fold_name

MOST_LINE_BYTES = 2_000_000
HEAD_CHARACTERS = 1 << 18
HEAD_ROWS = 500
MOST_TITLES = 10
# Commas come last, since they also turn up inside the cells of the other kinds of file.
DELIMITERS = "\t;|,"
NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")
YEARS = range(1800, 2200)

Row = list[str]


class Dialect(NamedTuple):
    delimiter: str
    quotes: bool
    #: Whether a space may come between a delimiter and a quote.
    spaced: bool

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
        )


class Layout(NamedTuple):
    dialect: Dialect
    width: int
    #: The rows above the header, blank ones too.
    above: list[Row]
    header: Row | None

    @property
    def rows_before_data(self) -> int:
        return len(self.above) + (self.header is not None)


def find_layout(source: Source, options: Namespace) -> Layout:
    head, skip = _head(source), options.skip or 0

    def read(delimiter: str) -> tuple[Dialect, list[Row]]:
        spaced = delimiter != " " and f'{delimiter} "' in head
        dialect = Dialect(delimiter, not options.no_quotes, spaced)
        return dialect, list(islice(dialect.rows(io.StringIO(head, newline="")), skip + HEAD_ROWS))

    csv.field_size_limit(2**31 - 1)
    readings = [read(delimiter) for delimiter in options.delimiter or DELIMITERS]
    dialect, rows = max(readings, key=lambda reading: _regularity(reading[1][skip:]))
    if not _regularity(rows[skip:]):
        dialect, rows = readings[-1]
    places = [at for at in range(skip, len(rows)) if filled(rows[at])]
    if not places:
        raise ValueError(f"{source.name} is empty" + (f" after --skip {skip}" if skip else ""))
    table = [rows[at] for at in places]
    titles, named = 0, options.header
    if options.skip is None and named is not False:
        titles = _count_titles(table)
        if (found := _find_names(table, options.text or options.columns, titles)) is not None:
            titles, named = found, True
    first, body = table[titles], table[titles + 1 :]
    if named is None:
        named = _is_header(source.name, first, body)
    return Layout(dialect, len(first), rows[: places[titles]], first if named else None)


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _head(source: Source) -> str:
    try:
        with source.path.open(encoding="utf-8-sig", newline="") as file:
            # Wide rows are long, and it takes a few to tell a title from a table.
            head = "".join([*islice(file, 10), *file.readlines(HEAD_CHARACTERS)])
    except UnicodeError:
        raise wrong_encoding(source.name) from None
    if "\0" in head[:4]:  # UTF-16 without its mark is valid UTF-8.
        raise wrong_encoding(source.name)
    return head


def _usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    return width, widths[width] / max(widths.total(), 1)


def _regularity(rows: list[Row]) -> float:
    width, share = _usual_width(rows)
    return share if width > 1 else 0


def _count_titles(rows: list[Row]) -> int:
    """The rows that are much shorter than the table, if a header follows them."""
    width, _ = _usual_width(rows)
    used = max(map(filled, rows))
    for count, row in enumerate(rows):
        # A spreadsheet pads titles with empty cells. Headers lack a name only at the front.
        padded = filled(row) <= (used + 1) // 2 < used and not row[-1].strip()
        if len(row) == width and not padded:
            names = not any(map(NUMBER.fullmatch, row)) or _counts_up(row)
            # A title fills at most a label and a value; a fuller row is the header.
            is_title = all(filled(above) <= max(2, used // 2) for above in rows[:count])
            return count if names and is_title else 0
    return 0


def _find_names(rows: list[Row], names: str | None, guess: int) -> int | None:
    """The row that has the columns asked for. Only this tells a title in a narrow table of text."""
    if not names or NUMBER.fullmatch(names):
        return None
    wanted = set(map(fold_name, names.split(",")))
    places = (guess, *range(min(len(rows), MOST_TITLES)))
    return next((at for at in places if wanted <= set(map(fold_name, rows[at]))), None)


def _is_header(name: str, first: Row, body: list[Row]) -> bool:
    body = [row for row in body[:20] if len(row) == len(first)] or [first]
    over_numbers = [
        cell
        for cell, *below in zip(first, *body, strict=True)
        if 2 * sum(1 for value in below if NUMBER.fullmatch(value)) >= filled(below) > 0
    ]
    numbers = sum(1 for cell in over_numbers if NUMBER.fullmatch(cell))
    if not numbers:
        return True
    is_mixed, counts_up = numbers < filled(over_numbers), _counts_up(first)
    if counts_up:
        # Such a row is likely data only above more of its kind: whole numbers, or years.
        kind = r"[-+]?\d+" if "0" in first else r"\d{4}"
        below = (cell.strip() for row in body for cell in row if NUMBER.fullmatch(cell))
        is_alike = all(re.fullmatch(kind, cell) for cell in below)
        has_words = not all(map(NUMBER.fullmatch, first))
        if is_mixed or not first[0] or ((has_words or len(first) > 3) and not is_alike):
            return True
        if is_alike and len(first) == 2:
            return False
    if is_mixed or counts_up:
        raise ValueError(
            f"the first row of {name}, {quoted(','.join(first))}, could be names or data; "
            "say which with --header or --no-header"
        )
    return False


def _counts_up(row: Row) -> bool:
    """Whether its numbers are 0, 1, 2... or successive years, as the names of columns often are."""
    numbers = [cell.strip() for cell in row if NUMBER.fullmatch(cell)]
    starts = [0, *(year for year in YEARS if numbers[:1] == [str(year)])]
    return len(numbers) > 1 and numbers == [str(starts[-1] + at) for at in range(len(numbers))]
