"""Clusters of duplicate records.

`agglomerate` would measure every pair that shares a canopy, and 200,000 short names have hundreds
of millions. Under cosine, the pairs within the cut are enough for the same linkage.
"""

from __future__ import annotations

from typing import Any

import numpy as np

import canopies

from .._records.linkage import cosine_linkage
from .._util.types import Array, Indices

MOST_PAIRS = 200_000_000
LEAST_SLICE, MOST_SLICES = 32_768, 16


def find_duplicates(rows: Any, cut: float, blocks: canopies.Canopies | None) -> Indices:
    """Average linkage on trigram rows. With `blocks`, only rows that share one link clusters."""
    kinds = _numbered(_fingerprints(rows))
    if not len(kinds):
        return kinds
    _, firsts, copies = np.unique(kinds, return_index=True, return_counts=True)
    distinct = rows[firsts]
    near = _near_pairs(distinct, cut)
    if blocks is not None:
        near = near[:, canopies.paired(blocks.to_sparse()[firsts], metric="jaccard")(*near) < 1]
    return _numbered(cosine_linkage(distinct, copies, near, cut))[kinds]


def _fingerprints(rows: Any) -> Array:
    """Two random projections, which only equal rows share. Each empty row gets its own."""
    prints: Array = rows @ np.random.default_rng(0).random((rows.shape[1], 2))
    empty = np.flatnonzero(np.diff(rows.indptr) == 0)
    prints[empty, 0] = -1 - empty
    return prints.view(np.complex128).ravel()


def _near_pairs(rows: Any, cut: float) -> Array:
    """Two rows of row numbers: the pairs within `cut`, each once."""
    batches, count = [np.empty((2, 0), np.uint32)], 0
    # Each slice meets only the rows from its own start on, so few pairs are found twice.
    step = max(LEAST_SLICE, rows.shape[0] // MOST_SLICES + 1)
    for start in range(0, rows.shape[0], step):
        both = rows[start:], rows[start : start + step]
        for later, own in canopies.link(*both, cut, metric="cosine", inclusive=True):
            once = own < later
            batches.append(np.array([own[once], later[once]], np.uint32) + start)
            if (count := count + batches[-1].shape[1]) > MOST_PAIRS:
                raise ValueError(
                    f"over {MOST_PAIRS:,} pairs of different texts are within --cut {cut}, which "
                    "is the limit; give a smaller --cut, or more columns to --text"
                )
    return np.concatenate(batches, axis=1)


def _numbered(labels: Array) -> Indices:
    """The labels as 0, 1, 2 and so on, in the order in which they first appear."""
    _, firsts, kinds = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[kinds]
