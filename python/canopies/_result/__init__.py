"""The result of a run. `Canopies` is defined here, where pickles look for it, and calls:

pairs   the pairs of rows that share a canopy
sizes   the picture of the sizes
file    the saved form
"""

from __future__ import annotations

import operator
import os
import reprlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from importlib import import_module
from typing import Any, Literal, SupportsIndex, overload

import numpy as np

from .._core import Canopy, Memberships, components
from .._util.arguments import check_choice, check_n_jobs
from .._util.csr import csr_array
from .._util.types import Indices, MemberRule
from . import file
from .pairs import BATCH_SIZE, count_pairs, pairs
from .sizes import plot_sizes


@dataclass(frozen=True, eq=False, repr=False)
class Canopies(Sequence[Canopy]):
    """An immutable sequence of `Canopy`, in the order found. It holds no reference to the data.

    Attributes
    ----------
    t1, t2 : float
        The thresholds that were used.
    metric : str
        The metric's name, or ``"callable"``.
    seed : int or None
        The seed that was used, if the order was random or the search approximate.
    tight_metric : str or None
        In a run with two metrics, the one that `t2` belongs to.
    order : "random", "input", "density" or "given"
        A permutation is not kept. Any that starts with `center_indices` gives the same run.
    members : "all" or "remaining"
    inclusive : bool
        These three are None in a result that release 0.1.0 saved, which did not record them.
    max_size, max_core : int or None
        The caps, if there were any.
    search_recall : float
        The share of the true members that were found, as measured on a sample. 1 if exact.
    """

    # Pickles give the fields by position, and files by name. So a new option goes last, with the
    # default that older results imply, and with a check in `file.OPTIONS`.
    _memberships: Memberships
    t1: float
    t2: float
    metric: str
    seed: int | None
    tight_metric: str | None = None
    order: Literal["random", "input", "density", "given"] | None = None
    members: MemberRule | None = None
    inclusive: bool | None = None
    max_size: int | None = None
    max_core: int | None = None
    search_recall: float = 1.0

    @property
    def n_rows(self) -> int:
        """The number of data rows."""
        return self._memberships.n_rows

    @property
    def n_memberships(self) -> int:
        """The sum of the canopies' sizes."""
        return self._memberships.total

    @property
    def nbytes(self) -> int:
        """The memory held. It grows by the arrays and the index that are made on first use."""
        arrays = [value for value in vars(self).values() if isinstance(value, np.ndarray)]
        return self._memberships.nbytes + sys.getsizeof(self) + sum(a.nbytes for a in arrays)

    @cached_property
    def center_indices(self) -> Indices:
        """Each canopy's center, as a row number."""
        return _read_only(self._memberships.centers())

    @cached_property
    def sizes(self) -> Indices:
        """Each canopy's number of members."""
        return _read_only(self._memberships.sizes())

    @cached_property
    def core_labels(self) -> Indices:
        """For each row, the canopy whose core holds it. Its center need not be the nearest."""
        return _read_only(self._memberships.core_labels())

    def canopies_of(self, row: int) -> Indices:
        """The canopies that hold `row`, ascending. The first call builds an index."""
        return self._memberships.canopies_of(_position(row, self.n_rows, "row"))

    def to_sparse(self, *, n_jobs: int | None = -1) -> Any:
        """A boolean SciPy CSR array, with a row for each data row and a column for each canopy."""
        starts, columns = self._memberships.csr(check_n_jobs(n_jobs))
        flags = np.ones(len(columns), np.bool_)
        return csr_array(flags, columns, starts, width=len(self), feature="to_sparse")

    def to_frame(self, backend: str = "pandas") -> Any:
        """A data frame with a line for each membership: `canopy`, `center`, `member` and `core`.

        `backend` is ``"pandas"``, ``"polars"`` or ``"pyarrow"``, which must be installed.
        """
        library = import_module(check_choice(backend, "backend", "pandas", "polars", "pyarrow"))
        members, in_core = self._memberships.flattened()
        columns = {
            "canopy": np.arange(len(self)).repeat(self.sizes),
            "center": self.center_indices.repeat(self.sizes),
            "member": members,
            "core": in_core,
        }
        if backend == "pandas":
            return library.DataFrame(columns, copy=False)
        return library.DataFrame(columns) if backend == "polars" else library.table(columns)

    def pairs(
        self, batch_size: int = BATCH_SIZE, *, n_jobs: int | None = -1
    ) -> Iterator[tuple[Indices, Indices]]:
        """Batches ``(i, j)``, ``i < j``, of the rows that share a canopy: each pair once."""
        return pairs(self._memberships, batch_size, n_jobs)

    def count_pairs(self, *, n_jobs: int | None = -1) -> int:
        """The number of pairs that `pairs` would give, without listing them."""
        return count_pairs(self._memberships, n_jobs)

    def components(self) -> Indices:
        """For each row, its connected group of canopies. No canopy spans two groups."""
        return components(self._memberships)

    def plot_sizes(self) -> Any:
        """A matplotlib figure of the sizes of canopies and cores, and of memberships a row."""
        memberships = np.zeros(self.n_rows, np.int64)
        for canopy in self:
            memberships[canopy.members] += 1
        core_sizes = np.bincount(self.core_labels)
        return plot_sizes(self.sizes, core_sizes, memberships, self._title(len(self)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file that `canopies.load` reads. It appears whole or not at all."""
        file.write(path, self._memberships, self._options())

    def _title(self, shown: int) -> str:
        """For a picture of the first `shown` canopies."""
        count = f"{len(self):,} {'canopy' if len(self) == 1 else 'canopies'}"
        part = f"{shown:,} of " if shown < len(self) else ""
        cap = "" if self.max_size is None else f", max_size={self.max_size:,}"
        return f"{part}{count}, t1={self.t1:.4g}, t2={self.t2:.4g}{cap}"

    def _options(self) -> dict[str, Any]:
        """Every field after the first, but for those at their defaults."""
        values = {field: getattr(self, field.name) for field in fields(self)[1:]}
        return {field.name: value for field, value in values.items() if value != field.default}

    def __len__(self) -> int:
        return len(self._memberships)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Canopy: ...
    @overload
    def __getitem__(self, index: slice) -> list[Canopy]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Canopy | list[Canopy]:
        if isinstance(index, slice):
            return [self._memberships.canopy(at) for at in range(len(self))[index]]
        return self._memberships.canopy(_position(index, len(self), "canopy"))

    def __iter__(self) -> Iterator[Canopy]:
        return map(self._memberships.canopy, range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Canopies):
            return NotImplemented
        return self._memberships == other._memberships

    def __reduce__(self) -> tuple[Any, ...]:
        return Canopies, tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        facts = [f"{len(self):,} canopies of {self.n_rows:,} rows"]
        if len(self):
            sizes = self._memberships.sizes()
            facts.append(f"sizes {sizes.min():,} to {sizes.max():,}")
            facts.append(f"{self.n_memberships / self.n_rows:.2f} memberships a row")
        facts.append(f"metric={self.metric!r}, t1={self.t1:g}")
        if self.tight_metric:
            facts.append(f"tight_metric={self.tight_metric!r}")
        facts.append(f"t2={self.t2:g}")
        if self.max_size is not None:
            facts.append(f"max_size={self.max_size}, max_core={self.max_core}")
        if self.search_recall < 1:
            facts.append(f"search_recall={self.search_recall:.4f}")
        return f"Canopies({', '.join(facts)}, seed={self.seed})"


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
        memberships, options = file.read(path)
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)!r}: {error}") from None
    return Canopies(memberships, **options)


def check_result(result: object) -> None:
    if not isinstance(result, Canopies):
        raise TypeError(f"result must come from canopies.cluster, got {reprlib.repr(result)}")


def _read_only(array: Indices) -> Indices:
    array.flags.writeable = False
    return array


def _position(index: SupportsIndex, count: int, what: str) -> int:
    position = operator.index(index)
    if not -count <= position < count:
        raise IndexError(f"there is no {what} {position} among {count}")
    return position % count
