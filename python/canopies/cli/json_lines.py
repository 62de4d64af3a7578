"""Canopies as JSON Lines."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import BinaryIO

import numpy as np

from canopies import Canopy

from .._util.types import Indices
from .dataset import Ids

# Canopies that come in a burst share one write.
PATIENCE_SECONDS = 0.005
# Padding every id to one longer than this would waste memory.
MOST_PADDED = 48
LINE = b'{"canopy":%d,"center":%b,"members":[%b],"core":[%b]}\n'

#: Spells some rows as JSON values with commas between them, and perhaps with NULs to be dropped.
Speller = Callable[[Indices], bytes]


def write_json_lines(
    file: BinaryIO, canopies: Iterable[Canopy], n_rows: int, ids: Ids | None
) -> None:
    spell = _number_speller(n_rows) if ids is None else _id_speller(ids)
    lines, due, center = [], 0.0, np.zeros(1, np.int64)
    for number, canopy in enumerate(canopies):
        center[0] = canopy.center
        lines.append(LINE % (number, spell(center), spell(canopy.members), spell(canopy.core)))
        if time.monotonic() >= due:
            _flush(file, lines)
            due = time.monotonic() + PATIENCE_SECONDS
    _flush(file, lines)


def _flush(file: BinaryIO, lines: list[bytes]) -> None:
    file.write(b"".join(lines).translate(None, b"\0"))
    file.flush()
    lines.clear()


def _number_speller(n_rows: int) -> Speller:
    digits = len(str(n_rows))
    table = np.zeros((n_rows, max(8, digits + 1)), np.uint8)
    table[:, 0] = ord(",")
    numerals = np.frombuffer(b"0123456789", np.uint8)
    for power in range(digits):
        run = 10**power
        cycle = numerals[: n_rows // run + 1].repeat(run)
        first = run if power else 0
        table[first:, -1 - power] = np.tile(cycle, n_rows // len(cycle) + 1)[first:n_rows]
    return _padded_speller(table.tobytes(), table.shape[1])


def _id_speller(ids: Ids) -> Speller:
    db, spelled = ids.table.workspace.db, f"(SELECT ',' || to_json(id) AS id FROM {ids.stored})"
    ((width,),) = db.sql(f"SELECT coalesce(max(strlen(id)), 1) FROM {spelled}").fetchall()
    cell = "id" if width > MOST_PADDED else f"id || repeat(chr(0), {width} - strlen(id))"
    cells = db.sql(f"SELECT {cell} AS cell FROM {spelled}").fetchnumpy()["cell"]
    if width > MOST_PADDED:
        return lambda rows: "".join(cells[rows].tolist())[1:].encode()
    return _padded_speller("".join(cells.tolist()).encode(), width)


def _padded_speller(table: bytes, width: int) -> Speller:
    """Looks rows up in a table of cells of one width, which is ten times as fast as `str`."""
    take = np.frombuffer(table, f"V{width}").take
    return lambda rows: take(rows).tobytes()[1:]
