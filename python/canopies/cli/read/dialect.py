"""How a delimited file marks its cells."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .source import Bytes

QUOTED = rb'"(?:[^"]++|"")*+"'

Row = list[str]


class Record(NamedTuple):
    """A row, and the lines that it stands on: from `start`, up to `end`, counting from 0."""

    cells: Row
    start: int
    end: int


class Dialect(NamedTuple):
    delimiter: str
    quotes: bool
    #: Whether any run of spaces and tabs is one delimiter.
    aligned: bool = False

    def records(self, text: Bytes) -> Iterator[Record]:
        """The rows of tidy text, slowly: for judging a layout and for line numbers in errors."""
        csv.field_size_limit(2**31 - 1)
        lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE
        reader, start = csv.reader(lines, delimiter=self.delimiter, quoting=quoting), 0
        for cells in reader:
            yield Record(cells, start, reader.line_num)
            start = reader.line_num

    def tidy(self, text: Bytes, comment: str | None = None) -> Bytes:
        """The text without comments, alignment, or spaces around quoted cells. No line moves."""
        rules = []
        if comment:
            rules.append(rb"(?<![^\r\n])%b[^\r\n]*" % re.escape(comment.encode()))
        if self.aligned:
            rules += [rb"(?<![^\r\n])[ \t]+", rb"[ \t]++(?![^\r\n])", rb"(?P<gap>[ \t]+)"]
        if not rules and not self._has_padded_quotes(text):
            return text
        if self.quotes:
            rules.append(self._quoted_cell())

        def kept(match: re.Match[bytes]) -> bytes:
            return b" " if match.lastgroup == "gap" else match.groupdict().get("cell") or b""

        return re.sub(b"|".join(rules), kept, text)

    def count_quoted(self, text: Bytes) -> int:
        """The cells that are in quotes from end to end."""
        return len(re.findall(self._quoted_cell(), text)) if self.quotes and b'"' in text else 0

    def stray_quote(self, text: Bytes, start: int) -> int | None:
        """The position of a quote that opens a cell, and has no partner at that cell's end.

        PyArrow would read on from it to any later quote, and take the rows between for one cell.
        """
        if not self.quotes or text.find(b'"', start) < 0:
            return None
        edges = self._edges()
        sound = rb'(?:[^"]++|(?<![^%b])%b(?![^%b])|(?<=[^%b])")*+' % (edges, QUOTED, edges, edges)
        match = re.compile(sound).match(text, start)
        return match.end() if match and match.end() < len(text) else None

    def _quoted_cell(self) -> bytes:
        edges, padding = self._edges(), b"" if self.delimiter == " " else b" *+"
        return rb"(?<![^%b])%b(?P<cell>%b)%b(?![^%b])" % (edges, padding, QUOTED, padding, edges)

    def _edges(self) -> bytes:
        """What may stand beside a cell, as the inside of a character class."""
        return re.escape(self.delimiter.encode()) + (rb"\t\r\n" if self.aligned else rb"\r\n")

    def _has_padded_quotes(self, text: Bytes) -> bool:
        if not self.quotes or self.delimiter == " " or text.find(b'"') < 0:
            return False
        edges = self._edges()
        return bool(re.search(rb'"(?:(?<=[ %b] ")| ++(?![^%b]))' % (edges, edges), text))


def line_start(text: Bytes, line: int, start: int = 0) -> int:
    """The position of a line, counting from 0 at `start`, or the end of a shorter text."""
    lines = re.compile(rb"(?:[^\r\n]*+(?:\r\n?|\n|\Z)){,%d}+" % min(line, len(text)))
    match = lines.match(text, start)
    return match.end() if match else 0


def line_at(text: Bytes, position: int) -> int:
    before = text[:position]
    return before.count(b"\n") + before.count(b"\r") - before.count(b"\r\n")
