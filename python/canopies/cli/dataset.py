"""A file's rows, in the form that the library takes."""

from __future__ import annotations

import zipfile
import zlib
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .csv_table import CsvTable
from .features import read_features
from .messages import counted, listed, quoted
from .source import Source, open_source
from .table import Table, read_json, read_parquet
from .workspace import Workspace


@dataclass
class Ids:
    """The values of --id, as the column `id` of the DuckDB table `stored`, in row order."""

    table: Table
    column: int
    stored: str


@dataclass
class Dataset:
    #: Numbers, or under --text and levenshtein a list of strings.
    data: Any
    #: A line on what was read.
    summary: str
    table: Table | None = None
    ids: Ids | None = None
    #: The names of the columns that were chosen, if they have names.
    chosen: Sequence[str] = ()


def load(
    file: str, options: Namespace, workspace: Workspace, chosen: Sequence[str] = ()
) -> Dataset:
    """Read `file`. Unless the options name columns, it uses those `chosen` in another file."""
    source = open_source(file, options.encoding, workspace)
    if source.format in ("npy", "npz"):
        return _load_array(source, options)
    if source.format == "csv":
        table: Table = CsvTable(source, workspace, options)
    else:
        table = (read_parquet if source.format == "parquet" else read_json)(source, workspace)
    reserved = [table.find(name) for name in (options.id, options.labels) if name is not None]
    named = options.columns if options.text is None else options.text
    used = [] if named is None else table.find_all(named)
    data: Any
    left_out: dict[int, str] = {}
    if options.text is not None or options.metric == "levenshtein":
        data = table.texts(used)
    else:
        if not used and table.has_names and options.metric != "haversine_km":
            used = list(map(table.find, chosen))
        data, used, left_out = read_features(table, used, reserved, options)
    labels = list(map(table.label, used))
    facts = [counted(len(data), "row"), f"used {listed(labels)}"]
    if unused := sorted(set(range(len(table.names))).difference(used, reserved)):
        reasons = [
            table.label(at) + (f" ({left_out[at]})" if at in left_out else "") for at in unused
        ]
        facts.append(f"left out {listed(reasons)}")
    ids = None if options.id is None else _read_ids(table, reserved[0])
    summary = f"{source.name}: {'; '.join(facts + table.remarks)}"
    return Dataset(data, summary, table, ids, labels if table.has_names and len(data) else ())


def _load_array(source: Source, options: Namespace) -> Dataset:
    for option in ("columns", "text", "id", "labels"):
        if getattr(options, option) is not None:
            raise ValueError(f"--{option} needs a table, but {source.name} is an array")
    try:
        if source.format == "npy":
            data = np.load(source.path, mmap_mode="r", allow_pickle=False)
        else:
            data = _load_sparse(source)
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"cannot read {source.name}: {error}") from None
    if not data.shape:
        raise ValueError(f"{source.name} holds a single value, not rows")
    return Dataset(data, f"{source.name}: {' by '.join(f'{n:,}' for n in data.shape)} {data.dtype}")


def _load_sparse(source: Source) -> Any:
    from scipy.sparse import load_npz

    with zipfile.ZipFile(source.path) as archive:
        if "format.npy" not in archive.namelist():
            raise ValueError(
                "it is a zip archive, but not one from scipy.sparse.save_npz; "
                "save a spreadsheet as CSV, and a dense array as .npy"
            )
    return load_npz(source.path)


def _read_ids(table: Table, column: int) -> Ids:
    db, stored = table.workspace.db, table.workspace.new_name()
    cell = f"c{column}" if table.is_numeric(column) else table.text(column)
    db.execute(f"CREATE TABLE {stored} AS SELECT {cell} AS id FROM {table.rows}")
    where = f"--id column {table.label(column)!r}"
    blank = f"SELECT rowid FROM {stored} WHERE id IS NULL OR id::VARCHAR = '' LIMIT 1"
    for (row,) in db.sql(blank).fetchall():
        raise ValueError(f"{table.place(row)}: the {where} is empty")
    # Sorting hashes is several times quicker than grouping the ids, which then is rarely needed.
    hashes = np.sort(db.sql(f"SELECT hash(id) AS h FROM {stored}").fetchnumpy()["h"])
    if (hashes[1:] == hashes[:-1]).any():
        repeat = f"SELECT max(rowid), min(rowid), id::VARCHAR FROM {stored} GROUP BY id"
        for row, first, text in db.sql(
            f"{repeat} HAVING count(*) > 1 ORDER BY 1 LIMIT 1"
        ).fetchall():
            raise ValueError(
                f"{table.place(row)}: the {where} repeats row {first}'s {quoted(text)}"
            )
    return Ids(table, column, stored)
