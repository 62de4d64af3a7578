"""The dense planner's choices, and top-k on enough rows for cells, packets and symmetry."""

import numpy as np
import pytest
from support import DENSE_SEARCHES, SIMD_LEVELS, blobs, forced, traced

import canopies


def cloud(n, width):
    return np.random.default_rng(0).normal(size=(n, width)).astype(np.float32)


def sheet(n, width, latent):
    """One cloud in few dimensions, which cells cannot divide and a projection keeps."""
    return cloud(n, latent) @ cloud(latent, width) / np.sqrt(width, dtype=np.float32)


def with_outliers(x):
    x[::97] *= 1e6
    x[::1001] *= 1e12
    return x


def with_zero_rows(x):
    x[::300] = 0
    return x


# Bytes pay only where there are vectors to multiply them.
needs_vectors = pytest.mark.skipif(SIMD_LEVELS == ["portable"], reason="no SIMD level")


@needs_vectors
@pytest.mark.parametrize("level", SIMD_LEVELS[1:])
@pytest.mark.parametrize(
    ("make", "radius", "expected"),
    [
        (lambda: cloud(50_000, 2), 0.03, "tree"),
        (lambda: cloud(10_000, 64), 6, "sketch"),
        (lambda: blobs(60_000, 16, clusters=100), 3, "cells"),
        (lambda: sheet(20_000, 256, 14), 1.5, "projected"),
    ],
    ids=["tree", "sketch", "cells", "projected"],
)
def test_the_planner_picks_the_search_that_suits(make, radius, expected, level):
    x = make()
    for ask in (
        lambda: canopies.cluster(x, radius, radius / 2),
        lambda: canopies.neighbors(x, k=3),
    ):
        with forced(simd=level), traced() as events:
            ask()
        assert any(expected in event for event in events), events


def test_one_query_builds_no_index():
    x = blobs(50_000, 16)
    with traced() as events:
        canopies.neighbors(x, x[:1], k=3)
    assert events - set(SIMD_LEVELS) == {"scan"}


@pytest.mark.parametrize("search", DENSE_SEARCHES)
def test_a_forced_search_is_the_one_that_runs(search):
    with forced(search), traced() as events:
        canopies.neighbors(cloud(500, 6), k=3)
    assert events & set(DENSE_SEARCHES) == {search}


CASES = {
    "space": (lambda: blobs(5000, 3), "euclidean"),
    "grid": (lambda: np.round(2 * blobs(4000, 4, clusters=3)), "euclidean"),
    "outliers": (lambda: with_outliers(blobs(3000, 7)), "euclidean"),
    "clusters": (lambda: blobs(3000, 20).astype("f4"), "euclidean"),
    "angles": (lambda: with_zero_rows(cloud(1500, 110)), "cosine"),
    "manhattan": (lambda: np.round(blobs(3000, 5), 1), "manhattan"),
    "chebyshev": (lambda: np.round(blobs(2000, 17)), "chebyshev"),
    "categories": (lambda: np.round(blobs(1500, 18) / 4), "hamming"),
    "places": (lambda: (blobs(3000, 2) * 9).clip(-90, 90), "haversine_km"),
}


@pytest.mark.parametrize("name", CASES)
def test_top_k_equals_measuring_every_pair(name):
    make, metric = CASES[name]
    x = make()
    radius = np.median(canopies.neighbors(x, k=12, metric=metric).distances)
    questions = [
        {"k": 10},
        {"k": 40},
        {"k": 12, "radius": radius, "inclusive": True},
        {"k": 4, "queries": x[:1100]},
        {"k": 300, "queries": x[::30]},
        {"k": 3, "queries": x[:2]},
    ]

    def answers(n_jobs):
        found = (canopies.neighbors(x, metric=metric, n_jobs=n_jobs, **q) for q in questions)
        return [[a.tobytes() for a in (f.starts, f.indices, f.distances)] for f in found]

    with forced("pairwise"):
        expected = answers(2)
    with traced() as events:
        assert answers(2) == expected
    for number, search in enumerate(DENSE_SEARCHES):
        level = SIMD_LEVELS[(number + len(name)) % len(SIMD_LEVELS)]
        with forced(search, level), traced() as more:
            is_equal = answers(1 + number % 3) == expected
        assert is_equal, (search, level)
        events |= more
    assert "symmetry" in events
    assert "packet" in events or x.shape[1] > 12


@pytest.mark.parametrize("level", SIMD_LEVELS)
def test_wide_rows_with_many_ties_pass_through_fine_sketches(level):
    # Small whole numbers put many pairs at the radii exactly.
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(400, 300)).astype(np.float32)
    options = {"t1": 12, "t2": 11, "inclusive": True, "order": "input"}
    with forced("pairwise"):
        expected = canopies.cluster(x, **options)
    with forced("projected-sketch", simd=level), traced() as events:
        assert canopies.cluster(x, **options) == expected
    assert "fine-sketch" in events


@needs_vectors
def test_a_planned_run_in_projected_cells_equals_a_plain_scan():
    # No forced search keeps the rows' projections, or hands its layout to a settling run.
    x = blobs(40_000, 128, clusters=100, latent=16)
    radius = float(np.median(canopies.neighbors(x, x[:100], k=10).distances))
    with traced() as events:
        planned = canopies.cluster(x, 1.2 * radius, radius)
    assert any(event.startswith("projected") and event.endswith("cells") for event in events)
    with forced("scan"):
        assert planned == canopies.cluster(x, 1.2 * radius, radius)
