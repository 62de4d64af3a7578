"""Where output goes."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .._util.atomic import atomic_path


@contextmanager
def draft_of(
    option: str, name: str | None, endings: Sequence[str], inputs: Sequence[str]
) -> Iterator[Path | None]:
    """A file that becomes `name` if all goes well, or None for standard output.

    Enter this before the work, so that a name that will not do is refused at once.
    """
    if name is None:
        yield None
        return
    if Path(name).suffix.lower() not in endings:
        raise ValueError(f"{option} must end in {' or '.join(endings)}, got {name!r}")
    if os.path.exists(name) and _is_among(os.stat(name), inputs):
        raise ValueError(f"{option} {name} is the input, which is never overwritten")
    with atomic_path(name) as draft:
        yield draft


def check_streams(inputs: Sequence[str]) -> None:
    if sys.stdout is None or ("-" in inputs and sys.stdin is None):
        raise ValueError(f"standard {'output' if sys.stdout is None else 'input'} is closed")
    # As in `>> FILE`. A terminal may be both, but has no size.
    status = os.fstat(sys.stdout.fileno())
    if status.st_size and _is_among(status, inputs):
        raise ValueError("standard output is the input, which is never overwritten")


@contextmanager
def open_bytes(path: Path | None) -> Iterator[BinaryIO]:
    # Under `python -u`, sys.stdout.buffer is raw, and may write only a part of what it is given.
    with open(path or sys.stdout.fileno(), "wb", closefd=path is not None) as file:
        yield file


def _is_among(status: os.stat_result, inputs: Sequence[str]) -> bool:
    files = (os.fstat(sys.stdin.fileno()) if name == "-" else os.stat(name) for name in inputs)
    return any(os.path.samestat(status, file) for file in files)
