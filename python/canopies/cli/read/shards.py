"""A folder or a pattern of files as one table."""

from __future__ import annotations

import glob
import os
import re
from argparse import Namespace
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from ..messages import listed
from .formats import read_file
from .table import Style, Table, fold_name, reading

HIVE_GAP = "__HIVE_DEFAULT_PARTITION__"


def read_table(argument: str, options: Namespace) -> Table:
    files = files_of(argument)
    if files == [argument]:
        return read_file(argument, options)
    return Shards(argument, [_read_shard(argument, file, options) for file in files])


def files_of(argument: str) -> list[str]:
    """The file itself, or the shards in a folder or of a pattern, with part 2 before part 10."""
    if os.path.isdir(argument):
        found = glob.glob(os.path.join(glob.escape(argument), "**"), recursive=True)
    elif argument == "-" or os.path.lexists(argument) or glob.escape(argument) == argument:
        return [argument]
    else:
        found = glob.glob(argument, recursive=True)
    own_parts = set(Path(argument).parts)
    # Spark and Dask leave their notes in files such as _SUCCESS, and may write empty shards.
    files = [
        file
        for file in found
        if not os.path.isdir(file) and os.path.getsize(file)
        if not any(part.startswith("_") for part in set(Path(file).parts) - own_parts)
    ]
    if not files:
        raise ValueError(f"there are no files with data in {argument}")
    return sorted(files, key=_natural_order)


def _natural_order(file: str) -> tuple[str, str]:
    """A key that sorts numbers by value, and folders alike on every system."""
    path = file.replace(os.sep, "/")
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path), path


def _read_shard(argument: str, file: str, options: Namespace) -> Table:
    """Inside the folder that was given, a folder such as year=2024 holds a column of its shards."""
    shard = read_file(file, options)
    if shard.array is not None:
        raise ValueError(f"{file} is not a table, and only tables can be shards")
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


class Shards(Table):
    """Tables with the same columns, in any order, one after the other."""

    def __init__(self, name: str, shards: list[Table]) -> None:
        first, styles = shards[0], {shard.style for shard in shards}
        style = None if None in styles else first.style
        if style and len(styles) > 1:
            style = Style(header=first.has_names)
        self._shards = [(shard, _order(shard, first)) for shard in shards]
        empty = [shard.schema.empty_table().select(order) for shard, order in self._shards]
        super().__init__(name, concatenate(name, empty), style)
        *self._starts, self.n_rows = accumulate((shard.n_rows for shard in shards), initial=0)
        remarks = dict.fromkeys(remark for shard in shards for remark in shard.remarks)
        self.remarks = [f"{len(shards):,} files", *list(remarks)[:3]]

    def select(self, columns: Sequence[int]) -> pa.Table:
        parts = [shard.select([order[at] for at in columns]) for shard, order in self._shards]
        return concatenate(self.name, parts)

    def place(self, row: int) -> str:
        at = bisect_right(self._starts, row) - 1
        shard, _ = self._shards[at]
        return shard.place(row - self._starts[at])


def concatenate(name: str, parts: list[pa.Table]) -> pa.Table:
    """Under the names and metadata of the first part, and types that hold the cells of all."""
    numbers = list(map(str, range(parts[0].num_columns)))  # Names may repeat.
    with reading(name, "one table"):
        numbered = [part.rename_columns(numbers) for part in parts]
        whole = pa.concat_tables(numbered, promote_options="permissive")
    first = parts[0].schema
    return whole.rename_columns(first.names).replace_schema_metadata(first.metadata)


def _order(shard: Table, first: Table) -> Sequence[int]:
    """Where `shard` has each of the first shard's columns."""
    if shard.names == first.names:
        return range(len(first.names))
    if sorted(map(fold_name, shard.labels)) != sorted(map(fold_name, first.labels)):
        raise ValueError(
            f"{shard.name} has the columns {listed(shard.labels)}, but {first.name} has "
            f"{listed(first.labels)}; a pattern such as 'folder/*.csv' picks some of the files"
        )
    return list(map(shard.find, first.labels))
