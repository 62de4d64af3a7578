"""Writing tables: CSV, TSV, Parquet and JSON Lines."""

from __future__ import annotations

import codecs
import csv
import io
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .._util.types import Array
from .csv_table import CsvTable
from .dataset import Ids
from .destination import open_bytes
from .table import Table, json_objects, json_table
from .workspace import Workspace, identifier, literal

ENDINGS = (".csv", ".tsv", ".parquet", ".jsonl")
# A spreadsheet runs a cell that starts so, unless an apostrophe comes first.
FORMULA = r"^(\s*[=+@-]|[\t\r])"
NEGATIVE_NUMBER = r"-\d+(\.\d+)?([eE][-+]?\d+)?"


class Field(NamedTuple):
    """A column to write."""

    name: str
    sql: str
    #: Whether it holds text that did not come from a CSV file.
    is_foreign: bool = False


class Style(NamedTuple):
    """How to write delimited text."""

    delimiter: str = ","
    quotes: bool = True
    header: bool = True
    encoding: str = "utf-8"
    foreign_names: bool = False


def write_batches(
    path: Path | None,
    workspace: Workspace,
    columns: dict[str, Ids | None],
    batches: Iterable[Sequence[Array]],
) -> None:
    """Write batches of `columns`. Those with ids hold row numbers, and are written as the ids."""
    fields, joins = [], ""
    for at, (name, ids) in enumerate(columns.items()):
        if ids is None:
            fields.append(Field(name, f"b{at}"))
        else:
            fields.append(Field(name, f"ids{at}.id", _is_foreign(ids.table, ids.column)))
            joins += f" JOIN {ids.stored} AS ids{at} ON ids{at}.rowid = b{at}"

    def sources() -> Iterator[str]:
        for batch in batches:
            workspace.db.register("batch", {f"b{at}": array for at, array in enumerate(batch)})
            counted = f"batch POSITIONAL JOIN range({len(batch[0])}) AS counter(place)"
            yield f"{counted} {joins} ORDER BY place" if joins else "batch"

    _write(path, workspace, fields, sources(), Style())


def write_back(path: Path | None, table: Table, name: str, values: Array) -> None:
    """Write `table` as it came, with `values` as a last column."""
    table.workspace.db.register("added", {"value": values})
    cell = "c{}"
    if table.source.format == "jsonl" and _ending(path) == ".jsonl":
        return _extend_objects(path, table, name)
    if table.source.format == "jsonl" and _ending(path) != ".parquet":
        # One type for a whole column would turn the 1 beside a 1.5 into 1.0.
        table = json_table(table.source, table.workspace, table.names, ["JSON"] * len(table.names))
        cell = "c{} ->> '$'"
    fields = [
        Field(own_name, cell.format(at), _is_foreign(table, at))
        for at, own_name in enumerate(table.names)
    ]
    style = Style(foreign_names=True)
    if isinstance(table, CsvTable):
        delimiter, quotes, _ = table.layout.dialect
        if delimiter == "\t" and _ending(path) == ".csv" and path is not None:
            delimiter, quotes = ",", True
        style = Style(delimiter, quotes, table.has_names, table.source.encoding)
    source = f"{table.rows} POSITIONAL JOIN added"
    _write(path, table.workspace, [*fields, Field(name, "value")], [source], style)


def _extend_objects(path: Path | None, table: Table, name: str) -> None:
    """Add a key to the text of each JSON object, so that nothing else in it changes."""
    objects = json_objects(table.source)
    found = table.workspace.db.sql(f"SELECT json, value FROM {objects} POSITIONAL JOIN added")
    with open_bytes(path) as file:
        for text, value in found.fetchall():
            start = "".join(re.split(r"[\r\n]\s*", text)).strip().removesuffix("}").rstrip()
            start = "{" if start in ("{", "null") else f"{start}, "
            file.write(f'{start}"{name}": {value}}}\n'.encode())


def _is_foreign(table: Table, column: int) -> bool:
    return not isinstance(table, CsvTable) and not table.is_numeric(column)


def _ending(path: Path | None) -> str:
    return ".csv" if path is None else path.suffix.lower()


def _write(
    path: Path | None,
    workspace: Workspace,
    fields: list[Field],
    sources: Iterable[str],
    style: Style,
) -> None:
    """Write `fields` from each of one or more `sources`, which are SQL to follow FROM."""
    ending, db, piece = _ending(path), workspace.db, workspace.new_path()
    if ending == ".tsv" and style.delimiter != "\t":
        style = style._replace(delimiter="\t", quotes=True)
    selected = ", ".join(
        f"{field.sql} AS {identifier(field.name or f'column{at + 1}')}"
        for at, field in enumerate(fields)
    )
    with open_bytes(path) as file:

        def copy(query: str, how: str, encoder: codecs.IncrementalEncoder | None = None) -> None:
            db.execute(f"COPY ({query}) TO {literal(str(piece))} ({how})")
            if encoder is None:
                with piece.open("rb") as written:
                    shutil.copyfileobj(written, file)
            else:
                with piece.open(encoding="utf-8", newline="") as text:
                    file.writelines(map(encoder.encode, text))

        if ending == ".parquet":
            whole = workspace.new_name()
            for number, source in enumerate(sources):
                keep = f"INSERT INTO {whole}" if number else f"CREATE TABLE {whole} AS"
                db.execute(f"{keep} SELECT {selected} FROM {source}")
            copy(f"FROM {whole}", "FORMAT parquet")
        elif ending == ".jsonl":
            for source in sources:
                copy(f"SELECT {selected} FROM {source}", "FORMAT json")
        else:
            encoder = codecs.getincrementalencoder(style.encoding)()
            file.write(encoder.encode(_header(fields, style)))
            cells = ", ".join(_inert(f.sql) if f.is_foreign else f.sql for f in fields)
            quote = literal('"' if style.quotes else "")
            how = f"FORMAT csv, HEADER false, DELIMITER {literal(style.delimiter)}, QUOTE {quote}"
            is_utf8 = style.encoding.startswith("utf-8")
            for source in sources:
                copy(f"SELECT {cells} FROM {source}", how, None if is_utf8 else encoder)


def _header(fields: list[Field], style: Style) -> str:
    names = [field.name for field in fields]
    if style.foreign_names:
        names = [re.sub(FORMULA, r"'\1", name) for name in names]
    if not style.quotes:
        return (style.delimiter.join(names) + "\n") * style.header
    line = io.StringIO()
    csv.writer(line, delimiter=style.delimiter).writerow(names)
    return (line.getvalue().removesuffix("\r\n") + "\n") * style.header


def _inert(sql: str) -> str:
    """SQL for a cell as text that a spreadsheet will not run."""
    text = f"({sql})::VARCHAR"
    guarded = f"regexp_replace({text}, {literal(FORMULA)}, '''\\1')"
    return f"if(regexp_full_match({text}, {literal(NEGATIVE_NUMBER)}), {text}, {guarded})"
