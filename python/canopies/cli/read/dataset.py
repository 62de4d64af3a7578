"""A file's rows, in the form that the library takes."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import canopies

from ..._input import read, stack
from ..._util.arguments import check_metric
from ..._util.types import Indices
from ..messages import counted, listed, quoted
from ..spelling import as_text, is_number
from .features import Features, read_features, read_ranking
from .formats import read_file
from .table import Cells, Table, concatenate


@dataclass
class Dataset:
    #: The rows, for the library to compare under `metric`.
    data: Any
    metric: str
    n_rows: int
    #: A line on what was read.
    summary: str
    #: None for an array.
    table: Table | None
    #: The array as the file has it, if it has one.
    array: Any
    #: The columns that `data` was made from.
    used: list[int]
    #: The values of --id.
    ids: Cells | None
    #: The `order` of a run, from --order or --order-by.
    order: str | Indices
    #: How the columns were scaled, if they were.
    scale: str | None


def load(options: Namespace, may_scale: bool = False) -> Dataset:
    """Read FILE. `may_scale` says that no threshold was given in the file's own units."""
    dataset = _read(options.file, options, may_scale)
    dataset.data = _finish(dataset.data, dataset.scale, options)
    return dataset


def load_both(options: Namespace, may_scale: bool = False) -> tuple[Dataset, Dataset, Any]:
    """Read FILE and OTHER into rows that can be compared, and give them stacked too."""
    left, theirs = _read(options.file, options, may_scale), Namespace(**vars(options))
    theirs.scale = left.scale or options.scale
    theirs.id, theirs.order_by = options.other_id or options.id, None
    if options.other_columns is not None:
        setattr(theirs, "columns" if options.text is None else "text", options.other_columns)
    chosen = []
    if left.table is not None and left.table.has_names and left.n_rows:
        chosen = [left.table.labels[at] for at in left.used]
    right = _read(options.other, theirs, chosen=chosen)
    if len(left.used) != len(right.used) and left.used and right.used:
        raise ValueError(f"the files differ in their columns ({left.summary} | {right.summary})")
    both = _finish(_stack(left, right, options), left.scale, options)
    left.data, right.data = both[: left.n_rows], both[left.n_rows :]
    return left, right, both


def _read(
    file: str, options: Namespace, may_scale: bool = False, chosen: Sequence[str] = ()
) -> Dataset:
    """Unless the options name columns, it uses those `chosen` in another file."""
    name, table, array = read_file(file, options)
    _refuse_column_options(name, options, table is not None, array is not None)
    roles = {"id": options.id, "labels": options.labels, "order": options.order_by}
    reserved = {role: table.find(label) for role, label in roles.items() if table and label}
    if array is not None:
        features = Features(array, [], {})
        is_bits = isinstance(array, canopies.Bits)
        n_rows, *shape = (len(array), array.n_bits) if is_bits else array.shape
        kind = "bits" if is_bits else array.dtype
        facts = [f"{' by '.join(f'{size:,}' for size in (n_rows, *shape))} {kind}"]
    else:
        assert table is not None
        features = _read_table(table, list(reserved.values()), options, may_scale, chosen)
        n_rows, facts = table.n_rows, _describe(table, features, list(reserved.values()))
    data, scale = features.data, features.scale
    if options.bits and not isinstance(data, canopies.Bits):
        data = _as_bits(name, data)
    if options.scale not in (None, "none") and scale is None:
        data, scale = _as_columns(name, data), options.scale
    if scale is not None:
        unasked = f", since {features.reason} (--scale none turns this off)"
        facts.append(f"scaled the columns with --scale {scale}{unasked if features.reason else ''}")
    ids, order = None, options.order
    if table is not None and "id" in reserved:
        ids = read_ids(table, reserved["id"])
    if table is not None and "order" in reserved:
        order = read_ranking(table, reserved["order"], options)
    metric = options.metric or ("jaccard" if isinstance(data, canopies.Bits) else "euclidean")
    summary = f"{name}: {'; '.join(facts)}"
    return Dataset(data, metric, n_rows, summary, table, array, features.used, ids, order, scale)


def _refuse_column_options(name: str, options: Namespace, has_table: bool, is_array: bool) -> None:
    refused = ["columns", "text"] if is_array else []
    if not has_table:
        refused += ["id", "labels", "order_by"]
    for option in refused:
        if getattr(options, option) is not None:
            raise ValueError(f"--{option.replace('_', '-')} needs a table, but {name} is an array")


def _read_table(
    table: Table, reserved: list[int], options: Namespace, may_scale: bool, chosen: Sequence[str]
) -> Features:
    metric = check_metric(options.metric or "euclidean")
    named = options.columns if options.text is None else options.text
    asked = [] if named is None else table.find_all(named)
    if options.text is not None or "strings" in metric.kinds:
        return Features(table.texts(asked), asked, {})
    if not asked and table.has_names and not metric.takes_latitude_longitude:
        asked = list(map(table.find, chosen))
    return read_features(table, asked, reserved, options, may_scale)


def _describe(table: Table, features: Features, reserved: list[int]) -> list[str]:
    labels, left_out = table.labels, features.left_out
    facts = [counted(table.n_rows, "row"), f"used {listed([labels[at] for at in features.used])}"]
    if unused := sorted(set(range(len(labels))).difference(features.used, reserved)):
        reasons = [labels[at] + (f" ({left_out[at]})" if at in left_out else "") for at in unused]
        facts.append(f"left out {listed(reasons)}")
    return facts + table.remarks


def _as_bits(name: str, data: Any) -> canopies.Bits:
    # Bytes that were saved in a wider type would gain bits, but one signed word is a hash.
    is_array = isinstance(data, np.ndarray) and data.ndim == 2
    if not is_array or data.dtype.kind not in ("iu" if data.shape[1] == 1 else "u"):
        raise ValueError(f"--bits needs an array or vectors of unsigned integers, unlike {name}")
    return canopies.Bits(np.ascontiguousarray(data).view(np.uint8))


def _as_columns(name: str, data: Any) -> pa.Table:
    if not isinstance(data, np.ndarray) or data.ndim > 2 or data.dtype.kind not in "biuf":
        raise ValueError(f"--scale needs a table or a dense array of numbers, which {name} is not")
    return pa.table({f"column{at + 1}": cells.astype(float) for at, cells in enumerate(data.T)})


def _finish(data: Any, scale: Any, options: Namespace) -> Any:
    """The steps that depend on all the rows, and so must see those of two files together."""
    if options.text is not None:
        return canopies.trigrams(data)
    return data if scale is None else canopies.encode_table(data, scale=scale)


def _stack(left: Dataset, right: Dataset, options: Namespace) -> Any:
    """The rows of two files, one after the other."""
    if left.scale:
        return concatenate(f"{options.file} and {options.other}", [left.data, right.data])
    if isinstance(left.data, list):
        return left.data + right.data
    metric = check_metric(left.metric)
    return stack(
        [read(left.data, metric, options.file), read(right.data, metric, options.other)]
    ).data


def read_ids(table: Table, at: int) -> Cells:
    column = table.column(at)
    texts = as_text(column)
    lengths = np.asarray(pc.binary_length(texts).fill_null(0))
    if not lengths.all():
        raise table.refusal(int(np.argmin(lengths)), at, "is empty, but it is the --id")
    # Most ids count up, which is five times as quick to see as that they all differ.
    growth = np.diff(lengths)
    ascend = np.where(growth, growth > 0, np.asarray(pc.less(texts[:-1], texts[1:])))
    if not ascend.all():
        # Codes count the distinct values as they first appear.
        codes = np.asarray(texts.dictionary_encode().indices)
        if (repeats := codes != np.arange(len(codes))).any():
            row = int(np.argmax(repeats))
            fault = f"repeats row {codes[row]}'s {quoted(texts[row].as_py())}, but it is the --id"
            raise table.refusal(row, at, fault)
    return table.cells(at) if is_number(column.type) else Cells(texts, table.style is not None)
