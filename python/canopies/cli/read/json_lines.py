"""JSON records. Python's parser keeps every integer, and takes no string for a date."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from ..messages import quoted
from .source import Source
from .table import Table, check_width, fold_name, reading

BETWEEN_RECORDS = re.compile(r"[\s,]*")
# Objects with more keys than this between them are lookups, not records.
MOST_NESTED_KEYS = 256
INTEGER_TYPES = [
    (pa.int64(), -(2**63), 2**63),
    (pa.uint64(), 0, 2**64),
    (pa.decimal128(38), 1 - 10**38, 10**38),
]


class JsonTable(Table):
    """JSON Lines, or one array of objects."""

    def __init__(self, source: Source) -> None:
        self._data = source.data
        with reading(source.name, "jsonl", RecursionError):
            records = [record for record, _ in self.records()]
        keys = _keys(records)
        check_width(source.name, len(keys))
        first_spelling: dict[str, str] = {}
        for key in keys:
            other = first_spelling.setdefault(fold_name(key), key)
            if other != key and not any(key in record and other in record for record in records):
                raise ValueError(
                    f"{source.name}: the key {quoted(key)} is {quoted(other)} in another case"
                )
        with reading(source.name, "jsonl", RecursionError):
            columns = {key: _typed([record.get(key) for record in records]) for key in keys}
        super().__init__(source.name, pa.table(columns))

    def records(self) -> Iterator[tuple[dict[str, Any], str]]:
        """Each object, and its text."""
        text, decode = str(self._data, "utf-8"), json.JSONDecoder().raw_decode
        start, stop = 0, len(text)
        if (opening := re.match(r"\s*\[", text)) and text.rstrip().endswith("]"):
            start, stop = opening.end(), text.rindex("]")
        while (gap := BETWEEN_RECORDS.match(text, start)) and gap.end() < stop:
            record, start = decode(text, gap.end())
            if not isinstance(record, dict | NoneType):
                raise json.JSONDecodeError("Expecting an object", text, gap.end())
            yield record or {}, text[gap.end() : start]

    def as_texts(self) -> pa.Table:
        """The table with each cell spelled by itself, so that a 1 beside a 1.5 stays 1."""
        records = [record for record, _ in self.records()]
        return pa.table(
            {key: _texts([record.get(key) for record in records]) for key in self.names}
        )


def _keys(records: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(records)))


def _typed(values: list[Any]) -> pa.Array:
    """The values under one type that holds them all exactly, which failing all else is text."""
    kinds = set(map(type, values)) - {NoneType}
    if kinds in (set(), {bool}, {float}, {str}):
        return pa.array(values, pa.large_string() if str in kinds else None)
    if kinds <= {int, float}:
        integers = [value for value in values if type(value) is int]
        least, most = min(integers), max(integers)
        for kind, lowest, limit in (
            [(pa.float64(), -(2**53), 2**53)] if float in kinds else INTEGER_TYPES
        ):
            if lowest <= least and most < limit:
                return pa.array(values, kind)
    missing = pa.array([value is None for value in values])
    if kinds == {list}:
        starts = np.cumsum([0, *(len(value or ()) for value in values)])
        items = _typed(list(chain.from_iterable(filter(None, values))))
        return pa.LargeListArray.from_arrays(starts, items, mask=missing)
    if kinds == {dict}:
        records = [value or {} for value in values]
        if 0 < len(keys := _keys(records)) <= MOST_NESTED_KEYS:
            fields = [_typed([record.get(key) for record in records]) for key in keys]
            return pa.StructArray.from_arrays(fields, keys, mask=missing)
    return _texts(values)


def _texts(values: list[Any]) -> pa.Array:
    spell = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    texts = [value if isinstance(value, str | NoneType) else spell(value) for value in values]
    return pa.array(texts, pa.large_string())
