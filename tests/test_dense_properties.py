"""Every dense search, at every SIMD level, equals the oracle with no tolerance."""

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import (
    DENSE_SEARCHES,
    assert_nearest_matches_oracle,
    assert_runs_match_oracle,
    every_path,
    run_options,
    thresholds,
)

import canopies

METRICS = [
    oracle.euclidean,
    oracle.manhattan,
    oracle.chebyshev,
    oracle.cosine,
    oracle.hamming,
    oracle.haversine_km,
]
by_metric = pytest.mark.parametrize("metric", METRICS, ids=lambda metric: metric.__name__)


@st.composite
def troubled_rows(draw):
    """Grids and clouds, with the features that break approximate arithmetic."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.sampled_from([2, 9, 40, 65, 140])), draw(st.sampled_from([1, 2, 3, 7, 17, 33]))
    x = rng.integers(-2, 3, shape).astype(float) if draw(st.booleans()) else rng.normal(size=shape)
    traits = draw(st.sets(st.sampled_from(range(7)), max_size=3))
    if 0 in traits:  # duplicates
        x = x[rng.integers(max(1, len(x) // 3), size=len(x))]
    if 1 in traits:  # unevenly scaled columns
        x *= 10.0 ** rng.integers(-6, 7, shape[1])
    if 2 in traits:  # outliers
        x[rng.random(len(x)) < 0.1] *= draw(st.sampled_from([1e3, 1e9, 1e17]))
    if 3 in traits:  # a large offset
        x += draw(st.sampled_from([1e4, 1e8, -1e15]))
    if 4 in traits:  # two groups far apart, which no one origin suits
        x[::2] += draw(st.sampled_from([1e3, 1e7]))
    if 5 in traits:  # zero rows
        x[rng.random(len(x)) < 0.2] = 0
    if 6 in traits:  # an odd unit
        x *= draw(st.sampled_from([1e-30, 1e-7, 1e9]))
    return x.astype(draw(st.sampled_from([np.float32, np.float64])))


def extreme_rows():
    shapes = st.tuples(st.integers(2, 12), st.integers(1, 4))
    singles = st.floats(allow_nan=False, allow_infinity=False, width=32)
    doubles = st.floats(-1e60, 1e60)
    return arrays(np.float32, shapes, elements=singles) | arrays(float, shapes, elements=doubles)


@st.composite
def rows_for(draw, metric):
    x = draw(troubled_rows() | troubled_rows() | extreme_rows())
    if metric is oracle.cosine:
        x[np.abs(x).max(axis=1).astype(float) < 1e-60] = 0
    if metric is oracle.haversine_km:
        x = np.column_stack([x[:, 0], x[:, -1]]).clip(-1e30, 1e30)
        x *= draw(st.sampled_from([1e-4, 1, 45, 90]))
        x[:, 0] = x[:, 0].clip(-90, 90)
    return x


@by_metric
@given(data=st.data())
def test_runs_equal_the_oracle(metric, data):
    x = data.draw(rows_for(metric))
    options = data.draw(run_options(x.tolist(), metric))
    assert_runs_match_oracle(x, x.tolist(), metric, options, DENSE_SEARCHES)


@by_metric
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_nearest_equals_the_oracle(metric, data):
    x = data.draw(rows_for(metric))
    count = data.draw(st.integers(1, len(x)))
    centers, rows = x[:count].astype(np.float64), x[::-1]
    assert_nearest_matches_oracle(
        rows, centers, rows.tolist(), centers.tolist(), metric, DENSE_SEARCHES
    )


def assert_neighbors_match_oracle(x, queries, metric, **options):
    query_rows = None if queries is None else queries.tolist()
    expected = oracle.neighbors(x.tolist(), query_rows, metric, **options)
    for number, path in enumerate(every_path(DENSE_SEARCHES)):
        settings = {"metric": metric.__name__, "n_jobs": 1 + number % 3}
        found = canopies.neighbors(x, queries, **settings, **options)
        assert np.diff(found.starts).tolist() == [len(near) for near in expected], path
        pairs = zip(found.distances.tolist(), found.indices.tolist(), strict=True)
        assert list(pairs) == [pair for near in expected for pair in near], path


@by_metric
@settings(max_examples=settings().max_examples // 3)
@given(data=st.data())
def test_top_k_equals_the_oracle(metric, data):
    x = data.draw(rows_for(metric))
    k = data.draw(st.sampled_from([1, 2, 10, 15, 16, 17, 70]))
    radius = data.draw(st.none() | thresholds(x.tolist(), metric))
    split = data.draw(st.sampled_from([None, 1, len(x) // 2]))
    rows, queries = (x, None) if split is None else (x[split:], x[: split + 3].astype(float))
    assert_neighbors_match_oracle(rows, queries, metric, k=k, radius=radius, inclusive=True)


@pytest.mark.parametrize("metric", METRICS[:3], ids=lambda metric: metric.__name__)
@pytest.mark.parametrize("gap", [30, 3e3, 3e5])
def test_ties_far_from_the_origin(metric, gap):
    """Groups this far apart lose their fine digits in float32, wherever the origin is put. The rows
    lie in a plane, so a projection keeps each distance but for its own rounding."""
    rng = np.random.default_rng(0)
    flat = 0.1 * rng.integers(4, size=(90, 2)) + gap * rng.integers(3, size=(90, 1))
    x = flat @ rng.normal(size=(2, 300))
    rows = x.tolist()
    t2, t1 = sorted(
        {round(metric(rows[0], row), 9): metric(rows[0], row) for row in rows}.values()
    )[1:4:2]
    options = {"t1": t1, "t2": t2, "inclusive": True, "order": list(range(len(x)))}
    assert_runs_match_oracle(x, rows, metric, options, DENSE_SEARCHES)
    assert_nearest_matches_oracle(x[20:], x[:20], rows[20:], rows[:20], metric, DENSE_SEARCHES)
    assert_neighbors_match_oracle(x, None, metric, k=5)
