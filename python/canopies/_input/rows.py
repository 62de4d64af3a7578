"""Typed rows: a class for each kind of data, and how to take from and to stack them."""

from __future__ import annotations

import itertools
import reprlib
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .._bits import Bits
from .._util.types import Array, Indices
from .dense import as_floats


class Origin(NamedTuple):
    """Where some rows came from, for messages and for comparing them with others."""

    name: str = "data"
    first_row: int = 0
    #: The names of the columns, if they came from a data frame.
    columns: list[str] | None = None


class Rows:
    """Rows that `read` has accepted. `data` holds them as a user would: an array, a list, ..."""

    kind: ClassVar[str]

    def __init__(self, data: Any, origin: Origin) -> None:
        self.data = data
        self.origin = origin

    def __len__(self) -> int:
        return len(self.data)

    @property
    def width(self) -> int | None:
        """The number of columns, for the kinds that have them."""
        return None

    def take(self, positions: Indices) -> Self:
        """A copy of some of the rows."""
        return type(self)(self.data[positions], self.origin)

    def items(self) -> list[Any]:
        """Each row as a callable metric gets it."""
        return list(self.data)

    def to_array(self) -> Array:
        """The rows as a dense array; of objects, if they are not numbers."""
        return np.fromiter(self.data, object, len(self))


class DenseRows(Rows):
    """A 2-d array, in the caller's dtype."""

    kind = "dense"

    @property
    def width(self) -> int:
        return int(self.data.shape[1])

    def to_array(self) -> Array:
        return np.asarray(self.data)


class BitRows(Rows):
    kind = "bits"
    data: Bits

    @property
    def width(self) -> int:
        return self.data.n_bits

    def items(self) -> list[Any]:
        return list(self.to_array())

    def to_array(self) -> Array:
        return self.data.unpack()


class SparseRows(Rows):
    """A SciPy CSR array or matrix. Entries may be unsorted, repeated or zero."""

    kind = "sparse"

    def __len__(self) -> int:
        return int(self.data.shape[0])

    @property
    def width(self) -> int:
        return int(self.data.shape[1])

    def items(self) -> list[Any]:
        return [self.data[[row]] for row in range(len(self))]

    def to_array(self) -> Array:
        return np.asarray(self.data.toarray())


class ObjectRows(Rows):
    """A list of anything, for a callable metric."""

    kind = "objects"

    def take(self, positions: Indices) -> Self:
        return type(self)([self.data[row] for row in positions.tolist()], self.origin)


class SetRows(ObjectRows):
    kind = "sets"


class StringRows(ObjectRows):
    """The core checks that each is a `str`, as it copies them."""

    kind = "strings"


def stack(parts: Sequence[Rows]) -> Rows:
    """The rows of all the parts in turn. Numbers come out sparse if any part is sparse."""
    filled = [part for part in parts if len(part)] or parts[:1]
    first = filled[0]
    if len(filled) == 1:
        return first
    check_comparable(filled)
    if any(isinstance(part, ObjectRows) for part in filled):
        kind = type(first) if isinstance(first, ObjectRows) else ObjectRows
        return kind([item for part in filled for item in part.items()], first.origin)
    if any(isinstance(part, SparseRows) for part in filled):
        return SparseRows(_stack_sparse(filled), first.origin)
    if all(isinstance(part, BitRows) for part in filled):
        packed = np.concatenate([part.data.packed for part in filled])
        return BitRows(Bits(packed, first.width), first.origin)
    return DenseRows(np.concatenate([part.to_array() for part in filled]), first.origin)


def _stack_sparse(parts: Sequence[Rows]) -> Any:
    from scipy.sparse import vstack

    stacked = vstack([as_sparse(part).data for part in parts], format="csr")
    texts = next((part.data for part in parts if vocabulary_of(part) is not None), None)
    return stacked if texts is None else texts.with_same_vocabulary(stacked)


def as_sparse(rows: Rows) -> SparseRows:
    """Numeric rows as sparse ones. It is only called beside sparse rows, so SciPy is there."""
    if isinstance(rows, SparseRows):
        return rows
    from scipy.sparse import csr_array

    return SparseRows(csr_array(as_floats(rows.to_array())), rows.origin)


def vocabulary_of(rows: Rows) -> int | None:
    """What tells the rows of one call of `trigrams` from those of another."""
    return getattr(rows.data, "vocabulary_checksum", None)


def check_comparable(arguments: Sequence[Rows]) -> None:
    """Refuse rows whose columns do not mean the same. Columns count by position, not by name."""
    for first, second in itertools.combinations(arguments, 2):
        check_column_order(first.origin, second.origin)
        # An empty list says nothing of its kind or width.
        if not (len(first) and len(second)):
            continue
        names = first.origin.name, second.origin.name
        if isinstance(first, SetRows) != isinstance(second, SetRows):
            raise TypeError(f"{names[0]} and {names[1]} must both be sets, or neither")
        if len({vocabulary_of(first), vocabulary_of(second)} - {None}) > 1:
            raise ValueError(
                f"{names[0]} and {names[1]} come from separate calls of trigrams, so their columns "
                "differ in meaning; make one call on all the texts, and split its rows"
            )
        if len({first.width, second.width} - {None}) > 1:
            are_sparse = isinstance(first, SparseRows) and isinstance(second, SparseRows)
            hint = "; vectorise both in one call, and split its rows" if are_sparse else ""
            raise ValueError(
                f"{names[0]} has {first.width} columns, but {names[1]} has {second.width}{hint}"
            )


def check_column_order(first: Origin, second: Origin) -> None:
    """Refuse two frames whose names show a mix-up."""
    if first.columns is None or second.columns is None or first.columns == second.columns:
        return
    if sorted(first.columns) == sorted(second.columns):
        raise ValueError(
            f"{second.name} has the columns of {first.name} in another order, "
            f"{reprlib.repr(second.columns)} against {reprlib.repr(first.columns)}; "
            "select them in the same order"
        )
