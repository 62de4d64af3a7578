"""Rows of packed bits."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._util.arguments import check_integer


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
