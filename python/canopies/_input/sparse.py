"""SciPy's sparse formats and sequences of sets, as compressed rows."""

from __future__ import annotations

import copy
import itertools
import reprlib
import sys
from collections import defaultdict
from collections.abc import Hashable, Set
from typing import Any, NamedTuple

import numpy as np

from .._util.types import Array, Indices
from . import dense


class Csr(NamedTuple):
    """Compressed rows without SciPy, which sets do not need."""

    starts: Array
    columns: Array
    values: Array
    width: int


def is_sparse(data: Any) -> bool:
    scipy_sparse = sys.modules.get("scipy.sparse")
    return scipy_sparse is not None and bool(scipy_sparse.issparse(data))


def read(matrix: Any, name: str, first_row: int) -> Any:
    """A CSR array or matrix of real numbers. The core checks its indices, and for NaN."""
    csr = to_csr(matrix, name)

    def place(entry: int) -> str:
        return f"row {first_row + np.searchsorted(csr.indptr, entry, 'right') - 1} of {name}"

    dense.check_numbers(csr.data, name, place)
    return csr


def to_csr(matrix: Any, name: str) -> Any:
    """`matrix` itself, if it is CSR of floats. Repeated entries add up as `toarray` adds them."""
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1)
    dense.check_shape(matrix.shape, name)
    if matrix.format == "csr" and matrix.dtype.kind == "f":
        if len(matrix.indptr) != matrix.shape[0] + 1:
            raise ValueError(f"{name} is a broken sparse matrix: its indptr has the wrong length")
        return matrix
    _check_structure(matrix, name)
    if matrix.dtype.kind != "f":
        # Repeats add up in the matrix's own dtype, where True + True is True.
        csr = matrix.tocsr(copy=True)
        csr.sum_duplicates()
        return csr
    from scipy.sparse import csr_array, csr_matrix, isspmatrix

    # `tocsr` would add repeats in another order, and so round differently.
    entries = matrix.tocoo()
    by_row = np.argsort(entries.row, kind="stable")
    starts = _starts(np.bincount(entries.row, minlength=entries.shape[0]))
    parts = entries.data[by_row], entries.col[by_row], starts
    return (csr_matrix if isspmatrix(matrix) else csr_array)(parts, shape=matrix.shape)


def _check_structure(matrix: Any, name: str) -> None:
    """SciPy accepts indices that are out of range, and its conversions then write out of bounds."""
    try:
        if hasattr(matrix, "check_format"):
            copy.copy(matrix).check_format(full_check=True)
        elif matrix.format == "coo":
            type(matrix)((matrix.data, (matrix.row, matrix.col)), matrix.shape)
    except ValueError as error:
        raise ValueError(f"{name} is a broken sparse matrix: {error}") from None


def holds_sets(data: Any) -> bool:
    if isinstance(data, np.ndarray) and data.dtype != object:
        return False
    return isinstance(next(iter(data), None), Set)


def read_sets(data: Any, name: str, first_row: int) -> list[Set[Hashable]]:
    sets = list(data)
    if not all(issubclass(kind, Set) for kind in set(map(type, sets))):
        row = next(row for row, item in enumerate(sets) if not isinstance(item, Set))
        raise TypeError(f"row {first_row + row} of {name} is {reprlib.repr(sets[row])}, not a set")
    return sets


def new_columns() -> dict[Hashable, int]:
    """A mapping that gives each new element the next column."""
    return defaultdict(itertools.count().__next__)


def number_elements(
    collections: list[list[Set[Hashable]]], column: dict[Hashable, int]
) -> list[Csr]:
    """Give each distinct element its `column`, the same in every collection."""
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
