"""The two kinds of table that commands write: new lines, and the input with new columns."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, count
from typing import Any

import pyarrow as pa

from ..._util.types import Array, Indices
from ..parallel import in_parallel
from ..read import Cells, Table
from ..read.json_lines import JsonTable
from ..read.table import fold_name
from ..spelling import is_list
from .formats import write_tables
from .output import Output


def write_lines(
    output: Output, columns: Mapping[str, Cells | None], batches: Iterable[Sequence[Array]]
) -> None:
    """Write one or more batches, each with an array for each of `columns`.

    A column that has cells, such as the ids, is given as row numbers, or as Arrow lists of them.
    """

    def look_up(values: Array, cells: Cells | None) -> pa.Array:
        array = pa.array(values)
        if cells is not None and is_list(array.type):
            return type(array).from_arrays(array.offsets, cells.values.take(array.values))
        return array if cells is None else cells.values.take(array)

    def as_table(batch: Sequence[Array]) -> pa.Table:
        return pa.table(list(map(look_up, batch, lookups)), list(columns))

    lookups = list(columns.values())
    tables = (in_parallel if any(lookups) else map)(as_table, batches)
    verbatim = [at for at, cells in enumerate(lookups) if cells and cells.are_verbatim]
    write_tables(output, tables, verbatim=verbatim)


def write_back(
    output: Output, table: Table, added: Mapping[str, Array], rows: Indices | None = None
) -> list[str]:
    """Write `table`, or its `rows`, as it came, and then the columns `added`.

    Those have a value for each row of the table. Their names are returned: one that is taken gets
    a number. An array file has no columns of its own.
    """
    names = _unused_names(added, table.names)
    new = [pa.array(values, from_pandas=True) for values in added.values()]
    if isinstance(table, JsonTable) and output.ending == ".jsonl":
        _extend_objects(output, table.members(), pa.table(new, names).to_pylist(), rows)
        return names
    is_delimited = output.ending in (".csv", ".tsv")
    cells = table.as_texts() if isinstance(table, JsonTable) and is_delimited else table.whole()
    if table.style and not is_delimited:
        labels = [name or label for name, label in zip(table.names, table.labels, strict=True)]
        cells = cells.rename_columns(_unused_names(labels, names, fold=str))
    fields = [pa.field(name, column.type) for name, column in zip(names, new, strict=True)]
    schema = pa.schema([*cells.schema, *fields], cells.schema.metadata)
    cells = pa.table([*cells.columns, *new], schema=schema)
    write_tables(output, [cells if rows is None else cells.take(rows)], table.style)
    return names


def _unused_names(
    wanted: Iterable[str], taken: Iterable[str], fold: Callable[[str], str] = fold_name
) -> list[str]:
    names, seen = [], set(map(fold, taken))
    for name in wanted:
        candidates = chain([name], (f"{name}_{number}" for number in count(2)))
        names.append(next(candidate for candidate in candidates if fold(candidate) not in seen))
        seen.add(fold(names[-1]))
    return names


def _extend_objects(
    output: Output, own: list[str], added: list[dict[str, Any]], rows: Indices | None
) -> None:
    """Add keys to the text of each JSON object, so that nothing else in it changes."""
    spell = json.JSONEncoder(ensure_ascii=False, default=int).encode
    with output.open() as file:
        for row in range(len(own)) if rows is None else rows:
            members = own[row], spell(added[row])[1:-1] if added else ""
            file.write(f"{{{', '.join(filter(None, members))}}}\n".encode())
