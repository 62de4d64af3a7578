"""SciPy's sparse formats and sequences of sets, as compressed rows."""

from __future__ import annotations

import copy
import itertools
import reprlib
import sys
from collections import defaultdict
from collections.abc import Hashable, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._util.types import Array, Indices
from . import dense


@dataclass
class Csr:
    """Entries may be unsorted, repeated or zero; the core cleans its own copy."""

    starts: Indices
    columns: Array
    values: Array
    width: int

    def __len__(self) -> int:
        return len(self.starts) - 1


class Sets(list[Set[Hashable]]):
    """Rows that are sets."""


def is_sparse(data: Any) -> bool:
    scipy_sparse = sys.modules.get("scipy.sparse")
    return scipy_sparse is not None and bool(scipy_sparse.issparse(data))


def read(matrix: Any, name: str, first_row: int) -> Csr:
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1)
    if matrix.ndim != 2 or (matrix.shape[0] and not matrix.shape[1]):
        raise ValueError(f"{name} must be rows by one or more columns, got shape {matrix.shape}")
    if matrix.format != "csr" or matrix.dtype.kind != "f":
        _check_structure(matrix, name)
    if matrix.dtype.kind != "f":
        # Repeats add up in the matrix's own dtype, where True + True is True.
        matrix = matrix.tocsr(copy=True)
        matrix.sum_duplicates()
    if matrix.format == "csr":
        starts, columns, values = matrix.indptr, matrix.indices, matrix.data
    else:
        # `tocsr` would add repeats in another order than `toarray`, and so round differently.
        entries = matrix.tocoo()
        by_row = np.argsort(entries.row, kind="stable")
        starts = _starts(np.bincount(entries.row, minlength=matrix.shape[0]))
        columns, values = entries.col[by_row], entries.data[by_row]
    if len(starts) != matrix.shape[0] + 1:
        raise ValueError(f"{name} is a broken sparse matrix: its indptr has the wrong length")

    def place(entry: int) -> str:
        return f"row {first_row + np.searchsorted(starts, entry, 'right') - 1} of {name}"

    dense.check_numbers(values, name, place)
    columns = np.require(columns, np.int32 if columns.dtype == np.int32 else np.int64, ["C", "A"])
    return Csr(np.require(starts, np.int64, ["C", "A"]), columns, values, matrix.shape[1])


def _check_structure(matrix: Any, name: str) -> None:
    """SciPy accepts indices that are out of range, and its conversions then write out of bounds."""
    try:
        if hasattr(matrix, "check_format"):
            copy.copy(matrix).check_format(full_check=True)
        elif matrix.format == "coo":
            type(matrix)((matrix.data, (matrix.row, matrix.col)), matrix.shape)
    except ValueError as error:
        raise ValueError(f"{name} is a broken sparse matrix: {error}") from None


def from_dense(array: Array) -> Csr:
    rows, columns = np.nonzero(array)
    starts = _starts(np.bincount(rows, minlength=len(array)))
    return Csr(starts, np.ascontiguousarray(columns), array[rows, columns], array.shape[1])


def holds_sets(data: Any) -> bool:
    if isinstance(data, np.ndarray) and data.dtype != object:
        return False
    return isinstance(next(iter(data), None), Set)


def read_sets(data: Any, name: str) -> Sets:
    sets = Sets(data)
    if not all(issubclass(kind, Set) for kind in set(map(type, sets))):
        row = next(row for row, item in enumerate(sets) if not isinstance(item, Set))
        raise TypeError(f"row {row} of {name} is {reprlib.repr(sets[row])}, not a set")
    return sets


def number_elements(collections: list[Sets]) -> list[Csr]:
    """Give each distinct element a column, the same in every collection."""
    column: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    elements = [itertools.chain.from_iterable(sets) for sets in collections]
    numbered = [np.fromiter(map(column.__getitem__, each), np.int64) for each in elements]
    return [
        Csr(_starts(list(map(len, sets))), ids, np.ones(len(ids), np.float32), len(column) or 1)
        for sets, ids in zip(collections, numbered, strict=True)
    ]


def _starts(lengths: Any) -> Indices:
    starts = np.zeros(len(lengths) + 1, np.int64)
    starts[1:] = np.cumsum(lengths)
    return starts
