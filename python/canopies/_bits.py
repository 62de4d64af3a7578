"""Rows of packed bits."""

from __future__ import annotations

import os
import reprlib
from collections.abc import Iterable
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._util.arguments import check_integer

# No row checks the header of an empty file, so its claim needs a limit of its own.
MOST_FPS_BITS = 2**32
# Each byte with its bits in the opposite order.
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
RDKIT_BATCH = 256


class Bits:
    """Rows of bits, such as fingerprints or hashes, for jaccard, hamming and manhattan.

    Parameters
    ----------
    packed : ndarray of uint8, shape (n_rows, n_bytes)
        As from ``numpy.packbits(flags, axis=1)``.
    n_bits : int, optional
        The bits in a row, if the last byte is padded. Only hamming depends on it.
    """

    def __init__(self, packed: ArrayLike, n_bits: int | None = None) -> None:
        array = np.asarray(packed)
        if np.ma.is_masked(packed):
            raise ValueError("packed has masked cells; fill them first")
        if array.dtype != np.uint8 or array.ndim != 2:
            raise TypeError(
                f"packed must be a 2-d uint8 array, got a {array.ndim}-d {array.dtype} one; use "
                "numpy.packbits(flags, axis=1), or hashes.view('uint8').reshape(len(hashes), -1)"
            )
        most = 8 * array.shape[1]
        if most == 0:
            raise ValueError("packed has no columns")
        self.packed: NDArray[np.uint8] = np.ascontiguousarray(array)
        self.n_bits = most if n_bits is None else check_integer(n_bits, "n_bits", most - 7, most)
        padding = self.packed[:, -1] & ((1 << (most - self.n_bits)) - 1)
        if padding.any():
            raise ValueError(
                f"row {np.flatnonzero(padding)[0]} of packed has a bit set past n_bits={n_bits}; "
                "pack with the default bitorder='big'"
            )

    @staticmethod
    def from_rdkit(fingerprints: Iterable[Any]) -> Bits:
        """RDKit's bit vectors (``ExplicitBitVect``), of one length. Bit i becomes column i."""
        packed, n_bits, rows = bytearray(), 0, enumerate(fingerprints)
        while batch := list(islice(rows, RDKIT_BATCH)):
            for row, vector in batch:
                if not is_rdkit_vector(vector):
                    raise TypeError(
                        f"row {row} is {reprlib.repr(vector)}, not an RDKit ExplicitBitVect such "
                        "as a fingerprint generator's GetFingerprint gives"
                    )
                n_bits = n_bits or len(vector)
                if len(vector) != n_bits:
                    raise ValueError(f"row {row} has {len(vector)} bits, but row 0 has {n_bits}")
            digits = "".join(vector.ToBitString() for _, vector in batch).encode()
            flags = np.frombuffer(digits, np.uint8).reshape(len(batch), n_bits) == ord("1")
            packed += np.packbits(flags, axis=1).tobytes()
        return _from_bytes(packed, n_bits)

    @staticmethod
    def read_fps(path: str | os.PathLike[str] | BinaryIO) -> tuple[Bits, list[str]]:
        """The fingerprints and the ids of an FPS file, as chemfp and Open Babel write it.

        `path` may end in ``.gz``, or be an open binary file. Bit i becomes column i.
        """
        if not isinstance(path, str | os.PathLike):
            return _parse_fps(path)
        import gzip

        is_gzipped = os.fspath(path).lower().endswith(".gz")
        with gzip.open(path) if is_gzipped else open(path, "rb") as file:
            return _parse_fps(file)

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, rows: Any) -> Bits:
        """Some of the rows, chosen as from an array. One row gives `Bits` of length one."""
        return Bits(np.atleast_2d(self.packed[rows, :]), self.n_bits)

    def unpack(self) -> NDArray[np.bool_]:
        """The rows as a boolean array."""
        return np.unpackbits(self.packed, axis=1, count=self.n_bits).view(np.bool_)

    def __repr__(self) -> str:
        return f"Bits({len(self)} rows of {self.n_bits} bits)"


def is_rdkit_vector(value: object) -> bool:
    return type(value).__name__ == "ExplicitBitVect"


def _from_bytes(packed: bytearray, n_bits: int) -> Bits:
    """With no rows there may be no width either, and then any will do."""
    n_bits = n_bits or 8
    return Bits(np.frombuffer(packed, np.uint8).reshape(-1, (n_bits + 7) // 8), n_bits)


def _parse_fps(lines: Iterable[bytes]) -> tuple[Bits, list[str]]:
    packed, n_bits = bytearray(), 0
    ids: list[str] = []
    for number, line in enumerate(lines, 1):
        try:
            text = line.decode().lstrip("\ufeff").rstrip("\r\n")
            if text.startswith("#num_bits=") and not ids:
                n_bits = check_integer(int(text.partition("=")[2]), "num_bits", 1, MOST_FPS_BITS)
            if text.startswith("#") or not text.strip():
                continue
            digits, *fields = text.split("\t")
            if not fields:
                raise ValueError("it has no tab between the fingerprint and the id")
            row = bytes.fromhex(digits)
            n_bits = n_bits or 8 * len(row)
            if not row or len(row) != (n_bits + 7) // 8:
                raise ValueError(f"it has {8 * len(row)} bits, not {n_bits}")
            if n_bits % 8 and row[-1] >> n_bits % 8:
                raise ValueError(f"it has a bit set past num_bits={n_bits}")
        except ValueError as error:
            raise ValueError(f"line {number} is not valid FPS: {error}") from None
        packed += row
        ids.append(fields[0])
    # FPS counts a byte's bits from the least significant, and `numpy.packbits` from the most.
    return _from_bytes(packed.translate(REVERSED_BITS), n_bits), ids
