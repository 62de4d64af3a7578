"""Columns of any type as text and as JSON, a whole column at a time. Missing cells stay missing."""

from __future__ import annotations

import json
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

Column: TypeAlias = "pa.Array | pa.ChunkedArray"

TEXT = pa.large_string()
JSON_ESCAPED = bytes(range(32)) + b'"\\'


def is_text(kind: pa.DataType) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind))


def is_number(kind: pa.DataType) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def is_list(kind: pa.DataType) -> bool:
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def plain(column: Column) -> Column:
    """The values of a dictionary, or the storage of an extension type such as a tensor."""
    if types.is_dictionary(column.type):
        return column.cast(column.type.value_type)
    if isinstance(column.type, pa.BaseExtensionType) and column.type != pa.uuid():
        return column.cast(column.type.storage_type)
    return column


def as_text(column: Column) -> pa.Array:
    column = plain(column)
    kind = column.type
    if types.is_nested(kind):
        return as_json(column)
    if types.is_duration(kind):
        return joined(as_text(column.cast(pa.int64())), kind.unit)
    if kind == pa.uuid() or "binary" in str(kind):
        cells = column.to_pylist()
        texts = [repr(c)[2:-1] if isinstance(c, bytes) else c and str(c) for c in cells]
        return pa.array(texts, TEXT)
    text = _in_one_piece(column.cast(TEXT))
    if types.is_floating(kind):
        # PyArrow writes 1.0 as 1, which the next reader would take for an integer.
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        if pc.any(is_whole).as_py():
            return pc.if_else(is_whole, joined(text, ".0"), text)
    return text


def as_json(column: Column) -> pa.Array:
    column = _in_one_piece(plain(column))
    kind = column.type
    if types.is_map(kind):
        return as_json(column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    if is_list(kind):
        starts = np.append(0, pc.list_value_length(column).fill_null(0).to_numpy().cumsum())
        items = or_null(as_json(column.flatten()))
        lists = pa.LargeListArray.from_arrays(starts, items, mask=column.is_null())
        return joined("[", pc.binary_join(lists, pa.scalar(",", TEXT)), "]")
    if types.is_struct(kind):
        objects = json_objects([field.name for field in kind], column.flatten())
        return pc.if_else(column.is_valid(), objects, None)
    if types.is_floating(kind):
        return pc.if_else(pc.is_finite(column.cast(pa.float64())), as_text(column), None)
    text = as_text(column)
    if is_number(kind) or types.is_boolean(kind):
        return text
    if not holds_any(text, JSON_ESCAPED):
        return joined('"', text, '"')
    spell = json.JSONEncoder(ensure_ascii=False).encode
    return pa.array([None if cell is None else spell(cell) for cell in text.to_pylist()], TEXT)


def json_objects(keys: list[str], columns: list[Column], end: str = "") -> pa.Array:
    parts: list[Column | str] = []
    for key, column in zip(keys, columns, strict=True):
        opening = "," if parts else "{"
        parts += [f"{opening}{json.dumps(key, ensure_ascii=False)}:", or_null(as_json(column))]
    return joined(*parts, "}" + end)


def or_null(text: pa.Array) -> pa.Array:
    return text.fill_null("null") if text.null_count else text


def joined(*parts: Column | str, separator: str = "") -> pa.Array:
    cells = (
        pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, separator)
    )
    return pc.binary_join_element_wise(*cells)


def text_bytes(text: pa.Array) -> pa.Buffer:
    """All the cells of `text`, one after the other."""
    if not len(text):
        return pa.py_buffer(b"")
    _, starts, data = text.buffers()
    first, last = np.frombuffer(starts, np.int64)[[text.offset, text.offset + len(text)]]
    return data[int(first) : int(last)]


def holds_any(text: pa.Array, characters: bytes) -> bool:
    """Whether any cell has one of these bytes. It is far quicker than a look at each cell."""
    data = text_bytes(text).to_pybytes()
    return any(character in data for character in characters)


def _in_one_piece(column: Column) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
