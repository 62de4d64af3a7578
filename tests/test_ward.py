import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage, linkage
from scipy.sparse import csr_array
from strategies import generators
from support import SIMD_LEVELS, blobs, forced, traced

import canopies


def assert_equals_scipy(found, x):
    expected = linkage(x, "ward")
    assert np.array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    np.testing.assert_allclose(found[:, 2], expected[:, 2], rtol=1e-9)


def assert_each_merge_is_a_cheapest(tree, x, weights=None):
    """Replay the tree beside the definition, which leaves ties open."""
    assert is_valid_linkage(tree)
    assert is_monotonic(tree)
    n = len(x)
    means = np.r_[x, np.zeros_like(x)].astype(float)
    totals = np.r_[np.ones(n) if weights is None else weights, np.zeros(n)]
    sizes = np.r_[np.ones(n), np.zeros(n)]
    heights = np.full((2 * n, 2 * n), np.inf)

    def measure(new):
        live = np.flatnonzero(totals[:new])
        factors = 2 / (1 / totals[live] + 1 / totals[new])
        heights[new, live] = np.sqrt(factors * ((means[live] - means[new]) ** 2).sum(axis=1))

    for row in range(n):
        measure(row)
    for new, (low, high, height, size) in enumerate(tree, n):
        pair = [int(low), int(high)]
        for expected in heights[pair[1], pair[0]], heights.min():
            assert height == pytest.approx(expected, rel=1e-9, abs=1e-9)
        means[new] = np.average(means[pair], axis=0, weights=totals[pair])
        totals[new], sizes[new] = totals[pair].sum(), sizes[pair].sum()
        assert size == sizes[new]
        totals[pair], heights[pair], heights[:, pair] = 0, np.inf, np.inf
        measure(new)


def on_every_path(x, **options):
    """By a table, and with each length of shortlist. No SIMD level or thread changes a bit."""
    for block in "", 1, 2, 5:
        trees = []
        for number, level in enumerate(SIMD_LEVELS):
            with forced(simd=level, block=block):
                trees.append(canopies.ward(x, n_jobs=1 + number, **options))
            assert np.array_equal(trees[0], trees[-1])
        yield trees[0]


@given(generators, st.sampled_from([2, 3, 33, 200]), st.sampled_from([1, 2, 7, 16, 41]), st.data())
def test_rows_without_ties_equal_scipy(rng, n, width, data):
    x = rng.normal(size=(n, width)) * data.draw(st.sampled_from([1, 1e-50, 1e50]))
    x *= data.draw(st.sampled_from([1, rng.lognormal(0, 2, (n, 1)), rng.lognormal(0, 2, width)]))
    for tree in on_every_path(x):
        assert_equals_scipy(tree, x)


@given(generators, st.sampled_from([2, 9, 70]), st.sampled_from([1, 2, 5, 20, 40]), st.data())
def test_ties_and_weights_follow_the_definition(rng, n, width, data):
    x = rng.integers(data.draw(st.sampled_from([2, 9])), size=(n, width)) * data.draw(
        st.sampled_from([1, 0.1])
    )
    weights = data.draw(st.sampled_from([None, rng.integers(1, 4, n), rng.lognormal(0, 3, n)]))
    for tree in on_every_path(x, weights=weights):
        assert_each_merge_is_a_cheapest(tree, x, weights)


@pytest.mark.parametrize(
    "x",
    [
        blobs(4000, 3),
        blobs(2500, 14).astype(np.float32),
        blobs(1500, 90, latent=20),
        np.random.default_rng(0).normal(size=(1200, 150)),
        blobs(2000, 4) + 1e9 * (np.arange(2000)[:, None] % 3),
        np.random.default_rng(0).permutation(np.arange(2000.0) ** 2.1)[:, None],
    ],
    ids=["narrow", "float32", "wide", "noise", "far groups", "chain"],
)
def test_large_tables_equal_scipy(x):
    tree = canopies.ward(x)
    assert_equals_scipy(tree, x)
    with forced(simd=SIMD_LEVELS[len(SIMD_LEVELS) > 1]):
        assert np.array_equal(tree, canopies.ward(x, n_jobs=3))
    with forced(block=10):  # By a search, where the default is a table.
        assert_equals_scipy(canopies.ward(x), x)


@pytest.mark.parametrize(
    "x",
    [np.eye(150), np.eye(151, 150), np.indices((13, 13)).reshape(2, -1).T / 10, np.ones((99, 3))],
    ids=["equidistant", "hub", "lattice", "equal"],
)
def test_shapes_that_tie_throughout(x):
    for block in "", 2:
        with forced(block=block), traced() as events:
            assert_each_merge_is_a_cheapest(canopies.ward(x), x)
        assert ("ward table" in events) == (block == "")


@pytest.mark.parametrize("shift", [0, 1e9])
def test_a_scan_of_bytes_follows_weights_copies_and_an_outlier(shift):
    rng = np.random.default_rng(0)
    x, counts = rng.normal(size=(700, 99)).round(3) + shift, rng.geometric(0.5, 700)
    x[5] = 1e11
    expected = linkage(x.repeat(counts, axis=0), "ward")[-699:, 2]
    for rows, weights in (x, counts), (x.repeat(counts, axis=0), None):
        with forced(block=10), traced() as events:
            tree = canopies.ward(rows, weights=weights)
        assert "ward scan" in events
        np.testing.assert_allclose(tree[-699:, 2], expected, rtol=1e-9)


def test_rows_that_bytes_cannot_rank_are_not_scanned():
    rng = np.random.default_rng(0)
    far_groups = rng.normal(size=(600, 40)) + 100 * (np.arange(600)[:, None] % 3 == 0)
    for x in far_groups, np.eye(300):
        with forced(block=4), traced() as events:
            canopies.ward(x)
        assert "ward scan" not in events


@pytest.mark.parametrize(("n", "width"), [(100_000, 1), (1500, 90)], ids=["search", "table"])
@pytest.mark.parametrize("distinct", [1, 7])
def test_many_equal_rows_give_a_shallow_tree(distinct, n, width):
    x = np.tile(np.arange(n)[:, None] % distinct, width)
    tree = canopies.ward(x)
    assert np.count_nonzero(tree[:, 2]) == distinct - 1
    depths = [0] * len(x)
    for low, high in tree[:, :2].astype(int).tolist():
        depths.append(1 + max(depths[low], depths[high]))
    # SciPy's dendrogram recurses.
    assert depths[-1] < 100


def test_weights_stand_for_copies_and_a_summary_for_its_rows():
    x, counts = blobs(300, 3), np.random.default_rng(0).integers(1, 5, 300)
    expected = linkage(x.repeat(counts, axis=0), "ward")[-299:, 2]
    np.testing.assert_allclose(canopies.ward(x, weights=counts)[:, 2], expected)

    truth = np.random.default_rng(0).choice(3, 9000, p=[0.8, 0.15, 0.05])
    x = np.random.default_rng(1).normal(size=(9000, 2)) + 15 * truth[:, None]
    summary = canopies.summarize(canopies.cluster(x, 0.5, 0.5), x)
    labels = fcluster(canopies.ward(summary.means, weights=summary.counts), 3, "maxclust")
    assert len(set(zip(labels[summary.labels], truth, strict=True))) == len(set(labels)) == 3


def test_small_cases():
    assert canopies.ward([]).shape == canopies.ward([[1, 2]]).shape == (0, 4)
    assert canopies.ward([0, 3]).tolist() == [[0, 1, 3, 2]]
    assert canopies.ward([0, 3], weights=[4, 4]).tolist() == [[0, 1, 6, 2]]
    extreme = canopies.ward([-1e60, 0, 1e-60, 1e60], weights=[1e60, 1e-60, 1e-60, 1e60])
    np.testing.assert_allclose(extreme[:, 2], [1e-90, 2e30, 2e90])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"data": csr_array(np.eye(2))}, TypeError, "data is sparse"),
        ({"weights": [1, 0]}, ValueError, r"weights\[1\] is 0"),
        ({"weights": [1, 1e-70]}, ValueError, r"weights\[1\] is 1e-70"),
        ({"weights": [1e70, 1]}, ValueError, r"weights\[0\] is 1e\+70"),
        ({"weights": [1]}, ValueError, "weights has shape"),
    ],
)
def test_bad_arguments_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        canopies.ward(**{"data": [1, 2], **arguments})
