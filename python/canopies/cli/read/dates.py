"""Dates and times of day that are written as text."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime
from itertools import takewhile

import pyarrow as pa
import pyarrow.compute as pc

from ..messages import quoted
from .numbers import Column

SAMPLE_CELLS = 100
DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    *(f"%d{mark}%m{mark}{year}" for mark in "/.-" for year in ("%Y", "%y")),
    *(f"%m{mark}%d{mark}{year}" for mark in "/-" for year in ("%Y", "%y")),
    *(f"%d{mark}{month}{mark}%Y" for mark in " -" for month in ("%b", "%B")),
    "%d-%b-%y",
    "%b %d, %Y",
    "%B %d, %Y",
]
CLOCKS = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"]
FORMATS = [*DAYS, *(f"{day} {clock}" for day in DAYS for clock in CLOCKS), *CLOCKS]
MONTH = "(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*"
DAY_LIKE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/](\d\d){1,2}|\d\d?\.\d\d?\.\d{4}|\d\d(\.\d\d){2}"
    rf"|\d\d?[ -]{MONTH}[ -](\d\d){{1,2}}|{MONTH} \d\d?, \d{{4}}"
)
# All cells must match this, since seasons such as 2011-12 and 2012-13 are categories.
MONTH_OF_YEAR = r"^(19|20)\d\d-(0[1-9]|1[0-2])$"
CLOCK_LIKE = r"([01]?\d|2[0-3]):\d\d(:\d\d)?( [AP]M)?"
DATE_LIKE = re.compile(rf"({DAY_LIKE})([ T]\d.*)?|{CLOCK_LIKE}", re.IGNORECASE)


def read_dates(column: Column, date_format: str | None) -> pa.Array | None:
    """The column as times, or None if it holds none. The order of day and month is not guessed."""
    if pa.types.is_temporal(column.cells.type):
        return column.cells
    sample = column.texts.drop_null()[:SAMPLE_CELLS].to_pylist()
    is_given = date_format and any(_parse(cell, date_format) for cell in sample)
    if not is_given:
        if pc.all(pc.match_substring_regex(column.texts, MONTH_OF_YEAR)).as_py():
            return pc.strptime(column.texts, "%Y-%m", "us")
        if 2 * sum(1 for cell in sample if DATE_LIKE.fullmatch(cell)) <= len(sample):
            return None
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.timestamp("ns", "UTC")):
            with suppress(pa.ArrowInvalid):
                return column.texts.cast(kind)
    coded = column.texts.dictionary_encode()
    cells, readings, n_read = coded.dictionary.to_pylist(), {}, 0
    for candidate in [date_format] if is_given else ["", *FORMATS]:
        times = tuple(takewhile(bool, (_parse(cell, candidate) for cell in cells)))
        n_read = max(n_read, len(times))
        if len(times) == len(cells):
            readings[times] = candidate
    if len(readings) == 1:
        return pa.array(next(iter(readings)), pa.timestamp("us")).take(coded.indices)
    if readings:
        first, second, *_ = readings
        n_read = next(at for at in range(len(cells)) if first[at] != second[at])
        fault = (
            f"which is ambiguous; give --date-format {' or '.join(map(repr, readings.values()))}"
        )
    else:
        fault = "not a date like the others; mend it, or see --date-format and --columns"
    row = pc.index(coded.indices, n_read).as_py()
    raise column.table.refusal(row, column.at, f"holds {quoted(cells[n_read])}, {fault}")


def _parse(cell: str, date_format: str | None) -> datetime | None:
    """With no format, as ISO 8601."""
    try:
        return datetime.strptime(cell, date_format) if date_format else datetime.fromisoformat(cell)
    except ValueError:
        return None
