"""The pairs of rows that true labels call matches."""

from __future__ import annotations

import reprlib
from collections.abc import Hashable
from typing import Any

import numpy as np

from .._input.reader import cells_of, is_missing
from .._util.types import Indices

MOST_LISTED = 1_000_000
SAMPLED = 50_000


def true_pairs(labels: Any, n_rows: int) -> tuple[Indices, Indices, bool]:
    """The pairs of rows with equal labels, shuffled, or else a sample, and whether they are all."""
    codes = _codes(labels)
    if len(codes) != n_rows:
        raise ValueError(f"labels has {len(codes)} entries, but data has {n_rows} rows")
    rows = np.argsort(codes, kind="stable")
    later_mates = np.cumsum(np.bincount(codes))[codes[rows]] - np.arange(n_rows) - 1
    ends, total = np.cumsum(later_mates), int(later_mates.sum())
    generator, are_all = np.random.default_rng(0), total <= MOST_LISTED
    pairs = generator.permutation(total) if are_all else generator.integers(total, size=SAMPLED)
    first = np.searchsorted(ends, pairs, "right")
    return rows[first], rows[first + ends[first] - pairs], are_all


def _codes(labels: Any) -> Indices:
    if len(getattr(labels, "shape", ())) > 1:
        raise ValueError(f"labels must be one column, got shape {labels.shape}")
    items = cells_of(labels.tolist() if isinstance(labels, np.ndarray) else labels, "labels")
    numbers: dict[Hashable, int] = {}
    try:
        codes = np.array([numbers.setdefault(item, len(numbers)) for item in items], np.int64)
    except TypeError as error:
        raise TypeError(f"labels must be numbers or strings: {error}") from None
    for label, number in numbers.items():
        if is_missing(label):
            raise ValueError(
                f"row {np.argmax(codes == number)} of labels is missing ({reprlib.repr(label)}); "
                "give a row that matches no other a label of its own"
            )
    return codes
