"""k-means, seeded by canopies."""

from __future__ import annotations

import sys
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._input import Rows, as_space, as_spaces, read
from ._util.arguments import (
    check_choice,
    check_integer,
    check_metric,
    check_n_jobs,
    check_number,
    check_seed,
)
from ._util.types import Indices

EUCLIDEAN = check_metric("euclidean")


@dataclass(frozen=True, eq=False)
class KMeansResult:
    """What `kmeans` found.

    Attributes
    ----------
    centers : ndarray of float64, one row for each cluster
    labels : ndarray of int64
        For each row, its nearest center. Ties go to the first.
    inertia : float
        The sum of the squared distances from the rows to their centers.
    n_iter : int
    """

    centers: NDArray[np.float64]
    labels: Indices
    inertia: float
    n_iter: int


def kmeans_init(
    X: Any,
    n_clusters: int,
    random_state: int | np.random.RandomState | np.random.Generator | None = None,
    *,
    n_jobs: int | None = -1,
) -> NDArray[np.float64]:
    """Choose seeds for k-means. Use it as ``KMeans(init=canopies.kmeans_init, n_init=1)``.

    It finds about ten times `n_clusters` canopies on a sample, takes the mean and the count of the
    rows nearest each, and merges those down by Ward's method.

    Parameters
    ----------
    X
        Dense or sparse rows, as `stream` takes them.
    n_clusters : int
        At most the number of rows.
    random_state : int, RandomState, Generator or None
        None draws a fresh seed.
    n_jobs : int or None
        As in `stream`.

    Returns
    -------
    ndarray of float64, of shape (n_clusters, n_columns)
        Seeds repeat only if there are fewer distinct rows than `n_clusters`.
    """
    seed = seed_from(random_state)
    space = as_space(X, EUCLIDEAN, check_n_jobs(n_jobs), "X")
    return _seeds(space, _check_n_clusters(n_clusters, len(space)), seed)


def kmeans(
    data: Any,
    n_clusters: int,
    *,
    init: Literal["canopy"] | ArrayLike = "canopy",
    max_iter: int = 300,
    tol: float = 1e-4,
    seed: int | None = 0,
    n_jobs: int | None = -1,
) -> KMeansResult:
    """Run Lloyd's algorithm, exactly: the labels are those of a plain loop that sums in float64.

    As in scikit-learn, a cluster that falls empty takes the row farthest from its center. With
    fewer distinct rows than `n_clusters` some stay empty, and there is a warning.

    Parameters
    ----------
    data
        Dense rows, as `stream` takes them.
    n_clusters : int
        At most the number of rows.
    init : "canopy" or array of shape (n_clusters, n_columns)
        The first centers. By default they come from `kmeans_init`.
    max_iter : int
    tol : float
        The run stops when no label changes, or when the centers' squared moves sum to at most
        `tol` times the mean variance of the columns.
    seed : int or None
        For ``init="canopy"``. None draws a fresh seed.
    n_jobs : int or None
        As in `stream`. The result does not depend on it.

    Returns
    -------
    KMeansResult
        With `centers`, `labels`, `inertia` and `n_iter`. The labels refer to the final centers.
    """
    most = min(check_integer(max_iter, "max_iter", 1), sys.maxsize)
    tolerance, checked_seed = check_number(tol, "tol"), check_seed(seed)
    arguments = {"data": data}
    if isinstance(init, str):
        check_choice(init, "init", "canopy")
    else:
        arguments["init"] = init
    rows = {name: read_dense(argument, name) for name, argument in arguments.items()}
    space, *given = as_spaces(rows, EUCLIDEAN, check_n_jobs(n_jobs))
    count = _check_n_clusters(n_clusters, len(space))
    if given and len(given[0]) != count:
        raise ValueError(f"init has {len(given[0])} rows, but n_clusters={count}")
    start = given[0] if given else as_space(_seeds(space, count, checked_seed), EUCLIDEAN, 1)
    centers, labels, inertia, n_iter = _core.kmeans(space, start, most, tolerance)
    if (found := np.count_nonzero(np.bincount(labels))) < count:
        warnings.warn(
            f"only {found} of the {count} clusters have rows; the data has fewer distinct rows "
            "than n_clusters, or the run stopped too early to refill the others",
            stacklevel=2,
        )
    return KMeansResult(centers.reshape(count, -1), labels, inertia, n_iter)


def read_dense(data: Any, name: str) -> Rows:
    rows = read(data, EUCLIDEAN, name)
    if rows.kind == "sparse":
        raise TypeError(
            f"kmeans takes dense rows, but {name} is sparse; pass {name}.toarray(), or use "
            "scikit-learn's KMeans(init=canopies.kmeans_init, n_init=1)"
        )
    return rows


def seed_from(random_state: object) -> int:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8))
    if random_state is None:
        return check_seed(None)
    return check_integer(random_state, "random_state", 0, 2**64 - 1)


def _check_n_clusters(n_clusters: object, n_rows: int) -> int:
    count = check_integer(n_clusters, "n_clusters", 1)
    if count > n_rows:
        raise ValueError(f"n_clusters={count} is more than the number of rows, n_samples={n_rows}")
    return count


def _seeds(space: _core.Space, count: int, seed: int) -> NDArray[np.float64]:
    return _core.kmeans_seeds(space, count, seed).reshape(count, -1)
