"""Duplicates within one table."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._input.reader import cells_of, is_missing
from .._util.arguments import check_n_jobs
from .._util.progress import Progress, check_progress
from .._util.types import Distances, Indices
from .cells import as_cells, as_set, compared_headings, read_columns

NEW = -1
MOST_LABEL = 2**62


class Pairs(NamedTuple):
    i: Indices
    j: Indices
    score: Distances


@dataclass(frozen=True, eq=False, repr=False)
class Duplicates:
    """What `dedupe` found.

    Attributes
    ----------
    labels : ndarray of int64
        Each row's cluster, counted from 0 in the order of the clusters' first rows.
    representatives : ndarray of int64
        For each row, the most typical row of its cluster.
    scores : ndarray of float64
        From 0 to 1, how surely each row belongs with the rest of its cluster; 1 for a row alone.
    doubtful : tuple of three arrays
        ``(i, j, score)``: rows that were kept apart but may be duplicates, the likeliest first.
    columns : tuple of str
        The columns that were compared; empty for a lone one.
    """

    labels: Indices
    representatives: Indices
    scores: Distances
    doubtful: Pairs
    columns: tuple[str, ...]

    def __repr__(self) -> str:
        clusters = np.count_nonzero(self.representatives == np.arange(len(self.labels)))
        return (
            f"Duplicates(rows={len(self.labels)}, clusters={clusters}, "
            f"doubtful={len(self.doubtful.i)})"
        )


def dedupe(
    records: Any,
    *,
    must_agree: str | Iterable[str] = (),
    known: Any = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Duplicates:
    """Cluster the rows that stand for one person, company, product, place or text.

    It needs no labels and no threshold. Where the evidence is not clear, rows stay apart and are
    listed as doubtful. Equal rows merge, unless most of their cells are empty or placeholders.

    Parameters
    ----------
    records
        Strings, a column or a data frame of up to 64 columns. Cells of any type are compared as
        text. A column of row ids is left out: serial numbers, UUIDs, or values that never repeat
        under a heading such as ``id``.
    must_agree : str or sequence of str
        Columns that must not disagree within a cluster. A missing cell disagrees with nothing.
    known : sequence of int, optional
        Each row's label from an earlier run, or -1 (or a missing cell) for a new row. Known
        clusters keep their labels, and never merge or split. New ones get labels above them all.
    n_jobs : int or None
        Threads, as in scikit-learn: -1 is every core. The result does not depend on it.
    progress : bool or None
        Whether to show a progress bar. By default, on a terminal after a second.

    Examples
    --------
    >>> canopies.dedupe(["Ormsby Freight 7", "Ormsby Frieght 7", "Ormsby Freight 8"]).labels
    array([0, 0, 1])
    """
    threads, show = check_n_jobs(n_jobs), check_progress(progress)
    table = read_columns(records, "records")
    pinned = _check_headings(must_agree, list(table))
    headings = compared_headings([table], kept=pinned)
    rows = len(table[headings[0]])
    earlier = np.full(rows, NEW) if known is None else _check_known(known, rows)
    cells = as_cells([table], headings, threads)
    del table
    with Progress(rows, show) as bar:
        representatives, scores, doubtful = _core.dedupe(
            cells, as_set(pinned, headings), earlier, bar.report
        )
    labels = _number_clusters(representatives, earlier)
    return Duplicates(
        labels, representatives, scores, Pairs(*doubtful), tuple(filter(None, headings))
    )


def _check_headings(must_agree: str | Iterable[str], headings: list[str]) -> list[str]:
    if not isinstance(must_agree, Iterable):
        raise TypeError(
            f"must_agree must be a column's name or a list of them, got {reprlib.repr(must_agree)}"
        )
    chosen = list(map(str, [must_agree] if isinstance(must_agree, str) else must_agree))
    for heading in chosen:
        if heading not in headings:
            has = f"the columns {reprlib.repr(headings)}" if any(headings) else "no named columns"
            raise ValueError(f"must_agree names {heading!r}, but records has {has}")
    return chosen


def _check_known(known: Any, rows: int) -> Indices:
    cells = cells_of(known, "known")
    if len(cells) != rows:
        raise ValueError(f"known has {len(cells):,} labels, but records has {rows:,} rows")
    labels = [cell if type(cell) is int or not is_missing(cell) else NEW for cell in cells]
    for row, label in enumerate(labels):
        is_number = isinstance(label, int | float | np.number) and not isinstance(label, bool)
        if not (is_number and NEW <= label <= MOST_LABEL and label % 1 == 0):
            raise ValueError(
                f"row {row} of known is {reprlib.repr(label)}; a label is a whole number from 0, "
                "or -1 for a new row"
            )
    return np.array(list(map(int, labels)), np.int64)


def _number_clusters(representatives: Indices, earlier: Indices) -> Indices:
    label_of = np.full(len(earlier), NEW)
    is_known = earlier != NEW
    label_of[representatives[is_known]] = earlier[is_known]
    new, first_rows = np.unique(representatives[label_of[representatives] == NEW], True)
    label_of[new[np.argsort(first_rows)]] = earlier.max(initial=NEW) + 1 + np.arange(len(new))
    return label_of[representatives]
