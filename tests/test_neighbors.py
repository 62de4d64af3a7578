import math

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.cluster import DBSCAN, SpectralClustering
from sklearn.manifold import TSNE, trustworthiness
from sklearn.metrics import adjusted_rand_score
from strategies import tied_rows
from support import SIMD_LEVELS, blobs, every_path, forced, thresholds, traced

import canopies


def lists(found):
    pairs = list(zip(found.distances.tolist(), found.indices.tolist(), strict=True))
    return [pairs[start:end] for start, end in zip(found.starts, found.starts[1:], strict=False)]


@given(case=tied_rows(), has_queries=st.booleans(), inclusive=st.booleans(), data=st.data())
def test_every_search_equals_the_oracle(case, has_queries, inclusive, data):
    k = data.draw(st.sampled_from([None, 1, 2, 5, 13, 130, 1000]))
    radii = thresholds(case.rows, case.metric)
    options = {
        "k": k,
        "inclusive": inclusive,
        "radius": data.draw(radii | st.none() if k else radii),
    }
    half = len(case.rows) // 2
    queries, query_rows = (case.data[half:], case.rows[half:]) if has_queries else (None, None)
    expected = oracle.neighbors(case.rows, query_rows, case.metric, **options)
    for path in every_path(case.searches):
        found = canopies.neighbors(case.data, queries, metric=case.metric.__name__, **options)
        assert lists(found) == expected, path


def test_a_callable_gets_the_query_first():
    def lopsided(a, b):
        return (a - b) / 2 if a > b else b - a

    rows = [0, 3, 4, 9, 4, 1]
    found = canopies.neighbors(rows, k=3, metric=lopsided)
    assert lists(found) == oracle.neighbors(rows, None, lopsided, k=3)


@pytest.mark.parametrize(("k", "radius"), [(None, 1.5), (300, 1.5), (2000, 4), (200, None)])
def test_long_lists_equal_numpy(k, radius):
    x = blobs(3000, 2, clusters=3)
    found = canopies.neighbors(x, x[:200], k=k, radius=radius)
    for query, near in zip(x, lists(found), strict=False):
        distances = np.sqrt(((x - query) ** 2).sum(axis=1))
        rows = np.argsort(distances, kind="stable")[:k]
        assert near == [(distances[row], row) for row in rows if distances[row] < (radius or 99)]


def test_equal_rows_are_searched_once():
    with traced() as events:
        found = canopies.neighbors(np.arange(100_000) % 2, k=2)
    assert "subset" in events
    assert found.indices.reshape(-1, 2)[[0, 1, 2, -1]].tolist() == [[2, 4], [3, 5], [0, 4], [1, 3]]


@pytest.mark.parametrize("metric", ["cosine", "jaccard", "euclidean", "manhattan", "hamming"])
def test_rows_that_share_no_term_go_to_the_lowest(metric):
    x = sparse.eye_array(30_000, format="csr")
    found = canopies.neighbors(x, k=2, metric=metric)
    assert found.indices.reshape(-1, 2)[[0, 1, -1]].tolist() == [[1, 2], [0, 2], [0, 1]]


def test_the_graph_feeds_scikit_learn():
    x = blobs(300, 3, clusters=3, seed=1)
    x[1] = x[0]
    graph = canopies.neighbors(x, radius=1, inclusive=True).to_sparse()
    assert (graph.indices[0], graph.data[0]) == (1, 0)
    ours, theirs = DBSCAN(1, metric="precomputed").fit(graph), DBSCAN(1).fit(x)
    assert ours.labels_.tolist() == theirs.labels_.tolist()

    graph = canopies.neighbors(x, k=150).to_sparse()
    options = {"n_clusters": 3, "n_neighbors": 150, "random_state": 0}
    ours = SpectralClustering(affinity="precomputed_nearest_neighbors", **options).fit(graph)
    theirs = SpectralClustering(affinity="nearest_neighbors", **options).fit(x)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) > 0.98

    tsne = TSNE(metric="precomputed", init="random", perplexity=10, max_iter=300, random_state=0)
    assert trustworthiness(x, tsne.fit_transform(graph)) > 0.95


def test_sorting_the_graph_leaves_the_result_alone():
    found = canopies.neighbors([0, 5, 4], k=2)
    found.to_sparse().sort_indices()
    assert lists(found)[0] == [(4, 2), (5, 1)]


def test_no_rows_or_no_queries():
    assert canopies.neighbors([], [[1, 2]], k=3).starts.tolist() == [0, 0]
    assert canopies.neighbors([[1, 2]], [], k=3).to_sparse().shape == (0, 1)
    assert (
        repr(canopies.neighbors([7], k=3)) == "Neighbors(1 queries among 1 rows, 0 neighbours each)"
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine", "hamming"])
@pytest.mark.parametrize(("width", "dtype"), [(1, float), (3, np.float16), (37, np.float32)])
def test_the_nearest_of_a_few_centers_equals_the_oracle(metric, width, dtype):
    rows = (np.random.default_rng(0).integers(-2, 3, (75, width)) * 1.1).astype(dtype)
    rows[3] = 0
    expected = oracle.neighbors(rows[:13].tolist(), rows.tolist(), getattr(oracle, metric), k=1)
    for level in SIMD_LEVELS:
        with forced(simd=level), traced() as events:
            found = canopies.neighbors(rows[:13], rows, k=1, metric=metric)
        assert "few rows" in events
        assert lists(found) == expected


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sketches_of_few_rows_serve_many_queries(metric):
    x = blobs(3000, 70, clusters=5)
    found = []
    for search in "pairwise", "sketch":
        with forced(search=search):
            found.append(lists(canopies.neighbors(x[:150], x, k=2, metric=metric)))
    assert found[0] == found[1]


@pytest.mark.parametrize("options", [{"k": 10**6}, {"radius": math.inf}])
def test_a_result_too_large_for_memory_suggests_link(options):
    with pytest.raises(MemoryError, match=r"canopies\.link"):
        canopies.neighbors(np.arange(10**6), **options)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "give k"),
        ({"k": 0}, ValueError, "k must be 1 or more"),
        ({"k": 2.0}, TypeError, "k must be an integer"),
        ({"radius": -1}, ValueError, "radius must be 0 or more"),
        ({"k": 1, "queries": [[1, 2]]}, ValueError, "data has 1 columns, but queries has 2"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        canopies.neighbors([0, 1, 2], **options)
