"""A file's bytes as a table or as an array, through the library for its format."""

from __future__ import annotations

import csv
import io
import mmap
import os
import re
import zipfile
import zlib
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from canopies import Bits

from ..._util.types import Array
from .delimited import DelimitedTable
from .json_lines import JsonTable
from .source import Source, files_of, open_source
from .table import Shards, Table, reading

ARFF_DATA = re.compile(r"^@data.*", re.IGNORECASE | re.MULTILINE)
ARRAY_ERRORS = (KeyError, EOFError, zipfile.BadZipFile, zlib.error)
HIVE_GAP = "__HIVE_DEFAULT_PARTITION__"


def read_file(argument: str, options: Namespace) -> tuple[str, Table | None, Any]:
    """FILE's name, its table and its array. Only fingerprints have both: the ids and the bits."""
    files = files_of(argument)
    if files != [argument]:
        return argument, Shards(argument, [_read_shard(argument, f, options) for f in files]), None
    source = open_source(argument, options.encoding)
    if source.format in ("npy", "npz"):
        with reading(source.name, source.format, *ARRAY_ERRORS):
            return source.name, None, _read_array(source)
    if source.format == "fps":
        with reading(source.name, source.format):
            bits, ids = Bits.read_fps(io.BytesIO(source.data))
        return source.name, Table(source.name, pa.table({"id": pa.array(ids, pa.string())})), bits
    return source.name, _read_table(source, options), None


def _read_table(source: Source, options: Namespace) -> Table:
    if source.format == "csv":
        return DelimitedTable(source, options)
    readers = {"parquet": ParquetTable, "jsonl": JsonTable, "arff": _read_arff}
    if source.format not in readers:
        raise ValueError(f"{source.name} is not a table, and only tables can be shards")
    return readers[source.format](source)


def _read_shard(argument: str, file: str, options: Namespace) -> Table:
    """Inside the folder that was given, a folder such as year=2024 holds a column of its shards."""
    shard = _read_table(open_source(file, options.encoding), options)
    folders = Path(file).parent.relative_to(argument).parts if os.path.isdir(argument) else ()
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    keys = {key: value for key, value in pairs if key not in shard.names}
    if not keys:
        return shard
    cells = shard.whole()
    for key, value in keys.items():
        cell = pa.scalar(None if value == HIVE_GAP else value, pa.string())
        cells = cells.append_column(key, pa.repeat(cell, shard.n_rows).dictionary_encode())
    extended = Table(shard.name, cells, shard.style)
    extended.remarks = shard.remarks
    return extended


class ParquetTable(Table):
    """Reads only the columns that are asked for."""

    def __init__(self, source: Source) -> None:
        from pyarrow import parquet

        with reading(source.name, "parquet"):
            # In nanoseconds, Spark's times would wrap around after the year 2262.
            self._file = parquet.ParquetFile(
                pa.BufferReader(source.data), coerce_int96_timestamp_unit="us"
            )
            super().__init__(source.name, pa.Table.from_batches([], self._file.schema_arrow))
        self.n_rows = self._file.metadata.num_rows

    def select(self, columns: Sequence[int]) -> pa.Table:
        names = [self.names[at] for at in columns]
        with reading(self.name, "parquet"):
            if len(set(self.names)) < len(self.names):
                return self._file.read().select(columns)
            return self._file.read(names).select(names)


def _read_arff(source: Source) -> Table:
    from scipy.io.arff import loadarff

    kind = "ARFF with dense rows, no string attributes and categories in ASCII"
    with reading(source.name, kind, StopIteration, csv.Error):
        parts = ARFF_DATA.split(re.sub(r"\r\n?", "\n", str(source.data, "utf-8")))
        if len(parts) != 2:
            raise ValueError("it must have one line that starts with @data")
        header = f"{parts[0]}@data\n"
        names = loadarff(io.StringIO(header))[1].names()
        records, _ = loadarff(io.StringIO(header + _uniform_arff_rows(parts[1], len(names))))
        return Table(source.name, pa.table({name: _arff_column(records[name]) for name in names}))


def _uniform_arff_rows(body: str, width: int) -> str:
    """SciPy would take the quoting of all rows from the first, and drop any surplus cells."""
    lines = [line.strip() for line in body.split("\n") if line.strip()[:1] not in ("", "%")]
    quote = "'" if any("'" in line for line in lines) else '"'
    rows = list(csv.reader(lines, quotechar=quote, escapechar="\\", skipinitialspace=True))
    for number, row in enumerate(rows):
        if len(row) != width:
            raise ValueError(f"row {number} (counting from 0) has {len(row)} cells, not {width}")
    uniform = io.StringIO()
    csv.writer(uniform, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
    return uniform.getvalue()


def _arff_column(cells: Array) -> pa.Array:
    if cells.dtype.kind == "S":
        return pa.array(cells.astype(str), mask=cells == b"?").dictionary_encode()
    return pa.array(cells.astype("M8[s]") if cells.dtype.kind == "M" else cells, from_pandas=True)


def _read_array(source: Source) -> Any:
    if source.format == "npz":
        from scipy.sparse import load_npz

        if "format.npy" not in zipfile.ZipFile(io.BytesIO(source.data)).namelist():
            raise ValueError(
                "it is a zip archive, but not of one table or from scipy.sparse.save_npz; "
                "save a spreadsheet as CSV, and a dense array as .npy"
            )
        array = load_npz(io.BytesIO(source.data))
    elif isinstance(source.data, mmap.mmap):
        array = np.load(source.name, mmap_mode="r")
    else:
        array = np.load(io.BytesIO(source.data))
    if not array.ndim:
        raise ValueError("it holds a single value, not rows")
    return array.reshape(-1, 1) if array.ndim == 1 and array.dtype.kind in "biuf" else array
