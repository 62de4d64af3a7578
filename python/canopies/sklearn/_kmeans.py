"""k-means as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._input import Rows, as_space, as_spaces
from .._refine.lloyd import (
    EUCLIDEAN,
    Init,
    NInit,
    check_kmeans_metric,
    evaluate,
    fit,
    read_dense,
)
from .._util.arguments import Metric, check_n_jobs, check_weights
from .._util.extras import needs_extra
from .._util.types import Array, Indices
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
    n_clusters, metric, init, n_init, max_iter, tol, n_jobs
        As in `canopies.kmeans`.
    random_state : int, RandomState, Generator or None
        An integer is the `seed` of `canopies.kmeans`. None draws from NumPy's global state.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Float32 if `X` is, and otherwise float64.
    labels_ : ndarray of int64
        Equal to ``predict(X)``.
    inertia_ : float
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str = "euclidean",
        init: Init = "canopy",
        n_init: NInit = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centers. `y` is ignored."""
        rows = self._read(X, reset=True)
        dtype = _float_type(rows)
        centers, self.labels_, self.inertia_, self.n_iter_ = fit(
            rows,
            self.n_clusters,
            weights=check_weights(sample_weight, len(rows), "sample_weight"),
            metric=self.metric,
            init=self.init,
            n_init=self.n_init,
            max_iter=self.max_iter,
            tol=self.tol,
            seed=seed_of(self.random_state),
            n_jobs=self.n_jobs,
            float32=dtype is np.float32,
        )
        self.cluster_centers_ = centers.astype(dtype, copy=False)
        self._n_features_out = len(centers)
        return self

    def fit_predict(
        self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Indices:
        """`fit`, and then `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(
        self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """`fit`, and then `transform`."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Indices:
        """Each row's nearest center. Ties go to the first."""
        _, space, centers, metric = self._beside_centers(X)
        if metric.direction_only:
            return centers.nearest(space, 1)[0]
        return _core.kmeans_labels(space, centers)

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X` about the centers. `y` is ignored."""
        _, space, centers, metric = self._beside_centers(X)
        weights = check_weights(sample_weight, len(space), "sample_weight")
        return -evaluate(space, weights, centers, metric)[1]

    def transform(self, X: Any) -> Array:
        """The distance from each row to each center; float32 if both are."""
        rows, space, centers, metric = self._beside_centers(X)
        float32 = _float_type(rows) == np.asarray(self.cluster_centers_).dtype == np.float32
        if metric.direction_only:
            return _cosine_distances(space, centers, float32, check_n_jobs(self.n_jobs))
        return _core.kmeans_distances(space, centers, float32).reshape(len(space), -1)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Release 0.1.0 had neither.
        super().__setstate__({"metric": "euclidean", "n_init": "auto"} | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _beside_centers(self, X: Any) -> tuple[Rows, _core.Space, _core.Space, Metric]:
        check_is_fitted(self)
        rows, metric = self._read(X, reset=False), check_kmeans_metric(self.metric)
        arguments = {"X": rows, "centers": read_dense(self.cluster_centers_, "cluster_centers_")}
        space, centers = as_spaces(arguments, metric, check_n_jobs(self.n_jobs))
        if not len(centers):
            raise ValueError("cluster_centers_ is empty")
        return rows, space, centers, metric

    def _read(self, X: Any, reset: bool) -> Rows:
        rows = read_dense(X, "X")
        check_features(self, X, rows, reset)
        return rows


def _float_type(rows: Rows) -> type[np.floating]:
    """As in scikit-learn, all but float32 becomes float64."""
    is_float32 = rows.kind == "dense" and rows.data.dtype.type is np.float32
    return np.float32 if is_float32 else np.float64


def _cosine_distances(
    space: _core.Space, centers: _core.Space, float32: bool, threads: int
) -> Array:
    """Between points of unit length, it is half the squared euclidean distance."""
    rows, points = (_core.unit_rows(part).reshape(len(part), -1) for part in (space, centers))
    spaces = as_space(rows, EUCLIDEAN, threads), as_space(points, EUCLIDEAN, threads)
    distances = _core.kmeans_distances(*spaces, float32).reshape(len(rows), -1)
    distances *= distances
    distances /= 2
    distances[~rows.any(axis=1)] = 1
    distances[:, ~points.any(axis=1)] = 1
    return distances
