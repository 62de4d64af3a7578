"""Delimited text. Every cell is read as text, so that no type is guessed and nothing is rounded."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from .._util.types import Array
from .layout import MOST_LINE_BYTES, Row, filled, find_layout
from .messages import counted, quoted
from .source import Source, wrong_encoding
from .table import Table
from .workspace import Workspace, file_arguments, literal

MOST_COLUMNS = 20_000


class CsvTable(Table):
    def __init__(self, source: Source, workspace: Workspace, options: Namespace) -> None:
        self.layout = layout = find_layout(source, options)
        if layout.width > MOST_COLUMNS:
            raise ValueError(
                f"{source.name} has {layout.width:,} columns; the limit is {MOST_COLUMNS:,}, "
                "but a .npy or .npz file has none"
            )
        self._path, self._rejects = source.path, workspace.new_name()
        names = layout.header or [""] * layout.width
        super().__init__(source, workspace, "", names, ["VARCHAR"] * layout.width)
        self.has_names = layout.header is not None
        if titles := [row for row in layout.above if filled(row)]:
            first = quoted(" ".join(titles[0]).strip())
            self.remarks.append(f"skipped {counted(len(titles), 'title line')}, from {first}")
        if not self.has_names:
            self.remarks.append("no header")

    @property
    def rows(self) -> str:
        columns = [f"c{at}" for at in range(self.layout.width)]
        quote = literal('"' if self.layout.dialect.quotes else "")
        # In a single column, `""` is an empty cell, where a blank line is no row.
        is_single = self.layout.width == 1
        return f"""(
            FROM read_csv(
                {file_arguments(self._path)}, compression = 'none', auto_detect = false,
                header = false, skip = {self.layout.rows_before_data},
                delim = {literal(self.layout.dialect.delimiter)}, quote = {quote}, escape = {quote},
                columns = {{{", ".join(f"{column}: 'VARCHAR'" for column in columns)}}},
                allow_quoted_nulls = {not is_single},
                max_line_size = {MOST_LINE_BYTES}, store_rejects = true,
                rejects_table = '{self._rejects}', rejects_scan = '{self._rejects}_scans')
            WHERE CASE WHEN c0 >= '!' OR c0 = '' THEN true
                ELSE regexp_matches(concat({", ".join(columns)}), '\\S') END)"""

    def fetch(self, expressions: Sequence[str], ending: str = "", among: str = "*") -> list[Array]:
        try:
            found = super().fetch(expressions, ending, among)
        except ValueError:
            if self._path != self.source.path:
                raise
            # DuckDB allows mixed line ends only in a mode that also drops surplus cells unseen.
            self._path = self._with_even_line_ends()
            found = super().fetch(expressions, ending, among)
        self._check_rejects()
        return found

    def place(self, row: int) -> str:
        records = islice(self._records(), self.layout.rows_before_data, None)
        empty_cell = [""] if self.layout.width == 1 else None
        lines = (line for line, _, cells in records if filled(cells) or cells == empty_cell)
        line = next(islice(lines, row, None))
        return f"{self.source.name}, line {line} (row {row}, counting from 0)"

    def _check_rejects(self) -> None:
        """Refuse the first line that DuckDB set aside, unless it holds nothing."""
        blank = literal(f" \t\r\n{self.layout.dialect.delimiter}")
        rejected = self.workspace.db.sql(
            f"SELECT line, error_type, csv_line FROM {self._rejects} "
            f"WHERE trim(csv_line, {blank}) <> '' ORDER BY line LIMIT 1"
        ).fetchall()
        if not rejected:
            return
        line, kind, text = rejected[0]
        if kind == "INVALID ENCODING":
            raise wrong_encoding(f"line {line} of {self.source.name}")
        if kind in ("MISSING COLUMNS", "TOO MANY COLUMNS"):
            fault = (
                f"has {'fewer' if kind == 'MISSING COLUMNS' else 'more'} cells than the "
                f"{self.layout.width} of the first row; mend it, or see --delimiter and --skip"
            )
            if self.layout.width == 1:
                fault += "; one column with decimal commas needs --delimiter ';' --decimal ,"
        elif kind == "UNQUOTED VALUE":
            fault = "has a stray quote; mend it, or give --no-quotes"
        else:
            fault = f"is longer than the limit of {MOST_LINE_BYTES:,} bytes"
        raise ValueError(f"{self.source.name}, line {line}: {quoted(text.strip())} {fault}")

    def _records(self) -> Iterator[tuple[int, str, Row]]:
        """Each row's line number, text and cells. A quoted cell may span lines."""
        taken: list[str] = []

        def lines() -> Iterator[str]:
            with self.source.path.open(encoding="utf-8-sig", newline="") as file:
                for line in file:
                    taken.append(line)
                    yield line

        number = 1
        for cells in self.layout.dialect.rows(lines()):
            yield number, "".join(taken), cells
            number += len(taken)
            taken.clear()

    def _with_even_line_ends(self) -> Path:
        path = self.workspace.new_path()
        try:
            with path.open("w", encoding="utf-8", newline="") as file:
                file.writelines(text.rstrip("\r\n") + "\n" for _, text, _ in self._records())
        except UnicodeError:
            raise wrong_encoding(self.source.name) from None
        return path
