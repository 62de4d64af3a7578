"""Files with named columns, as DuckDB reads them."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import Any

import duckdb
import numpy as np

from .._util.types import Array
from .messages import listed, quoted
from .source import Source
from .workspace import Workspace, file_arguments, literal

NUMERIC_TYPES = ("INT", "INTEGER", "FLOAT", "DOUBLE")


class Table:
    """In SQL the columns are c0, c1 and so on, whatever the file calls them."""

    def __init__(
        self, source: Source, workspace: Workspace, scan: str, names: list[str], types: list[str]
    ) -> None:
        self.source, self.workspace, self.names, self.types = source, workspace, names, types
        self._scan = scan
        self.has_names = True
        #: What the summary says about how the file was read.
        self.remarks: list[str] = []

    @property
    def rows(self) -> str:
        """The data rows, in order, to follow FROM."""
        return f"{self._scan} AS file({', '.join(f'c{at}' for at in range(len(self.names)))})"

    def fetch(self, expressions: Sequence[str], ending: str = "", among: str = "*") -> list[Array]:
        """An array for each expression on the columns `among`, masked where it is NULL."""
        selected = ", ".join(f"{sql} AS e{at}" for at, sql in enumerate(expressions))
        try:
            query = self.workspace.db.sql(
                f"SELECT {selected} FROM (SELECT {among} FROM {self.rows}) {ending}"
            )
            return [np.asanyarray(column) for column in query.fetchnumpy().values()]
        except duckdb.Error as error:
            raise unreadable(self.source, error) from error

    def cells(self, row: int, columns: Sequence[int]) -> list[str]:
        found = self.fetch([self.text(column) for column in columns], f"LIMIT 1 OFFSET {row}")
        return [cell[0] for cell in found]

    def place(self, row: int) -> str:
        return f"{self.source.name}, row {row} (counting from 0)"

    def label(self, column: int) -> str:
        return self.names[column].strip() or f"column{column + 1}"

    def is_numeric(self, column: int) -> bool:
        return is_numeric(self.types[column])

    def is_flag(self, column: int) -> bool:
        return self.types[column] == "BOOLEAN"

    def text(self, column: int) -> str:
        """SQL for a column's cells as text, which is empty for a missing one."""
        cell = f"c{column} ->> '$'" if self.types[column] == "JSON" else f"c{column}::VARCHAR"
        return f"coalesce({cell}, '')"

    def texts(self, columns: Sequence[int]) -> list[str]:
        """Each row's cells in `columns`, with spaces between them."""
        (joined,) = self.fetch([f"concat_ws(' ', {', '.join(map(self.text, columns))})"])
        return list(joined)

    def find(self, name: str) -> int:
        """The column of that name; failing that, of that name in another case."""
        labels = [self.label(column) for column in range(len(self.names))]
        for spell in (str, fold_name):
            found = [at for at, label in enumerate(labels) if spell(label) == spell(name.strip())]
            if len(found) > 1:
                raise ValueError(f"{self.source.name} has {len(found)} columns named {name!r}")
            if found:
                return found[0]
        raise ValueError(
            f"{self.source.name} has no column {quoted(name)}; it has {listed(labels)}"
            + "".join(f" ({remark})" for remark in self.remarks)
        )

    def find_all(self, names: str) -> list[int]:
        """The columns in a list with commas, unless it is itself a name."""
        whole = fold_name(names) in map(fold_name, self.names)
        columns = [self.find(name) for name in ([names] if whole else names.split(","))]
        if len(set(columns)) < len(columns):
            raise ValueError(f"{quoted(names)} names a column twice")
        return columns


def read_parquet(source: Source, workspace: Workspace) -> Table:
    scan = f"read_parquet({file_arguments(source.path)})"
    return Table(source, workspace, scan, *_describe(source, workspace, scan))


def read_json(source: Source, workspace: Workspace) -> Table:
    guess = "sample_size = -1, field_appearance_threshold = 0, map_inference_threshold = -1"
    names, guessed = _describe(source, workspace, _json_scan(source, guess))
    keys = f"SELECT DISTINCT unnest(json_keys(json)) FROM {json_objects(source)} ORDER BY 1"
    for (key,) in workspace.db.sql(keys).fetchall():
        if key not in names:  # DuckDB has renamed it, and would read it as missing.
            raise ValueError(
                f"{source.name}: the key {quoted(key)} is empty, or is another key in another case"
            )
    # Strings that look like dates or UUIDs would come back in another spelling.
    types = ["VARCHAR" if kind.startswith(("DATE", "TIME", "UUID")) else kind for kind in guessed]
    return json_table(source, workspace, names, types)


def json_table(source: Source, workspace: Workspace, names: list[str], types: list[str]) -> Table:
    columns = ", ".join(f"{literal(n)}: {literal(t)}" for n, t in zip(names, types, strict=True))
    return Table(source, workspace, _json_scan(source, f"columns = {{{columns}}}"), names, types)


def json_objects(source: Source) -> str:
    """SQL for the text of each record, as the column `json`."""
    return f"read_json_objects({file_arguments(source.path)})"


def _json_scan(source: Source, how: str) -> str:
    return f"read_json({file_arguments(source.path)}, records = true, {how})"


def is_numeric(kind: str) -> bool:
    return kind.endswith(NUMERIC_TYPES) or (kind.startswith("DECIMAL") and kind.endswith(")"))


def unreadable(source: Source, error: Exception) -> ValueError:
    reason = str(error).partition("\n")[0].split("Error: ", 1)[-1]
    reason = reason.replace(str(source.path.absolute()), source.name)
    return ValueError(f"cannot read {source.name} as {source.format}: {reason}")


def _describe(source: Source, workspace: Workspace, scan: str) -> tuple[list[str], list[str]]:
    try:
        columns: list[Any] = workspace.db.sql(f"DESCRIBE FROM {scan}").fetchall()
    except duckdb.Error as error:
        raise unreadable(source, error) from error
    return [column[0] for column in columns], [column[1] for column in columns]


def fold_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()
