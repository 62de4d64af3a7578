"""Weights, starts and cosine in k-means, and its estimator."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import SIMD_LEVELS, blobs, forced

import canopies
from canopies.sklearn import CanopyKMeans

SEEDINGS = ["canopy", "k-means++"]
X = blobs(2000, 5)
WEIGHTS = np.random.default_rng(0).lognormal(size=len(X))


def assert_same_fit(found, expected):
    assert np.array_equal(found.centers, expected.centers)
    assert np.array_equal(found.labels, expected.labels)


def test_weights_stand_for_copies():
    counts = np.random.default_rng(0).integers(4, size=len(X))
    found = canopies.kmeans(X, 9, weights=counts, init=X[:9], tol=0)
    expected = canopies.kmeans(X.repeat(counts, axis=0), 9, init=X[:9], tol=0)
    np.testing.assert_allclose(found.centers, expected.centers)
    assert found.inertia == pytest.approx(expected.inertia)
    assert np.array_equal(found.labels, canopies.nearest(X, found.centers)[0])


@pytest.mark.parametrize("init", SEEDINGS)
@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**900])
def test_the_unit_of_the_weights_changes_only_the_inertia(init, scale):
    for weights, scaled in (WEIGHTS, WEIGHTS * scale), (None, np.full(len(X), scale)):
        expected = canopies.kmeans(X, 9, weights=weights, init=init)
        found = canopies.kmeans(X, 9, weights=scaled, init=init)
        assert_same_fit(found, expected)
        assert found.inertia == expected.inertia * scale


@pytest.mark.parametrize("init", SEEDINGS)
@pytest.mark.parametrize("light", [0, 1e-300, 1e-12])
@pytest.mark.parametrize("per_cluster", [1, 40])
def test_the_seeds_find_a_few_heavy_rows_among_many_light_ones(init, light, per_cluster):
    rng = np.random.default_rng(0)
    truth = np.indices((3, 3)).reshape(2, -1).T
    heavy = truth.repeat(per_cluster, axis=0) + rng.normal(size=(9 * per_cluster, 2)) / 100
    rows = np.r_[rng.normal(size=(30_000, 2)) * 300, heavy]
    weights = np.r_[np.full(30_000, light), np.ones(len(heavy))]
    found = canopies.kmeans(rows, 9, weights=weights, init=init, max_iter=1)
    assert cdist(truth, found.centers).min(axis=1).max() < 0.05


def test_weighted_seeds_are_as_good_as_scikit_learns():
    rows = blobs(20_000, 3, clusters=100)
    weights = np.random.default_rng(0).pareto(1, len(rows)) * np.exp(rows[:, 0])
    theirs = KMeans(40, random_state=0).fit(rows, sample_weight=weights).inertia_
    assert canopies.kmeans(rows, 40, weights=weights).inertia < 1.01 * theirs


@pytest.mark.parametrize("k", [3, 30, 1200])
def test_k_means_plus_plus_is_as_good_as_scikit_learns(k):
    def after_one_step(init, seed=0):
        return canopies.kmeans(X, k, init=init, max_iter=1, seed=seed).inertia

    seeds = range(1 + 100 // k)
    ours = np.mean([after_one_step("k-means++", seed) for seed in seeds])
    theirs = np.mean([after_one_step(kmeans_plusplus(X, k, random_state=s)[0]) for s in seeds])
    assert ours == pytest.approx(theirs, rel=0.12)


@pytest.mark.parametrize("init", SEEDINGS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_no_option_depends_on_threads_instructions_or_container(init, metric):
    rows = blobs(5000, 19).astype(np.float32)
    options = {"init": init, "metric": metric, "weights": np.arange(5000) % 7, "max_iter": 5}
    expected = canopies.kmeans(pd.DataFrame(rows, dtype=float), 40, **options)
    for threads, level in enumerate(SIMD_LEVELS, 1):
        with forced(simd=level):
            assert_same_fit(canopies.kmeans(rows, 40, n_jobs=threads, **options), expected)


@pytest.mark.parametrize(("n_init", "runs"), [(1, 1), (4, 4), ("auto", 10)])
def test_the_best_of_a_callables_starts_is_kept(n_init, runs):
    starts = []

    def draw(rows, n_clusters, random_state):
        starts.append(rows[random_state.choice(len(rows), n_clusters, replace=False)])
        return starts[-1]

    found = canopies.kmeans(pd.DataFrame(X), 20, init=draw, n_init=n_init)
    inertias = {canopies.kmeans(X, 20, init=start).inertia for start in starts}
    assert (len(inertias), min(inertias)) == (runs, found.inertia)


@pytest.mark.parametrize("init", [*SEEDINGS, canopies.kmeans_init])
def test_more_starts_lower_the_inertia(init):
    rows = np.random.default_rng(0).random((1500, 2))
    one, many = (canopies.kmeans(rows, 40, init=init, n_init=n) for n in (1, 12))
    assert many.inertia < one.inertia
    if isinstance(init, str):
        assert_same_fit(canopies.kmeans(rows, 40, init=init, n_init="auto"), one)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_cosine_is_a_plain_spherical_k_means(weights):
    units = X / np.linalg.norm(X, axis=1, keepdims=True)
    each, centers = np.ones(len(X)) if weights is None else weights, X[:12]
    for _ in range(6):
        labels = cdist(X, centers, "cosine").argmin(axis=1)
        centers = np.array([each[labels == at] @ units[labels == at] for at in range(12)])
    rows = X * np.random.default_rng(0).lognormal(0, 9, (len(X), 1))
    options = {"metric": "cosine", "weights": weights, "max_iter": 6, "tol": 0}
    found = canopies.kmeans(rows, 12, init=X[:12], **options)
    np.testing.assert_allclose(found.centers, centers / np.linalg.norm(centers, axis=1)[:, None])
    distances = cdist(X, centers, "cosine")
    assert np.array_equal(found.labels, distances.argmin(axis=1))
    assert found.inertia == pytest.approx(each @ distances.min(axis=1))


def test_under_cosine_zero_rows_and_opposite_ones_are_at_1():
    rows = [[0, 0], [2, 0], [0, 3], [5, 0]]
    model = CanopyKMeans(2, metric="cosine", init=[[0, 1], [1, 0]]).fit(rows)
    assert (model.labels_.tolist(), model.inertia_) == ([0, 1, 0, 1], 1)
    np.testing.assert_allclose(model.transform(rows[:2]), [[1, 1], [1, 0]])
    assert canopies.kmeans([-1, 1], 1, metric="cosine").inertia == 2


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_estimator_agrees_with_the_function_and_with_itself(metric, dtype, weights):
    rows, options = X.astype(dtype), {"metric": metric, "max_iter": 3}
    model = CanopyKMeans(30, random_state=4, **options)
    distances = model.fit_transform(rows, sample_weight=weights)
    found = canopies.kmeans(rows, 30, weights=weights, seed=4, **options)
    assert (found.centers.dtype, distances.dtype) == (np.float64, dtype)
    assert model.cluster_centers_.dtype == dtype
    assert np.array_equal(model.cluster_centers_, found.centers.astype(dtype))
    assert np.array_equal(model.labels_, model.predict(rows))
    assert np.array_equal(model.labels_, model.fit_predict(rows, sample_weight=weights))
    expected = cdist(rows, model.cluster_centers_, metric)
    np.testing.assert_allclose(distances, expected, rtol=100 * np.finfo(dtype).eps, atol=1e-14)
    assert model.score(rows, sample_weight=weights) == pytest.approx(-model.inertia_, rel=1e-12)


@pytest.mark.parametrize("k", [1, 3, 8, 9, 200])
@pytest.mark.parametrize("width", [2, 21])
def test_predict_and_score_settle_ties_as_nearest_does(k, width):
    rows = np.random.default_rng(0).integers(4, size=(3000, width)) / 10
    model = CanopyKMeans(1).fit(rows)
    model.cluster_centers_ = rows[:k]
    labels, distances = canopies.nearest(rows, rows[:k])
    assert np.array_equal(model.predict(rows), labels)
    assert model.score(rows) == pytest.approx(-distances @ distances, rel=1e-12)


def test_the_labels_are_those_of_the_rounded_centers():
    rows = (1e6 + np.random.default_rng(0).random((3000, 2)) * 3).astype(np.float32)
    model = CanopyKMeans(20).fit(rows)
    assert not np.array_equal(model.labels_, canopies.kmeans(rows, 20).labels)
    assert np.array_equal(model.labels_, model.predict(rows))


@pytest.mark.parametrize(
    ("n", "width", "k"), [(1, 1, 1), (3001, 2, 9), (203, 700, 17), (70, 3, 64)]
)
def test_transform_loses_no_digits_far_from_the_origin(n, width, k):
    rows = np.random.default_rng(0).normal(size=(n, width)) + 1e9
    model = CanopyKMeans(k).fit(rows)
    expected = model.transform(rows)
    np.testing.assert_allclose(expected, cdist(rows, model.cluster_centers_), rtol=1e-13)
    for level in SIMD_LEVELS:
        with forced(simd=level):
            assert np.array_equal(model.transform(rows), expected)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 1e4), (1e-25, 0), (1e25, 0)])
@pytest.mark.parametrize(("n", "width", "k"), [(301, 2, 9), (203, 700, 17), (70, 65, 64)])
def test_float32_rows_keep_their_digits_and_labels(n, width, k, scale, shift):
    rows = (np.random.default_rng(0).normal(size=(n, width)) * scale + shift).astype(np.float32)
    model = CanopyKMeans(k).fit(rows)
    expected, found = cdist(rows, model.cluster_centers_), model.transform(rows)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, rtol=4e-7)
    for level in SIMD_LEVELS:
        with forced(simd=level):
            assert np.array_equal(model.transform(rows), found)
            assert np.array_equal(model.predict(rows), expected.argmin(axis=1))


def test_many_wide_centers_predict_and_score_by_their_distances():
    rows = blobs(900, 400, latent=10)
    model = CanopyKMeans(700, init=rows[:700], max_iter=1).fit(rows)
    distances = cdist(rows, model.cluster_centers_)
    assert np.array_equal(model.predict(rows), distances.argmin(axis=1))
    assert model.score(rows) == pytest.approx(-np.square(distances.min(axis=1)).sum())


@parametrize_with_checks(
    [CanopyKMeans(2)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "as for KMeans, copies change the draws"
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
