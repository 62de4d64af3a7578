"""The canopies of some rows, and which of those rows share one. The core does the comparing."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .. import _core
from .._input.spaces import Label, csr_space
from .._input.sparse import Csr
from .._result.pairs import count_pairs
from .._util.types import Array, Indices


@dataclass
class MembershipSample:
    """The memberships of `n_rows` rows, by canopy: a position among the rows, beside a canopy."""

    n_rows: int
    positions: Indices
    canopies: Indices

    def fraction_of_pairs(self) -> float:
        """The fraction of the pairs of these rows that share a canopy."""
        # The core counts the pairs of a whole result, in which each row has a core and each canopy
        # a center. So each row gets a canopy of its own, and each canopy a new row as its center.
        sizes = np.unique(self.canopies, return_counts=True)[1]
        everyone = np.arange(self.n_rows + len(sizes))
        # As a partition reports them: canopies, their sizes, and members as 2 * row + is_core.
        cores = everyone, np.ones_like(everyone), 2 * everyone + 1
        others = everyone[self.n_rows :], sizes, 2 * self.positions
        parts = [tuple(array.astype(np.uint32) for array in part) for part in (cores, others)]
        result = _core.join_rounds([(everyone, parts)], len(everyone), 1)
        with_new_centers = len(self.positions)
        return (count_pairs(result, 1) - with_new_centers) / max(1, math.comb(self.n_rows, 2))

    def by_row(self) -> tuple[Indices, Indices]:
        """Where each row's canopies start, and those canopies."""
        counts = np.bincount(self.positions, minlength=self.n_rows)
        order = np.argsort(self.positions, kind="stable")
        return np.append(0, np.cumsum(counts)), self.canopies[order]


class CanopyLists:
    """Each row's canopies, as compressed rows."""

    def __init__(self, starts: Indices, canopies: Array, threads: int) -> None:
        self._is_empty = starts[1:] == starts[:-1]
        lists = Csr(starts, canopies, np.ones(len(canopies), np.float32), _core.MAX_ROWS)
        self._space = csr_space(
            lists, Label("memberships", metric="jaccard", threads=threads, first_row=0)
        )

    def share_a_canopy(self, first: Indices, second: Indices) -> Array:
        """Two lists overlap if their Jaccard distance is under 1, unless both are empty."""
        return np.asarray((self._space.paired(first, second) < 1) & ~self._is_empty[first])
