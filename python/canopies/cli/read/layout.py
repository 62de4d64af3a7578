"""Where the table lies in a delimited file, judged from its first lines.

Libraries guess this too, but may take any number of rows for a title, and drop them unseen.
"""

from __future__ import annotations

import re
from argparse import Namespace
from collections import Counter
from itertools import islice, takewhile
from typing import NamedTuple

from ..messages import quoted
from .dialect import Dialect, Record, Row, line_start
from .source import Source
from .table import GAPS, fold_name

HEAD_BYTES = 1 << 18
HEAD_ROWS = 500
HEAD_COLUMNS = 2000
MOST_TITLES = 10
# Commas come last, since they also turn up inside the cells of the other kinds of file.
DELIMITERS = "\t;|,"
COMMENT = "#"
NUMBER = re.compile(r"\s*[-+]?[.,]?\d(?:[\d.,]|\s\d{3}\b)*([eE][-+]?\d+)?\s*")
BARE_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+\.?([eE][-+]?\d+)?")
GROUPED_BY_SPACES = re.compile(r"[-+]?\d{1,3}( \d{3})*([.,]\d+)?")
YEARS = range(1800, 2200)


class Layout(NamedTuple):
    dialect: Dialect
    width: int
    header: Row | None
    #: The titles and comments above the table.
    above: list[Row]
    #: The first line whose quotes must be sound, and the first line of data, counting from 0.
    strict_line: int
    data_line: int


def find_layout(source: Source, options: Namespace) -> Layout:
    skip, names = options.skip or 0, options.text or options.columns
    start = line_start(source.data, skip)
    # Wide rows are long, and it takes a few to tell a title from a table.
    head = source.data[start : line_start(source.data, 5, start + HEAD_BYTES)]
    dialect = _find_dialect(head, options)
    records = _first_records(head, dialect, options)
    if not records:
        raise ValueError(f"{source.name} is empty" + (f" after --skip {skip}" if skip else ""))
    rows = [record.cells for record in records]
    if options.header is None and _count_marked(rows, ("# ", "##")) == HEAD_ROWS:
        raise ValueError(f"{source.name} starts with {HEAD_ROWS} comments; give --comment '#'")
    top = comments = _count_comments(rows, names)
    named = options.header
    if options.skip is None and named is not False:
        top += _count_titles(rows[top:])
        if (found := _find_names(rows, names, top, comments)) is not None:
            top, named = found, True
    if named is None:
        named = _is_header(source.name, rows[top], rows[top + 1 :])
    first, above = records[top], rows[:top]
    header = first.cells if named else None
    if comments and not named and options.header is None:
        header = _names_in_comment(above[-1], dialect, len(first.cells))
        above = above[:-1] if header else above
    # A title may have any quotes in it, unless they make it take in the lines below.
    strict = next((title for title in records[:top] if title.end > title.start + 1), first)
    data_line = skip + (first.end if named else first.start)
    return Layout(dialect, len(first.cells), header, above, skip + strict.start, data_line)


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def _first_records(head: bytes, dialect: Dialect, options: Namespace) -> list[Record]:
    records = dialect.records(dialect.tidy(head, options.comment))
    return list(islice((record for record in records if filled(record.cells)), HEAD_ROWS))


def _find_dialect(head: bytes, options: Namespace) -> Dialect:
    quotes = not options.no_quotes
    aligned = Dialect(" ", quotes, aligned=True)
    if options.delimiter:
        return aligned if options.delimiter == "spaces" else Dialect(options.delimiter, quotes)

    def rows(dialect: Dialect) -> list[Row]:
        found = [record.cells for record in _first_records(head, dialect, options)]
        return [row for row in found if not row[0].startswith(COMMENT)] or found

    dialects = [Dialect(delimiter, quotes) for delimiter in DELIMITERS]
    scores = {dialect: _regularity(rows(dialect)) for dialect in dialects}
    best = dialects[-1]
    if most := max(scores.values()):
        # Quoted cells may all hold another delimiter, which then splits the rows as evenly.
        tied = [dialect for dialect in dialects if scores[dialect] == most]
        best = max(tied, key=lambda dialect: dialect.count_quoted(head))
    if best.delimiter != "," or options.text or options.thousands or b" " not in head:
        return best
    words = rows(aligned)
    if not _is_spaced_numbers(words) or _regularity(words) <= most / 2:
        return best
    return aligned if aligned.tidy(head) != head else Dialect(" ", quotes)


def _is_spaced_numbers(rows: list[Row]) -> bool:
    """Spaces are in all text, and in 1 234 567, so only other numbers vouch for them."""
    body = [row[:HEAD_COLUMNS] for row in rows[1:] or rows]
    numbers = sum(1 for row in body for cell in row if BARE_NUMBER.fullmatch(cell))
    is_grouped = all(GROUPED_BY_SPACES.fullmatch(" ".join(row)) for row in body)
    return 2 * numbers > sum(map(len, body)) and not is_grouped


def _count_marked(rows: list[Row], marks: str | tuple[str, ...]) -> int:
    return len(list(takewhile(lambda row: row[0].startswith(marks), rows)))


def _count_comments(rows: list[Row], names: str | None) -> int:
    """The first rows that start with #, but for any that could belong to the table."""
    count = _count_marked(rows, COMMENT)
    if count in (0, len(rows)):  # Every row may start so, as colors and hashtags do.
        return 0
    numeric = _numeric_columns(rows[count], rows[count + 1 :])
    has_header = numeric and not any(map(NUMBER.fullmatch, rows[count]))
    if has_header or _find_names(rows, names, count, count) is not None:
        return count
    width, _ = _usual_width(rows[count:])

    def could_belong(row: Row) -> bool:
        # Above numbers, that takes a cell such as #N/A with other numbers beside it.
        has_numbers = row[0][1:2].strip() and any(map(NUMBER.fullmatch, row))
        return len(row) == width and bool(0 not in numeric or has_numbers)

    return count - len(list(takewhile(could_belong, reversed(rows[:count]))))


def _names_in_comment(row: Row, dialect: Dialect, width: int) -> Row | None:
    """The header that `numpy.savetxt` writes, whose delimiter need not be that of the rows."""
    if dialect.delimiter == " " or len(row) != width:
        row = re.split(r"[,;\s]+", " ".join(row).lstrip(f"{COMMENT} "))
    is_data = all(NUMBER.fullmatch(cell.removeprefix(COMMENT)) for cell in row)
    return row if len(row) == width and not is_data else None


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


def _find_names(rows: list[Row], names: str | None, guess: int, first: int) -> int | None:
    """The row that has the columns asked for. Only this tells a title in a narrow table of text."""
    if not names or NUMBER.fullmatch(names):
        return None
    wanted = set(map(fold_name, names.split(",")))
    places = (guess, *range(first, min(len(rows), first + MOST_TITLES)))
    return next((at for at in places if wanted <= set(map(fold_name, rows[at]))), None)


def _numeric_columns(first: Row, body: list[Row]) -> list[int]:
    """The columns that hold mostly numbers below `first`; or in it, if nothing is below."""
    body = [row for row in body[:20] if len(row) == len(first)] or [first]
    return [
        at
        for at, below in enumerate(map(list, islice(zip(*body, strict=True), HEAD_COLUMNS)))
        if 2 * sum(1 for cell in below if NUMBER.fullmatch(cell)) >= filled(below) > 0
    ]


def _is_header(name: str, first: Row, body: list[Row]) -> bool:
    if not any(map(NUMBER.fullmatch, first)):
        return True
    over_numbers = [first[at] for at in _numeric_columns(first, body)]
    numbers = sum(1 for cell in over_numbers if NUMBER.fullmatch(cell))
    if not numbers:
        return True
    is_mixed = numbers < sum(1 for cell in over_numbers if cell.strip().lower() not in GAPS)
    counts_up = _counts_up(first)
    if counts_up:
        # Such a row is likely data only above more of its kind: whole numbers, or years.
        kind = r"[-+]?\d+" if "0" in first else r"\d{4}"
        below = [cell for row in body[:20] or [first] for cell in row if NUMBER.fullmatch(cell)]
        is_alike = all(re.fullmatch(kind, cell.strip()) for cell in below)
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
