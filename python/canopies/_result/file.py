"""The file that holds a result. docs/saving.md describes the format."""

from __future__ import annotations

import os
import struct
import zlib
from pathlib import Path

from .._core import Memberships
from .._util.atomic import atomic_path
from . import Canopies

MAGIC = b"CANOPIES"
VERSION = 1
# The magic, the version, the checksum of all that follows the preamble, and its length.
PREAMBLE = struct.Struct("<8sIIQ")
# t1, t2, whether there is a seed, the seed, the metric and the tight metric.
SETTINGS = struct.Struct("<ddQQ16s16s")


def save(result: Canopies, path: str | os.PathLike[str]) -> None:
    names = (name.encode("ascii") for name in (result.metric, result.tight_metric or ""))
    seed = (0, 0) if result.seed is None else (1, result.seed)
    settings = SETTINGS.pack(result.t1, result.t2, *seed, *names)
    with atomic_path(path) as draft, draft.open("wb") as file:
        payload = result._memberships.to_bytes()
        length = len(settings) + len(payload)
        file.write(PREAMBLE.pack(MAGIC, VERSION, _checksum(settings, payload), length))
        file.write(settings)
        file.write(payload)


def load(path: str | os.PathLike[str]) -> Canopies:
    """Read a result that `Canopies.save` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path : str or path-like

    Raises
    ------
    ValueError
        If the file is cut short, damaged, of a newer version or of another kind.
    """
    try:
        return _read(Path(path))
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)!r}: {error}") from None


def _read(path: Path) -> Canopies:
    with path.open("rb") as file:
        preamble = file.read(PREAMBLE.size)
        if not MAGIC.startswith(preamble[: len(MAGIC)]):
            raise ValueError("it is not a file that Canopies.save wrote")
        if len(preamble) < PREAMBLE.size:
            raise ValueError(f"it is cut short, at {len(preamble)} bytes")
        _, version, checksum, length = PREAMBLE.unpack(preamble)
        if version > VERSION:
            raise ValueError(
                f"its format is version {version}, newer than the version {VERSION} that this "
                "release reads; upgrade canopies"
            )
        settings, payload = file.read(SETTINGS.size), file.read()
    found = len(settings) + len(payload)
    if found < length:
        sizes = f"{PREAMBLE.size + found:,} of {PREAMBLE.size + length:,} bytes"
        raise ValueError(f"it is cut short or damaged, with {sizes}")
    if (version, checksum, length) != (VERSION, _checksum(settings, payload), found):
        raise ValueError("it is damaged: its version, length or checksum is wrong")
    memberships = Memberships(payload)
    t1, t2, has_seed, seed, *names = SETTINGS.unpack(settings)
    metric, tight_metric = (name.rstrip(b"\0").decode("ascii") for name in names)
    if not (t1 >= 0 and t2 >= 0 and metric):
        raise ValueError(f"it is damaged: it gives t1={t1}, t2={t2} and metric={metric!r}")
    return Canopies(memberships, t1, t2, metric, seed if has_seed else None, tight_metric or None)


def _checksum(settings: bytes, payload: bytes) -> int:
    return zlib.crc32(payload, zlib.crc32(settings))
