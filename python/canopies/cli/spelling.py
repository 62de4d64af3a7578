"""Columns of any type as text and as JSON, a whole column at a time. Missing cells stay missing."""

from __future__ import annotations

import json
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

ArrowArray: TypeAlias = "pa.Array | pa.ChunkedArray"

TEXT = pa.large_string()
JSON_ESCAPED = bytes(range(32)) + b'"\\'
to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def is_text(kind: pa.DataType) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind))


def is_number(kind: pa.DataType) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def is_list(kind: pa.DataType) -> bool:
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def plain(column: ArrowArray) -> ArrowArray:
    """The values of a dictionary, or the storage of an extension type such as a tensor."""
    if types.is_dictionary(column.type):
        return column.cast(column.type.value_type)
    if isinstance(column.type, pa.BaseExtensionType) and column.type != pa.uuid():
        return column.cast(column.type.storage_type)
    return column


def as_text(column: ArrowArray) -> pa.Array:
    column = plain(column)
    kind = column.type
    if types.is_nested(kind):
        return pc.if_else(_in_one_piece(column).is_valid(), as_json(column), None)
    if types.is_duration(kind):
        return joined(as_text(column.cast(pa.int64())), kind.unit)
    if kind == pa.uuid() or "binary" in str(kind):
        cells = column.to_pylist()
        texts = [repr(c)[2:-1] if isinstance(c, bytes) else c and str(c) for c in cells]
        return pa.array(texts, TEXT)
    if types.is_timestamp(kind) and kind.tz and not knows_zone(kind.tz):
        return joined(as_text(column.cast(pa.timestamp(kind.unit))), "Z")
    text = _in_one_piece(column.cast(TEXT))
    if types.is_floating(kind):
        # PyArrow writes 1.0 as 1, which the next reader would take for an integer.
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        if pc.any(is_whole).as_py():
            return pc.if_else(is_whole, joined(text, ".0"), text)
    return text


def knows_zone(zone: str) -> bool:
    """PyArrow needs the system's table of time zones, which Windows and slim images may lack."""
    try:
        pa.scalar(0, pa.timestamp("s", zone)).cast(TEXT)
    except pa.ArrowInvalid:
        return False
    return True


def as_json(column: ArrowArray) -> pa.Array:
    """Here missing cells, and numbers that JSON lacks, are `null`."""
    column = _in_one_piece(plain(column))
    kind = column.type
    if types.is_map(kind):
        return as_json(column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    if is_list(kind):
        starts = np.append(0, pc.list_value_length(column).fill_null(0).to_numpy().cumsum())
        lists = pa.LargeListArray.from_arrays(starts, as_json(column.flatten()))
        text = joined("[", pc.binary_join(lists, pa.scalar(",", TEXT)), "]")
    elif types.is_struct(kind):
        text = json_objects([field.name for field in kind], column.flatten())
    elif is_number(kind) or types.is_boolean(kind):
        text = as_text(column)
    elif holds_any(text := as_text(column), JSON_ESCAPED):
        text = pa.array(map(to_json, text.to_pylist()), TEXT)
    else:
        text = joined('"', text, '"')
    is_sound = (
        pc.is_finite(column.cast(pa.float64())) if types.is_floating(kind) else column.is_valid()
    )
    return (
        text
        if is_sound.true_count == len(text)
        else pc.if_else(is_sound.fill_null(False), text, "null")
    )


def json_objects(keys: list[str], columns: list[ArrowArray], end: str = "") -> pa.Array:
    parts: list[ArrowArray | str] = []
    for key, column in zip(keys, columns, strict=True):
        parts += [f"{',' if parts else '{'}{to_json(key)}:", as_json(column)]
    return joined(*parts, "}" + end)


def joined(*parts: ArrowArray | str, separator: str = "") -> pa.Array:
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


def _in_one_piece(column: ArrowArray) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
