"""Canopy clustering as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from .._bits import Bits
from .._input import as_items, as_spaces, as_strings
from .._input.frames import check_column_order
from .._input.sparse import holds_sets
from .._neighbors.nearest import nearest
from .._run import cluster
from .._suggest import suggest
from .._util.arguments import check_metric, check_n_jobs
from .._util.extras import needs_extra
from .._util.types import Distances, Indices, MemberRule, MetricLike, OrderLike
from ._shared import refuse_masked, seed_of

with needs_extra("sklearn", "CanopyClustering"):
    from scipy import sparse
    from sklearn.base import (
        BaseEstimator,
        ClassNamePrefixFeaturesOutMixin,
        ClusterMixin,
        TransformerMixin,
    )
    from sklearn.utils.validation import check_is_fitted, validate_data


class CanopyClustering(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    ClusterMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    """Canopy clustering, with each row labelled by its nearest center.

    Parameters
    ----------
    t1, t2, metric, order, members, inclusive, n_jobs
        As in `canopies.stream`.
    n_canopies, memberships, recall : optional
        Targets for the thresholds that are left out, as in `canopies.suggest`.
    random_state : int, RandomState, Generator or None
        An integer is the `seed` of `canopies.cluster`. None draws from NumPy's global state.

    Attributes
    ----------
    cluster_centers_
        Copies of the rows that are centers: an array, a sparse matrix, `Bits` or a list.
    center_indices_ : ndarray of int64
        Their row numbers, counted through all the batches.
    labels_ : ndarray of int64
        The nearest center of each row of the last `X`.
    canopies_ : Canopies
        The overlapping canopies. `partial_fit` keeps no rows, and so does not set it.
    t1_, t2_ : float
        The thresholds in use.
    n_samples_seen_ : int
    """

    cluster_centers_: Any
    center_indices_: Indices
    labels_: Indices
    n_samples_seen_: int

    def __init__(
        self,
        t1: float | None = None,
        t2: float | None = None,
        *,
        n_canopies: int | None = None,
        memberships: float | None = None,
        recall: float | None = None,
        metric: MetricLike = "euclidean",
        order: OrderLike = "random",
        members: MemberRule = "all",
        inclusive: bool = False,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.t1 = t1
        self.t2 = t2
        self.n_canopies = n_canopies
        self.memberships = memberships
        self.recall = recall
        self.metric = metric
        self.order = order
        self.members = members
        self.inclusive = inclusive
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the canopies of `X`."""
        return self._start(X, self.order)

    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Add a batch. The centers are those of one run over all the batches in input order.

        A threshold that was left out is chosen from the first batch.
        """
        if not self.__sklearn_is_fitted__():
            del self._start(X, "input").canopies_
            return self
        rows = self._validate(X, reset=False)
        labels, distances = self._nearest(rows, self.cluster_centers_)
        left = np.flatnonzero(distances > self.t2_ if self.inclusive else distances >= self.t2_)
        if len(left):
            rules = self._rules(order="input", members="remaining")
            found = left[cluster(_take(rows, left), self.t2_, self.t2_, **rules).center_indices]
            centers = _take(rows, found)
            new_labels, new_distances = self._nearest(rows, centers)
            labels = np.where(new_distances < distances, new_labels + self._n_features_out, labels)
            self.cluster_centers_ = _join(self.cluster_centers_, centers)
            self.center_indices_ = np.append(self.center_indices_, found + self.n_samples_seen_)
        self.labels_ = labels
        self.n_samples_seen_ += len(labels)
        self.__dict__.pop("canopies_", None)
        return self

    def predict(self, X: Any) -> Indices:
        """The nearest center of each row. Ties go to the first."""
        check_is_fitted(self)
        return self._nearest(self._validate(X, reset=False), self.cluster_centers_)[0]

    def transform(self, X: Any) -> Any:
        """A sparse array with a column for each center, and a 1 where a row is within t1 of it."""
        check_is_fitted(self)
        arguments = {"X": self._validate(X, reset=False), "centers": self.cluster_centers_}
        rows, centers = as_spaces(arguments, check_metric(self.metric), check_n_jobs(self.n_jobs))
        starts, columns = centers.within(rows, self.t1_, self.inclusive)
        # Some of scikit-learn's solvers refuse 64-bit indices.
        index = np.int32 if len(columns) < 2**31 else np.int64
        parts = np.ones(len(columns)), columns.astype(index), starts.astype(index)
        return sparse.csr_array(parts, shape=(len(rows), len(centers)))

    def _start(self, X: Any, order: OrderLike) -> Self:
        # A fit that fails must not leave old centers beside a new number of features.
        self.__dict__.pop("cluster_centers_", None)
        rows = self._validate(X, reset=True)
        rules = self._rules(order=order, seed=seed_of(self.random_state))
        targets = {name: getattr(self, name) for name in ("n_canopies", "memberships", "recall")}
        t1, t2 = self.t1, self.t2
        if any(target is not None for target in targets.values()):
            t1, t2 = suggest(rows, t1=t1, t2=t2, **targets, **rules)
        self.canopies_ = result = cluster(rows, t1, t2, **rules)
        centers = _take(rows, result.center_indices)
        self.labels_ = self._nearest(rows, centers)[0]
        self.t1_: float = result.t1
        self.t2_: float = result.t2
        self.n_samples_seen_ = result.n_rows
        self.center_indices_ = result.center_indices.copy()
        self.cluster_centers_ = centers
        return self

    def _rules(self, **others: Any) -> dict[str, Any]:
        shared = ("metric", "members", "inclusive", "n_jobs")
        return {name: getattr(self, name) for name in shared} | others

    def _nearest(self, rows: Any, centers: Any) -> tuple[Indices, Distances]:
        return nearest(rows, centers, metric=self.metric, n_jobs=self.n_jobs)

    def _validate(self, X: Any, reset: bool) -> Any:
        """`X` as an array, a CSR matrix, `Bits` or a list."""
        metric = check_metric(self.metric)
        is_table = len(getattr(X, "shape", ())) == 2
        if "strings" in metric.kinds:
            rows: Any = as_strings(X, "X")
        elif isinstance(X, Bits):
            rows = X
        elif metric.function and not (is_table and (sparse.issparse(X) or type(X) is np.ndarray)):
            rows = as_items(X)
        elif "sets" in metric.kinds and not is_table and isinstance(X, Iterable) and holds_sets(X):
            rows = list(X)
        else:
            refuse_masked(X)
            check_column_order({"X": X}, metric.name)
            anything = {"dtype": None, "ensure_all_finite": False} if metric.function else {}
            return validate_data(self, X, reset=reset, accept_sparse="csr", **anything)
        if not len(rows):
            raise ValueError("X has no rows")
        if is_table:
            validate_data(self, X, reset=reset, skip_check_array=True)
        return rows

    @property
    def _n_features_out(self) -> int:
        return len(self.center_indices_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric not in ("haversine_km", "hamming", "levenshtein")
        return tags


def _take(rows: Any, chosen: Indices) -> Any:
    return [rows[row] for row in chosen] if isinstance(rows, list) else rows[chosen]


def _join(first: Any, second: Any) -> Any:
    if isinstance(first, list):
        return first + list(second)
    if isinstance(first, Bits) and isinstance(second, Bits):
        return Bits(np.vstack([first.packed, second.packed]), first.n_bits)
    parts = [part.unpack() if isinstance(part, Bits) else part for part in (first, second)]
    if any(map(sparse.issparse, parts)):
        return sparse.vstack(list(map(sparse.csr_array, parts)), format="csr")
    return np.vstack(parts)
