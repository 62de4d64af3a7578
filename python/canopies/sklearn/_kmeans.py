"""k-means as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from .._input import Rows, as_space
from .._kmeans import EUCLIDEAN, kmeans, read_dense
from .._neighbors.nearest import nearest
from .._util.arguments import check_n_jobs
from .._util.extras import needs_extra
from .._util.types import Distances, Indices
from ._shared import check_features, seed_of

with needs_extra("sklearn", "CanopyKMeans"):
    from sklearn.base import (
        BaseEstimator,
        ClassNamePrefixFeaturesOutMixin,
        ClusterMixin,
        TransformerMixin,
    )
    from sklearn.utils.validation import check_is_fitted


class CanopyKMeans(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    ClusterMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    """Exact k-means on dense rows, seeded by canopies.

    Parameters
    ----------
    n_clusters, init, max_iter, tol, n_jobs
        As in `canopies.kmeans`.
    random_state : int, RandomState, Generator or None
        An integer is the `seed` of `canopies.kmeans`. None draws from NumPy's global state.

    Attributes
    ----------
    cluster_centers_ : ndarray of float64, of shape (n_clusters, n_features)
    labels_ : ndarray of int64
        Equal to ``predict(X)``.
    inertia_ : float
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Literal["canopy"] | ArrayLike = "canopy",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the centers. `y` is ignored."""
        found = kmeans(
            self._read(X, reset=True),
            self.n_clusters,
            init=self.init,
            max_iter=self.max_iter,
            tol=self.tol,
            seed=seed_of(self.random_state),
            n_jobs=self.n_jobs,
        )
        self.cluster_centers_, self.labels_ = found.centers, found.labels
        self.inertia_, self.n_iter_ = found.inertia, found.n_iter
        self._n_features_out = len(found.centers)
        return self

    def predict(self, X: Any) -> Indices:
        """Each row's nearest center. Ties go to the first."""
        return self._nearest(X)[0]

    def score(self, X: Any, y: object = None) -> float:
        """Minus the sum of the squared distances to the nearest centers. `y` is ignored."""
        return -float(np.square(self._nearest(X)[1]).sum())

    def transform(self, X: Any) -> Distances:
        """The distance from each row to each center."""
        from scipy.spatial.distance import cdist

        check_is_fitted(self)
        rows = self._read(X, reset=False)
        as_space(rows, EUCLIDEAN, check_n_jobs(self.n_jobs))  # Refuses NaN, with its row.
        return np.asarray(cdist(rows.data, self.cluster_centers_))

    def _nearest(self, X: Any) -> tuple[Indices, Distances]:
        check_is_fitted(self)
        return nearest(self._read(X, reset=False), self.cluster_centers_, n_jobs=self.n_jobs)

    def _read(self, X: Any, reset: bool) -> Rows:
        rows = read_dense(X, "X")
        check_features(self, X, rows, reset)
        return rows
