"""Pairs of records, side by side."""

from __future__ import annotations

from collections.abc import Sequence

from ..._util.types import Array
from ..read import Cells
from ..read.records import Records
from .output import Output
from .tables import write_lines


def write_side_by_side(
    output: Output, sides: Sequence[Records], compared: Sequence[str], pairs: Sequence[Array]
) -> None:
    """A line for each of `pairs`, which are two arrays of rows and one of scores."""
    left, right = sides
    *rows, scores = pairs
    columns: dict[str, Cells | None] = {"left": left.ids, "right": right.ids}
    for name in compared:
        columns[f"left_{name}"] = left.table.cells(left.columns[name])
        columns[f"right_{name}"] = right.table.cells(right.columns[name])
    batch = [*rows * (len(compared) + 1), scores.round(3)]
    write_lines(output, columns | {"score": None}, [batch])
