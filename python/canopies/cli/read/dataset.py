"""A file's rows, in the form that the library takes."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

import canopies

from ..._input import read, stack
from ..._util.arguments import check_metric
from .features import read_features
from .reserved import read_ids, read_ranking, read_weights
from .scaling import as_columns, shared_categories
from .shards import concatenate, read_table
from .table import Table


class Dataset:
    #: The rows, for the library to compare under `metric`.
    data: Any
    #: The columns of `table` that they were made from.
    used: list[int]
    #: How those were scaled, if they were.
    scale: str | None

    def __init__(
        self, file: str, options: Namespace, may_scale: bool = False, chosen: Sequence[str] = ()
    ) -> None:
        """Unless the options name columns, it uses those `chosen` in another file."""
        table = self.table = read_table(file, options)
        self.n_rows = table.n_rows
        named = (options.id, options.labels, options.order_by, options.weights)
        reserved = [table.find(name) for name in named if name]
        self.data, self.used, self.scale = _read_rows(table, reserved, options, may_scale, chosen)
        if options.bits and not isinstance(self.data, canopies.Bits):
            self.data = _as_bits(table.name, self.data)
        if options.scale not in (None, "none"):
            if self.scale is None:
                self.data, self.scale = as_columns(table.name, self.data), options.scale
            table.remarks.append(f"scaled the columns with --scale {self.scale}")
        is_bits = isinstance(self.data, canopies.Bits)
        self.metric: str = options.metric or ("jaccard" if is_bits else "euclidean")
        #: The values of --id.
        self.ids = read_ids(table, options.id) if options.id else None
        #: The `order` of a run, from --order or --order-by.
        self.order = read_ranking(table, options) if options.order_by else options.order
        #: The values of --weights.
        self.weights = read_weights(table, options) if options.weights else None
        #: A line on what was read.
        self.summary = table.summary(self.used, reserved)

    def drop_table(self) -> None:
        """Free the cells, which take several times the room of the rows, before a long run."""
        del self.table
        pa.default_memory_pool().release_unused()


def load(options: Namespace, may_scale: bool = False) -> Dataset:
    """Read FILE. `may_scale` says that no threshold was given in the file's own units."""
    dataset = Dataset(options.file, options, may_scale)
    dataset.data = _finish(dataset.data, dataset.scale, options)
    return dataset


def load_both(options: Namespace, may_scale: bool = False) -> tuple[Dataset, Dataset, Any]:
    """Read FILE and OTHER into rows that can be compared, and give them stacked too."""
    left, theirs = Dataset(options.file, options, may_scale), Namespace(**vars(options))
    theirs.scale = left.scale or options.scale
    theirs.id, theirs.order_by = options.other_id or options.id, None
    if options.other_columns is not None:
        setattr(theirs, "columns" if options.text is None else "text", options.other_columns)
    chosen = [left.table.labels[at] for at in left.used if left.table.has_names and left.n_rows]
    right = Dataset(options.other, theirs, chosen=chosen)
    if len(left.used) != len(right.used) and left.used and right.used:
        raise ValueError(f"the files differ in their columns ({left.summary} | {right.summary})")
    both = _finish(_stack(left, right, options), left.scale, options)
    left.data, right.data = both[: left.n_rows], both[left.n_rows :]
    return left, right, both


def _read_rows(
    table: Table, reserved: list[int], options: Namespace, may_scale: bool, chosen: Sequence[str]
) -> tuple[Any, list[int], str | None]:
    metric = check_metric(options.metric or "euclidean")
    named = options.columns if options.text is None else options.text
    asked = [] if named is None else table.find_all(named)
    if table.array is not None and not asked:
        return table.array, [], None
    if options.text is not None or "strings" in metric.kinds:
        return table.texts(asked), asked, None
    if not asked and table.has_names and not metric.takes_latitude_longitude:
        asked = list(map(table.find, chosen))
    return read_features(table, asked, reserved, options, may_scale)


def _as_bits(name: str, data: Any) -> canopies.Bits:
    # Bytes that were saved in a wider type would gain bits, but one signed word is a hash.
    is_array = isinstance(data, np.ndarray) and data.ndim == 2
    if not is_array or data.dtype.kind not in ("iu" if data.shape[1] == 1 else "u"):
        raise ValueError(f"--bits needs an array or vectors of unsigned integers, unlike {name}")
    return canopies.Bits(np.ascontiguousarray(data).view(np.uint8))


def _finish(data: Any, scale: Any, options: Namespace) -> Any:
    """The steps that depend on all the rows, and so must see those of two files together."""
    if options.text is not None:
        return canopies.trigrams(data)
    return data if scale is None else canopies.encode_table(data, scale=scale)


def _stack(left: Dataset, right: Dataset, options: Namespace) -> Any:
    """The rows of two files, one after the other."""
    if left.scale:
        return _stack_tables(left, right)
    if isinstance(left.data, list):
        return left.data + right.data
    metric = check_metric(left.metric)
    return stack(
        [read(left.data, metric, options.file), read(right.data, metric, options.other)]
    ).data


def _stack_tables(left: Dataset, right: Dataset) -> pa.Table:
    """The first file says which columns are categories, even if the second has only numbers."""
    ours, theirs, remarks = left.data, right.data, list[str]()
    if not (left.n_rows and right.n_rows):  # Columns with no cells were taken for numbers.
        return ours if left.n_rows else theirs
    for position, (our_at, their_at) in enumerate(zip(left.used, right.used, strict=False)):
        field = ours.field(position)
        if pa.types.is_dictionary(field.type):
            columns = left.table.column(our_at), right.table.column(their_at)
            coded = shared_categories(columns, remarks)
            ours = ours.set_column(position, field.name, coded[: left.n_rows])
            theirs = theirs.set_column(position, field.name, coded[left.n_rows :])
        elif (held := _kind_of_cells(theirs.field(position))) != _kind_of_cells(field):
            raise ValueError(
                f"column {right.table.labels[their_at]!r} holds {held} in {right.table.name}, "
                f"but not in {left.table.name}; mend it, or see --columns"
            )
    told = left.table.remarks + right.table.remarks
    right.summary += "".join(f"; {remark}" for remark in remarks if remark not in told)
    return concatenate(f"{left.table.name} and {right.table.name}", [ours, theirs])


def _kind_of_cells(field: pa.Field) -> str:
    if pa.types.is_dictionary(field.type):
        return "words"
    return "dates" if pa.types.is_temporal(field.type) else "numbers"
