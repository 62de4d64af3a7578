"""Which of a table's columns are the features."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from .._input.dense import stack_columns
from .._util.types import Array
from .messages import listed
from .numbers import WRITTEN, Column, is_vector, read_columns, read_vectors, refuse_totals
from .table import Table

SAMPLE_ROWS = 1000
# These names mark whole numbers as ids.
ID_NAME = re.compile(
    r"\b(id|uid|uuid|guid|rowid|isbn|sku|ssn|unnamed)\b"
    r"|\b(zip|zipcode|postcode|postal|phone)( code| no| nr| number| \d+)?$"
)
# So many rows that count up are no accident.
PLAINLY_COUNTED = 20
# These do so only at the end of the name, and only if no value repeats.
KEY_NAME = re.compile(
    r"(^|\b(?!(pa|b|ac|gr|m|hum|lip|liqu|sol|flu|val)id$)\w+id"  # userid, but not paid or lipid
    r"|\b(index|idx|key|code|row|rownum|no|nr|num|number)|index level \d)$"
)
AXIS_NAME = re.compile(r"[xyz]( ?\d+)?")
LATITUDE, LONGITUDE = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}


class Features(NamedTuple):
    data: Array
    used: list[int]
    #: The reason for each column that was considered and left out.
    left_out: dict[int, str]


def read_features(
    table: Table, asked: list[int], reserved: Collection[int], options: Namespace
) -> Features:
    """The columns `asked` for, or else the numeric ones that are not `reserved`."""
    if options.metric == "haversine_km":
        asked = _coordinates(table, asked)
    if asked and len(asked) == 1 and is_vector(table, asked[0]):
        return Features(read_vectors(table, asked[0]), asked, {})
    left_out: dict[int, str] = {}
    if asked:
        columns, hint = read_columns(table, asked, options), ""
    else:
        columns, left_out = _choose(table, reserved, options)
        hint = ", or name the columns to use with --columns"
    values = [column.checked(hint) for column in columns]
    data = stack_columns(values, len(values[0]), np.float64)
    refuse_totals(table, data)
    return Features(data, [column.at for column in columns], left_out)


def _choose(
    table: Table, reserved: Collection[int], options: Namespace
) -> tuple[list[Column], dict[int, str]]:
    left_out, candidates = {}, []
    for at, kind in enumerate(table.types):
        if at in reserved:
            continue
        if table.is_numeric(at) or kind in ("VARCHAR", "JSON"):
            candidates.append(at)
        else:
            left_out[at] = (
                "lists, which --columns can name" if is_vector(table, at) else "not numbers"
            )
    columns = read_columns(table, candidates, options)
    numeric = [column for column in columns if 2 * len(column.numbers) >= len(column.values)]
    left_out |= {column.at: "an id" for column in columns if _is_id(column, len(numeric) - 1)}
    doubtful = [
        c.at for c in columns if c.at not in left_out and 2 * len(c.numbers) < len(c.values)
    ]
    if doubtful:
        samples = table.fetch([table.text(at) for at in doubtful], f"LIMIT {SAMPLE_ROWS}")
        for at, cells in zip(doubtful, samples, strict=True):
            # Numbers in another notation are kept, so that the check refuses them with a remedy.
            if 2 * sum(1 for cell in cells if WRITTEN.fullmatch(cell)) < len(cells):
                empty = 2 * sum(1 for cell in cells if not cell.strip()) > len(cells)
                left_out[at] = "mostly empty" if empty else "not numbers"
    if chosen := [column for column in columns if column.at not in left_out]:
        return chosen, left_out
    reasons = [f"{table.label(at)} ({reason})" for at, reason in sorted(left_out.items())]
    raise ValueError(
        f"{table.source.name} has no numeric column to use: {listed(reasons) or 'none is left'}; "
        "name some with --columns or --text, or see --delimiter and --skip"
    )


def _is_id(column: Column, other_columns: int) -> bool:
    values, name = column.numbers, " ".join(_words(column.table.names[column.at]))
    if not len(values) or not all(_is_whole(part) for part in (values[:100], values)):
        return False
    # Hours and months have leading zeros too, but they are small, and repeat.
    is_code = column.has_leading_zeros and (values.max() >= 60 or _is_distinct(values))
    if is_code or ID_NAME.search(name):
        return True
    if column.table.has_names and KEY_NAME.search(name):
        return _is_distinct(values)
    # Any other name needs values that count the rows, and enough of them to rule out chance.
    least = values.min()
    starts_a_count = least in (0, 1) and values[0] == least and values[-1] > values[0]
    has_support = other_columns > 1 or (column.table.has_names and len(values) > 3)
    enough = 3 if starts_a_count and column.at == 0 and has_support else PLAINLY_COUNTED
    counts_rows = other_columns and len(values) >= enough and np.ptp(values) == len(values) - 1
    return bool(counts_rows and not AXIS_NAME.fullmatch(name) and _is_distinct(values))


def _is_whole(values: Array) -> bool:
    return bool((np.rint(values) == values).all())


def _is_distinct(values: Array) -> bool:
    return bool((values[1:] > values[:-1]).all() or np.diff(np.sort(values)).all())


def _words(name: str) -> list[str]:
    """customerID, customer_id and 'Customer id' have the same words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _coordinates(table: Table, asked: list[int]) -> list[int]:
    """The latitude and the longitude column, in that order."""
    among = asked or list(range(len(table.names)))
    latitudes, longitudes = (
        [at for at in among if " ".join(_words(table.names[at])) in words]
        or [at for at in among if words.intersection(_words(table.names[at]))]
        for words in (LATITUDE, LONGITUDE)
    )
    if len(among) == 2 and (asked or not table.has_names):
        return among[::-1] if latitudes == among[1:] or longitudes == among[:1] else among
    if not asked and len(latitudes) == len(longitudes) == 1 and latitudes != longitudes:
        return latitudes + longitudes
    raise ValueError(
        f"haversine_km needs one latitude and one longitude among the columns of "
        f"{table.source.name}, {listed([table.label(at) for at in among])}; "
        "name them as --columns LATITUDE,LONGITUDE"
    )
