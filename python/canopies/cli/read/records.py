"""A file's columns as text, for `dedupe` and `match`."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa

from ..spelling import as_text
from .reserved import read_ids
from .shards import read_table
from .table import Cells, Table, fold_name

#: The last columns of a table that `dedupe` has written, which are no part of its records.
EARLIER_OUTPUT = re.compile(r"(\n(score(_\d+)?\nrepresentative(_\d+)?\n)?cluster(_\d+)?)+$")


@dataclass
class Records:
    table: Table
    #: The columns to compare, by the names that the library is to know them by.
    columns: dict[str, int]
    #: The values of --id.
    ids: Cells | None

    def texts(self) -> pa.Table:
        return pa.table({name: as_text(self.table.column(at)) for name, at in self.columns.items()})

    def name_of(self, at: int) -> str:
        """The name of a column, which is compared from now on if it was not."""
        names = {column: name for name, column in self.columns.items()}
        if at not in names:
            name = self.table.labels[at]
            names[at] = f"{name} (#{at + 1})" if name in self.columns else name
            self.columns[names[at]] = at
        return names[at]

    def summary(self, compared: Collection[str]) -> str:
        return self.table.summary([self.columns[name] for name in compared])


def load_records(
    file: str,
    options: Namespace,
    named: str | None,
    id_name: str | None,
    reserved: Sequence[str] = (),
) -> Records:
    """The `named` columns; or else all but the ids, the `reserved` ones and earlier output."""
    table = read_table(file, options)
    if table.array is not None:
        raise ValueError(f"{options.command} needs a table, but {table.name} is an array")
    ids = None if id_name is None else read_ids(table, id_name)
    if named is None:
        left_out = {table.find(label) for label in (id_name, *reserved) if label}
        own = EARLIER_OUTPUT.sub(
            "", "\n".join(" ".join(fold_name(n).split()) for n in table.labels)
        )
        chosen = [at for at in range(own.count("\n") + 1) if at not in left_out]
        if not (chosen and table.labels):
            raise ValueError(f"{table.name} has no column to compare")
    else:
        chosen = table.find_all(named)
    records = Records(table, {}, ids)
    for at in chosen:
        records.name_of(at)
    return records
