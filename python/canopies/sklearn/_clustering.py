"""Canopy clustering as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from .._input import Rows, as_spaces, read, stack
from .._input.rows import DenseRows, Origin
from .._neighbors.nearest import nearest
from .._run import cluster
from .._suggest import suggest
from .._util.arguments import check_metric, check_n_jobs
from .._util.extras import needs_extra
from .._util.types import Distances, Indices, MemberRule, MetricLike, OrderLike
from ._shared import check_features, seed_of

with needs_extra("sklearn", "CanopyClustering"):
    from scipy import sparse
    from sklearn.base import (
        BaseEstimator,
        ClassNamePrefixFeaturesOutMixin,
        ClusterMixin,
        TransformerMixin,
    )
    from sklearn.utils._set_output import _get_output_config
    from sklearn.utils.validation import check_is_fitted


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
        rows = self._read(X, reset=False)
        centers = self._centers()
        labels, distances = self._nearest(rows, centers)
        left = np.flatnonzero(distances > self.t2_ if self.inclusive else distances >= self.t2_)
        if len(left):
            rules = self._rules(order="input", members="remaining")
            found = left[cluster(rows.take(left), self.t2_, self.t2_, **rules).center_indices]
            new_centers = _as_centers(rows.take(found))
            new_labels, new_distances = self._nearest(rows, new_centers)
            labels = np.where(new_distances < distances, new_labels + len(centers), labels)
            self.cluster_centers_ = stack([centers, new_centers]).data
            self.center_indices_ = np.append(self.center_indices_, found + self.n_samples_seen_)
        self.labels_ = labels
        self.n_samples_seen_ += len(labels)
        self.__dict__.pop("canopies_", None)
        return self

    def predict(self, X: Any) -> Indices:
        """The nearest center of each row. Ties go to the first."""
        check_is_fitted(self)
        return self._nearest(self._read(X, reset=False), self._centers())[0]

    def transform(self, X: Any) -> Any:
        """A sparse array with a column for each center, and a 1 where a row is within t1 of it.

        After ``set_output``, it is a dense data frame.
        """
        check_is_fitted(self)
        arguments = {"X": self._read(X, reset=False), "centers": self._centers()}
        rows, centers = as_spaces(arguments, check_metric(self.metric), check_n_jobs(self.n_jobs))
        starts, columns = centers.within(rows, self.t1_, self.inclusive)
        # Some of scikit-learn's solvers refuse 64-bit indices.
        index = np.int32 if len(columns) < 2**31 else np.int64
        parts = np.ones(len(columns)), columns.astype(index), starts.astype(index)
        matrix = sparse.csr_array(parts, shape=(len(rows), len(centers)))
        wants_frame = _get_output_config("transform", self)["dense"] != "default"
        return matrix.toarray() if wants_frame else matrix

    def _start(self, X: Any, order: OrderLike) -> Self:
        # A fit that fails must not leave old centers beside a new number of features.
        self.__dict__.pop("cluster_centers_", None)
        rows = self._read(X, reset=True)
        rules = self._rules(order=order, seed=seed_of(self.random_state))
        targets = {name: getattr(self, name) for name in ("n_canopies", "memberships", "recall")}
        t1, t2 = self.t1, self.t2
        if any(target is not None for target in targets.values()):
            t1, t2 = suggest(rows, t1=t1, t2=t2, **targets, **rules)
        self.canopies_ = result = cluster(rows, t1, t2, **rules)
        centers = _as_centers(rows.take(result.center_indices))
        self.labels_ = self._nearest(rows, centers)[0]
        self.t1_: float = result.t1
        self.t2_: float = result.t2
        self.n_samples_seen_ = result.n_rows
        self.center_indices_ = result.center_indices.copy()
        self.cluster_centers_ = centers.data
        return self

    def _rules(self, **others: Any) -> dict[str, Any]:
        shared = ("metric", "members", "inclusive", "n_jobs")
        return {name: getattr(self, name) for name in shared} | others

    def _nearest(self, rows: Rows, centers: Rows) -> tuple[Indices, Distances]:
        return nearest(rows, centers, metric=self.metric, n_jobs=self.n_jobs)

    def _read(self, X: Any, reset: bool) -> Rows:
        rows = read(X, check_metric(self.metric), "X")
        check_features(self, X, rows, reset)
        return rows

    def _centers(self) -> Rows:
        # Not read again: release 0.1.0 kept bytes here that `read` would take for packed bits.
        if isinstance(self.cluster_centers_, np.ndarray):
            return DenseRows(self.cluster_centers_, Origin("centers"))
        return read(self.cluster_centers_, check_metric(self.metric), "centers")

    @property
    def _n_features_out(self) -> int:
        return len(self.center_indices_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        try:
            metric = check_metric(self.metric)
        except (TypeError, ValueError):
            return tags  # Tags are read before `fit`, which is where a bad metric is reported.
        takes_anything = metric.function is not None
        takes = tags.input_tags
        takes.sparse = takes_anything or "sparse" in metric.kinds
        takes.string = takes_anything or "strings" in metric.kinds
        takes.one_d_array = takes.string
        takes.two_d_array = takes_anything or "dense" in metric.kinds
        takes.allow_nan = takes_anything
        return tags


def _as_centers(rows: Rows) -> Rows:
    """The same rows under the name by which a callable metric gets them first."""
    return type(rows)(rows.data, Origin("centers"))
