import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import triu
from scipy.sparse.csgraph import connected_components

import canopies
from canopies import _core


@st.composite
def results(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.sampled_from([0, 1, 2, 7, 31, 32, 33, 64, 150])), draw(st.integers(1, 3))
    t2, t1 = sorted(draw(st.tuples(*[st.sampled_from([0, 0.5, 1.5, 3, 6, 30])] * 2)))
    members = draw(st.sampled_from(["all", "remaining"]))
    return canopies.cluster(rng.integers(0, 12, shape), t1, t2, members=members)


def listed(batches):
    return [pair for i, j in batches for pair in zip(i.tolist(), j.tolist(), strict=True)]


def joined(batches):
    return np.concatenate([np.stack(batch) for batch in batches], axis=1)


@given(results(), st.sampled_from([1, 7, 100, 10**30]))
def test_each_pair_comes_once_in_one_order(result, batch_size):
    expected = {pair for c in result for pair in itertools.combinations(c.members.tolist(), 2)}
    batches = list(result.pairs(batch_size))
    assert sorted(listed(batches)) == sorted(expected)
    assert listed(batches) == listed(result.pairs())
    assert result.count_pairs() == len(expected)
    assert all(len(i) == batch_size for i, _ in batches[:-1])
    assert all(len(i) and i.dtype == j.dtype == np.int64 for i, j in batches)


@pytest.mark.parametrize(("t1", "t2"), [(0.02, 0.01), (0.05, 0), (0.3, 0.25)])
def test_large_results_equal_the_matrix_product_on_every_path(t1, t2, monkeypatch):
    result = canopies.cluster(np.random.default_rng(0).random((3000, 2)), t1, t2)
    matrix = result.to_sparse()
    expected = triu(matrix @ matrix.T, 1).tocoo()
    pairs = joined(result.pairs(n_jobs=1))
    codes = expected.row.astype(np.int64) * 3000 + expected.col
    assert np.array_equal(np.sort(pairs[0] * 3000 + pairs[1]), np.sort(codes))
    for level in _core.simd_levels():
        monkeypatch.setenv("CANOPIES_SIMD", level)
        copy = pickle.loads(pickle.dumps(result))
        assert np.array_equal(joined(copy.pairs(77_777, n_jobs=3)), pairs)


@pytest.mark.parametrize("n", [100_000, 2_000_000])
def test_one_huge_block_is_counted_and_streams(n):
    result = canopies.cluster(np.zeros((n, 1)), 1, 1)
    assert result.count_pairs() == math.comb(n, 2)
    i, j = joined(itertools.islice(result.pairs(100_000), 3))
    assert (i < j).all()
    assert len(np.unique(i * n + j)) == 300_000


def test_huge_overlapping_blocks_are_counted():
    result = canopies.cluster(np.arange(600_000) % 3, 1.5, 1.5, order="input")
    assert result.count_pairs() == math.comb(600_000, 2) - 200_000**2


@given(results())
def test_components_are_those_of_the_pairs(result):
    matrix = result.to_sparse()
    labels = result.components()
    assert labels.dtype == np.int64
    assert labels.tolist() == connected_components(matrix @ matrix.T)[1].tolist()


@pytest.mark.parametrize(("size", "error"), [(0, ValueError), (-1, ValueError), (1.5, TypeError)])
def test_a_bad_batch_size_is_refused_at_the_call(size, error):
    with pytest.raises(error, match="batch_size"):
        canopies.cluster([0, 1], 2, 1).pairs(size)
