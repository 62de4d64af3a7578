"""The same things in two tables."""

from __future__ import annotations

import reprlib
from dataclasses import dataclass
from typing import Any

from .. import _core
from .._util.arguments import check_n_jobs
from .._util.progress import Progress, check_progress
from .._util.types import Distances, Indices
from .cells import Columns, as_cells, compared_headings, read_columns


@dataclass(frozen=True, eq=False, repr=False)
class Matches:
    """What `match` found, in the order of the left rows.

    Attributes
    ----------
    left, right : ndarray of int64
        The two rows of each match.
    scores : ndarray of float64
        From 0 to 1, higher for a surer match.
    columns : tuple of str
        The columns that were compared; empty for a lone one.
    """

    left: Indices
    right: Indices
    scores: Distances
    columns: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Matches(pairs={len(self.left)})"


def match(
    left: Any, right: Any, *, n_jobs: int | None = -1, progress: bool | None = None
) -> Matches:
    """Pair the rows of two tables that stand for one thing, each row at most once.

    It needs no labels and no threshold. A row that fits two rows about equally well matches
    neither, so `dedupe` a table that has duplicates of its own first. Equal rows pair up in
    their order.

    Parameters
    ----------
    left, right
        Strings, columns or data frames. The columns that both have, by name, are compared, but for
        row ids. Two lone columns are compared whatever their names.
    n_jobs : int or None
        Threads, as in scikit-learn: -1 is every core. The result does not depend on it.
    progress : bool or None
        Whether to show a progress bar. By default, on a terminal after a second.

    Examples
    --------
    >>> found = canopies.match(["Sony PS-LX350H turntable"], ["Sony radio", "Sony PSLX350H"])
    >>> found.left, found.right
    (array([0]), array([1]))
    """
    threads, show = check_n_jobs(n_jobs), check_progress(progress)
    tables = _with_shared_columns(read_columns(left, "left"), read_columns(right, "right"))
    headings = compared_headings(tables)
    sizes = [len(table[headings[0]]) for table in tables]
    cells = as_cells(tables, headings, threads)
    del tables
    with Progress(sum(sizes), show) as bar:
        found = _core.matches(cells, sizes[0], bar.report)
    return Matches(*found, tuple(filter(None, headings)))


def _with_shared_columns(left: Columns, right: Columns) -> list[Columns]:
    if len(left) == len(right) == 1:
        return [left, dict(zip(left, right.values(), strict=True))]
    # The exact name wins over one in another case.
    theirs = {heading.strip().casefold(): cells for heading, cells in right.items()} | right
    found = {
        heading: theirs.get(heading, theirs.get(heading.strip().casefold())) for heading in left
    }
    shared = {heading: cells for heading, cells in found.items() if cells is not None}
    if not shared:
        raise ValueError(
            f"left and right have no column in common, {reprlib.repr(list(left))} against "
            f"{reprlib.repr(list(right))}; give the columns to compare the same names"
        )
    return [{heading: left[heading] for heading in shared}, shared]
