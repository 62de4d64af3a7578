"""Delimited text. Every cell is read as text, so that no type is guessed and nothing is rounded."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import count, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..messages import counted, quoted
from .dialect import Record, line_at, line_start
from .layout import COMMENT, filled, find_layout
from .source import Source
from .table import Style, Table, check_width

# PyArrow reads a block at a time, and refuses a row that takes in a whole one.
MOST_ROW_BYTES = 8_000_000
LARGEST_BLOCK = 1 << 30
PRIVATE_USE = 0xE000


class DelimitedTable(Table):
    def __init__(self, source: Source, options: Namespace) -> None:
        self.name, self._layout = source.name, find_layout(source, options)
        dialect, width, header, above, strict_line, data_line = self._layout
        check_width(self.name, width)
        self._text = dialect.tidy(source.data, options.comment)
        self._start = line_start(self._text, data_line)
        self._comments: list[str] = []
        stray = dialect.stray_quote(self._text, line_start(self._text, strict_line))
        if stray is not None:
            fault = "has a stray quote; mend it, or give --no-quotes"
            raise self._refusal(line_at(self._text, stray), fault)
        cells = _without_blank_rows(self._read_cells())
        if self._comments and pc.any(pc.starts_with(cells[0], COMMENT)).as_py():
            raise ValueError(
                f"{self.name} has comments, such as {quoted(self._comments[0])}, and other lines "
                f"that start with {COMMENT} but could be rows; if not, give --comment '#'"
            )
        style = Style(dialect.delimiter, dialect.quotes, header is not None, source.encoding)
        super().__init__(self.name, cells.rename_columns(header or [""] * width), style)
        if above:
            first = quoted(" ".join(above[0]).strip())
            self.remarks.append(f"skipped {counted(len(above), 'title line')}, from {first}")
        if self._comments:
            self.remarks.append(f"skipped {counted(len(self._comments), 'comment')}")
        if not self.has_names:
            self.remarks.append("no header")

    def place(self, row: int) -> str:
        rows = (record for record in self._records() if len(record.cells) == self._layout.width)
        line = self._layout.data_line + next(islice(rows, row, None)).start
        return f"{self.name}, line {line + 1} (row {row}, counting from 0)"

    def _read_cells(self) -> pa.Table:
        if self._text.find(b"\0") < 0:
            return self._parse(pa.py_buffer(self._text)[self._start :])
        # PyArrow's vector search overlooks the quotes that follow a NUL, so none may reach it.
        body = str(self._text[self._start :], "utf-8")
        stand_in = next(chr(code) for code in count(PRIVATE_USE) if chr(code) not in body)
        cells = self._parse(pa.py_buffer(body.replace("\0", stand_in).encode()))
        return pa.table(
            [pc.replace_substring(c, stand_in, "\0") for c in cells], cells.column_names
        )

    def _parse(self, body: pa.Buffer) -> pa.Table:
        dialect, width = self._layout.dialect, self._layout.width
        schema = pa.schema([(str(at), pa.string()) for at in range(width)])
        if not body.size:
            return schema.empty_table()
        try:
            return csv.read_csv(
                body,
                csv.ReadOptions(column_names=schema.names, block_size=_block_size(body)),
                csv.ParseOptions(
                    delimiter=dialect.delimiter,
                    quote_char=dialect.quotes and '"',
                    newlines_in_values=self._text.find(b'"', self._start) >= 0,
                    invalid_row_handler=self._on_ragged_row,
                ),
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types=schema,
                    null_values=[""],
                    strings_can_be_null=True,
                    # In a single column, `""` is an empty cell, where a blank line is no row.
                    quoted_strings_can_be_null=width > 1,
                ),
            )
        except pa.ArrowInvalid as error:
            raise self._locate(error) from None

    def _on_ragged_row(self, row: csv.InvalidRow) -> str:
        if _is_comment(row.text, row.actual_columns):
            self._comments.append(row.text)
            return "skip"
        is_blank = (
            not row.text.replace(self._layout.dialect.delimiter, "").replace('""', "").strip()
        )
        return "skip" if is_blank else "error"

    def _locate(self, error: Exception) -> ValueError:
        """PyArrow's threads do not count lines, so look for the first row that it would refuse."""
        width = self._layout.width
        for cells, start, _ in self._records():
            line = self._layout.data_line + start
            if len(",".join(cells).encode()) + 2 * len(cells) > MOST_ROW_BYTES:
                return self._refusal(line, f"is longer than the limit of {MOST_ROW_BYTES:,} bytes")
            if len(cells) != width and not _is_comment(",".join(cells), len(cells)):
                fault = (
                    f"has {'fewer' if len(cells) < width else 'more'} cells than the {width} of "
                    "the first row; mend it, or see --delimiter and --skip"
                )
                if width == 1:
                    fault += "; one column with decimal commas needs --delimiter ';' --decimal ,"
                return self._refusal(line, fault)
        return ValueError(f"cannot read {self.name}: {error}")

    def _records(self) -> Iterator[Record]:
        records = self._layout.dialect.records(self._text[self._start :])
        return (record for record in records if filled(record.cells) or record.cells == [""])

    def _refusal(self, line: int, fault: str) -> ValueError:
        text = self._text[line_start(self._text, line) : line_start(self._text, line + 1)]
        if text.startswith(COMMENT.encode()):
            fault += f"; if it is a comment, give --comment '{COMMENT}'"
        elif self._layout.dialect.delimiter == " " and not self._layout.dialect.aligned:
            fault += "; aligned columns need --delimiter spaces"
        return ValueError(f"{self.name}, line {line + 1}: {quoted(text.decode().strip())} {fault}")


def _is_comment(text: str, n_cells: int) -> bool:
    """Whether a row of the wrong width is one. `#1 fan,2,3` is more likely a broken row."""
    start = "#" if n_cells == 1 else r"#[\s#]"
    return bool(re.fullmatch(rf"{start}[^\r\n]*", text))


def _block_size(body: pa.Buffer) -> int:
    """A size that ends no block in a CR, for PyArrow then drops a following LF even from a cell."""
    data = np.frombuffer(body, np.uint8)
    least = min(max(MOST_ROW_BYTES, len(data) // 16), LARGEST_BLOCK)
    return next(size for size in count(least) if ord("\r") not in data[size - 1 : -1 : size])


def _without_blank_rows(cells: pa.Table) -> pa.Table:
    is_blank = None
    for column in cells.itercolumns():
        blank = pc.utf8_is_space(column).fill_null(True)
        is_blank = blank if is_blank is None else pc.and_(is_blank, blank)
        if not pc.any(is_blank).as_py():
            return cells
    return cells.filter(pc.invert(is_blank))
