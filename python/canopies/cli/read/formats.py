"""A file's bytes as a table or as an array, through the library for its format."""

from __future__ import annotations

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

from .delimited import DelimitedTable
from .json_lines import JsonTable
from .source import Source, as_stream, files_of, open_source
from .table import Shards, Table, reading

ARFF_ATTRIBUTE = re.compile(r"""(?im)^[ \t]*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(\{.*\}|\w*).*""")
# The library has no dates, and would cut the fractions off what Weka reads as any other number.
ARFF_TYPES = {"date": "string", "integer": "real"}
HIVE_GAP = "__HIVE_DEFAULT_PARTITION__"


def read_file(argument: str, options: Namespace) -> tuple[str, Table | None, Any]:
    """FILE's name, its table and its array. Only fingerprints have both: the ids and the bits."""
    files = files_of(argument)
    if files != [argument]:
        return argument, Shards(argument, [_read_shard(argument, f, options) for f in files]), None
    source = open_source(argument, options.encoding)
    if source.format in ("npy", "npz"):
        with reading(
            source.name, source.format, KeyError, EOFError, zipfile.BadZipFile, zlib.error
        ):
            array = _read_npy(source) if source.format == "npy" else _read_npz(source)
        return source.name, None, array
    if source.format == "fps":
        with reading(source.name, source.format):
            bits, ids = Bits.read_fps(as_stream(source.data))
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
    return Partition(shard, keys) if keys else shard


class Partition(Table):
    """A shard, and the columns that the names of its folders give."""

    def __init__(self, shard: Table, keys: dict[str, str]) -> None:
        cells = shard.whole()
        for key, value in keys.items():
            cell = pa.scalar(None if value == HIVE_GAP else value, pa.string())
            cells = cells.append_column(key, pa.repeat(cell, shard.n_rows).dictionary_encode())
        super().__init__(shard.name, cells)
        self.has_names, self.style, self.remarks = shard.has_names, shard.style, shard.remarks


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
    import arff

    def plain(match: re.Match[str]) -> str:
        return f"@attribute {match[1]} {ARFF_TYPES.get(match[2].lower(), match[2] or '?')}"

    text = re.sub(r"\r\n?", "\n", str(source.data, "utf-8"))
    text = re.sub(r"(?im)^[ \t]*@relation\s.*", "@relation table", text, count=1)
    try:
        content = arff.ArffDecoder().decode(ARFF_ATTRIBUTE.sub(plain, text).split("\n"))
    except arff.ArffException as error:
        # The error's own message fails if the line has a % in it.
        fault = re.sub(r"(?<=.)([A-Z])", r" \1", type(error).__name__).lower()
        raise ValueError(f"{source.name}, line {error.line}: ARFF with a {fault}") from None
    columns = {}
    for at, (name, kind) in enumerate(content["attributes"]):
        cells = [row[at] for row in content["data"]]
        column = pa.array(cells, pa.float64() if kind in ("NUMERIC", "REAL") else pa.string())
        columns[name] = column.dictionary_encode() if isinstance(kind, list) else column
    return Table(source.name, pa.table(columns))


def _read_npy(source: Source) -> Any:
    """The array where it lies, since `numpy.load` can map only a file that has a name."""
    stream, npy = as_stream(source.data), np.lib.format
    is_first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(stream)
    if dtype.hasobject or not shape:
        raise ValueError("it holds Python objects or a single value, not rows of numbers")
    array = np.ndarray(shape, dtype, source.data, stream.tell(), order="F" if is_fortran else "C")
    return array[:, None] if array.ndim == 1 and dtype.kind in "biuf" else array


def _read_npz(source: Source) -> Any:
    from scipy.sparse import load_npz

    with zipfile.ZipFile(as_stream(source.data)) as archive:
        if "format.npy" not in archive.namelist():
            raise ValueError(
                "it is a zip archive, but not of one table or from scipy.sparse.save_npz; "
                "save a spreadsheet as CSV, and a dense array as .npy"
            )
    matrix = load_npz(as_stream(source.data))
    return matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix
