"""Arrow tables as CSV, TSV, Parquet and JSON Lines."""

from __future__ import annotations

import codecs
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from ..parallel import in_parallel
from ..read.table import Style
from ..spelling import TEXT, as_text, holds_any, is_number, joined, json_objects, text_bytes
from .output import Output

TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".jsonl")
SLICE_CELLS = 1 << 18
# A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first.
# One that expects another delimiter starts a new cell at a semicolon, a tab or a line break.
SIGNS = "=+@\uff1d\uff0b\uff0d\uff20-"
FORMULA = f'(^|[;\t\r\n])([ \t\r\n\u00a0\u3000"]*[{SIGNS}])'
NEGATIVE_NUMBER = r"^-\d+(\.\d+)?([eE][-+]?\d+)?$"


def write_tables(
    output: Output,
    tables: Iterable[pa.Table],
    style: Style | None = None,
    verbatim: Collection[int] = (),
) -> None:
    """Write one or more tables of one schema, each as it comes.

    `style` is that of the delimited text that the table came from, if it did. Other text is made
    safe for a spreadsheet, except in the `verbatim` columns.
    """
    tables = iter(tables)
    first = next(tables)
    schema, tables = first.schema, chain([first], tables)
    with output.open() as file:
        if output.ending == ".parquet":
            _write_parquet(file, schema, tables)
        elif output.ending == ".jsonl":
            for lines in in_parallel(_json_lines, _slices(tables)):
                file.write(lines)
                file.flush()
        else:
            guarded = [not style and at not in verbatim for at in range(len(schema))]
            _write_delimited(file, schema, tables, _style_for(output, style or Style()), guarded)


def _slices(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        step = max(1024, SLICE_CELLS // table.num_columns)
        yield from (table.slice(start, step) for start in range(0, len(table), step))


def _write_parquet(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    from pyarrow import parquet

    # Give up early on a dictionary of row numbers or distances, which would only cost time.
    with parquet.ParquetWriter(file, schema, dictionary_pagesize_limit=1 << 17) as writer:
        for table in filter(len, tables):
            writer.write_table(table)


def _json_lines(table: pa.Table) -> pa.Buffer:
    return text_bytes(json_objects(table.column_names, table.columns, "\n"))


def _style_for(output: Output, style: Style) -> Style:
    """The style that the text came in, unless the name of the output calls for another."""
    if output.ending == ".tsv" and style.delimiter != "\t":
        return style._replace(delimiter="\t", quotes=True)
    if output.ending == ".csv" and output.path and style.delimiter in "\t ":
        return style._replace(delimiter=",", quotes=True)
    return style


def _write_delimited(
    file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table], style: Style, guarded: list[bool]
) -> None:
    def spell(column: pa.ChunkedArray, is_guarded: bool) -> pa.Array:
        text = as_text(column)
        text = text.fill_null("") if text.null_count else text
        if is_number(column.type) and style.delimiter in ",;|\t ":
            return text
        return _quoted(_inert(text) if is_guarded else text, style)

    def lines(table: pa.Table) -> pa.Buffer:
        *cells, last = map(spell, table.columns, guarded)
        return text_bytes(joined(*cells, joined(last, "\n"), separator=style.delimiter))

    names = spell(pa.array(schema.names, TEXT), any(guarded)).to_pylist()
    header = [f"{style.delimiter.join(names)}\n".encode()] if style.header else []
    pieces: Iterable[bytes] = chain(header, in_parallel(lines, _slices(tables)))
    if style.encoding != "utf-8":
        pieces = codecs.iterencode((str(piece, "utf-8") for piece in pieces), style.encoding)
    file.writelines(pieces)


def _quoted(text: pa.Array, style: Style) -> pa.Array:
    """Quotes only where they are needed. PyArrow's own writer puts them around all text."""
    special = f'"\r\n{style.delimiter}'
    if not style.quotes or not holds_any(text, special.encode()):
        return text
    quoted = joined('"', pc.replace_substring(text, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(text, f"[{re.escape(special)}]"), quoted, text)


def _inert(text: pa.Array) -> pa.Array:
    """The cells as text that a spreadsheet will not run."""
    if not holds_any(text, b"=+@-\t\r\xef"):  # The last starts every full-width sign.
        return text
    guarded = pc.replace_substring_regex(text, FORMULA, r"\1'\2")
    guarded = pc.replace_substring_regex(guarded, "^([\t\r])", r"'\1")
    return pc.if_else(pc.match_substring_regex(text, NEGATIVE_NUMBER), text, guarded)
