import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

import canopies

REDUCE = {"single": np.min, "complete": np.max, "average": np.mean}
linkages = st.sampled_from(list(REDUCE))


@st.composite
def runs(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    t2, t1 = sorted(draw(st.tuples(*[st.sampled_from([0, 0.1, 0.2, 0.4, 2])] * 2)))
    return canopies.cluster(rng.random((draw(st.integers(2, 30)), 2)), t1, t2), rng


def cluster_and_fill(result, distances, missing, linkage):
    """Our tree, and the full matrix that it stands for."""
    filled = np.full(distances.shape, float(missing))
    for canopy in result:
        block = np.ix_(canopy.members, canopy.members)
        filled[block] = np.minimum(distances[block], missing)
    np.fill_diagonal(filled, 0)
    tree = canopies.agglomerate(
        result, lambda i, j: distances[i, j], missing=missing, linkage=linkage
    )
    assert hierarchy.is_valid_linkage(tree, throw=True)
    assert hierarchy.is_monotonic(tree)
    return tree, filled


def random_distances(rng, n):
    return squareform(rng.random(n * (n - 1) // 2))


def assert_equals_scipy(result, distances, missing, linkage):
    tree, filled = cluster_and_fill(result, distances, missing, linkage)
    expected = hierarchy.linkage(squareform(filled), linkage)
    np.testing.assert_allclose(hierarchy.cophenet(tree), hierarchy.cophenet(expected), rtol=1e-11)


def hubs_and_leaves(hubs, leaves, rng):
    """Sets whose canopies are two leaves each, with one or two of the first `hubs` rows."""
    sets = [set() for _ in range(hubs)] + [{leaf // 2} for leaf in range(leaves)]
    for element, chosen in enumerate(rng.integers(hubs, size=(leaves // 2, 2)).tolist()):
        for hub in chosen:
            sets[hub].add(element)
    return canopies.cluster(sets, 1, 1, metric="jaccard", order=np.arange(len(sets))[::-1])


@given(runs(), linkages, st.sampled_from([0.5, 1, 3]))
def test_distinct_distances_give_scipys_tree(run, linkage, missing):
    result, rng = run
    assert_equals_scipy(result, random_distances(rng, result.n_rows), missing, linkage)


@given(runs(), linkages, st.sampled_from([0, 0.2, 0.3, 1, 1e300, np.inf]))
def test_with_ties_each_merge_joins_a_closest_pair(run, linkage, missing):
    result, rng = run
    distances = np.floor(random_distances(rng, result.n_rows) * 4) / 10
    tree, filled = cluster_and_fill(result, distances, missing, linkage)
    clusters = {row: [row] for row in range(result.n_rows)}

    def between(a, b):
        return REDUCE[linkage](filled[clusters[a]][:, clusters[b]])

    for name, (a, b, height, size) in enumerate(tree, result.n_rows):
        closest = min(between(x, y) for x in clusters for y in clusters if x < y)
        assert between(a, b) == pytest.approx(closest, rel=1e-12)
        assert height == pytest.approx(closest, rel=1e-12)
        clusters[name] = clusters.pop(a) + clusters.pop(b)
        assert size == len(clusters[name])


@pytest.mark.parametrize("linkage", REDUCE)
@pytest.mark.parametrize("hubs", [1, 2, 3])
@pytest.mark.parametrize("leaf_scale", [0.002, 1, 30])
def test_rows_in_very_many_canopies_give_scipys_tree(linkage, hubs, leaf_scale):
    rng = np.random.default_rng(hubs)
    result = hubs_and_leaves(hubs, 1000, rng)
    distances = random_distances(rng, result.n_rows)
    distances[hubs:, hubs:] *= leaf_scale
    assert_equals_scipy(result, distances, 1, linkage)


@pytest.mark.parametrize("linkage", REDUCE)
def test_many_groups_give_scipys_tree_on_any_threads(linkage):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1200, 2)) + 20 * rng.integers(3, size=(1200, 2))
    result = canopies.cluster(points, 2, 1)
    assert_equals_scipy(result, random_distances(rng, 1200), 0.9, linkage)
    tied = canopies.paired(points.round())
    one, many = (
        canopies.agglomerate(result, tied, missing=3, linkage=linkage, n_jobs=n) for n in (1, 3)
    )
    assert np.array_equal(one, many)


@given(runs())
def test_each_pair_is_asked_for_once(run):
    result, asked = run[0], []

    def distance(i, j):
        assert 0 < len(i) <= 10
        asked.extend(zip(i, j, strict=True))
        return [1] * len(i)

    canopies.agglomerate(result, distance, missing=2, batch_size=10)
    assert asked == [pair for batch in result.pairs() for pair in zip(*batch, strict=True)]


def test_scipy_can_cut_and_draw_a_tree_of_unrelated_rows():
    rows = np.arange(3000)
    tree = canopies.agglomerate(canopies.cluster(rows, 1, 1), canopies.paired(rows), missing=5)
    assert len(set(hierarchy.fcluster(tree, 4, "distance"))) == 3000
    assert sorted(hierarchy.dendrogram(tree, no_plot=True)["leaves"]) == list(rows)


@pytest.mark.parametrize("rows", [[], [1]])
def test_fewer_than_two_rows_have_no_merges(rows):
    tree = canopies.agglomerate(canopies.cluster(rows, 1, 1), canopies.paired(rows), missing=1)
    assert tree.shape == (0, 4)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"missing": -1}, ValueError, "missing"),
        ({"missing": np.nan}, ValueError, "missing"),
        ({"missing": None}, TypeError, "missing"),
        ({"linkage": "ward"}, ValueError, "linkage must be"),
        ({"result": [[0, 1]]}, TypeError, "canopies.cluster"),
        ({"distance": "euclidean"}, TypeError, "canopies.paired"),
        ({"distance": lambda i, j: 0.5}, ValueError, "one number for each pair"),
        ({"distance": lambda i, j: None}, TypeError, "must return numbers"),
        ({"distance": lambda i, j: 1 - i - j}, ValueError, "-1 for rows 0 and 2"),
        ({"distance": lambda i, j: np.where(i, np.nan, 1)}, ValueError, "nan for rows 1 and 2"),
        ({"distance": lambda i, j: np.ma.masked_equal(i, 1)}, ValueError, "rows 1 and 2"),
    ],
)
def test_bad_arguments_are_refused(arguments, error, message):
    good = {"result": canopies.cluster([0, 1, 2], 9, 9), "distance": np.add, "missing": 1}
    with pytest.raises(error, match=message):
        canopies.agglomerate(**{**good, **arguments})


def test_too_many_pairs_are_refused_before_any_is_measured():
    with pytest.raises(ValueError, match="4,999,950,000 pairs"):
        canopies.agglomerate(canopies.cluster(np.zeros(100_000), 1, 1), pytest.fail, missing=1)


@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "chebyshev", "cosine", "jaccard", "hamming"]
)
@pytest.mark.parametrize("container", [np.asarray, csr_array])
def test_paired_gives_the_reference_distances(metric, container):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20, 30)) * rng.integers(2, size=(20, 30))
    i, j = np.triu_indices(20, 1)
    expected = [getattr(oracle, metric)(rows[a], rows[b]) for a, b in zip(i, j, strict=True)]
    assert canopies.paired(container(rows), metric=metric)(i, j).tolist() == expected


@pytest.mark.parametrize("density", [0.003, 0.3])
@pytest.mark.parametrize("metric", ["cosine", "euclidean", "manhattan"])
def test_paired_sums_wide_sparse_rows_as_dense_ones(metric, density):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(60, 3000)) * (rng.random((60, 3000)) < density)
    i, j = np.triu_indices(60, 1)
    dense, sparse = (canopies.paired(x, metric=metric)(i, j) for x in (rows, csr_array(rows)))
    assert np.array_equal(sparse, dense)


@pytest.mark.parametrize("letters", ["aqb", "a\u0161\u1061\U00010061\U00100061"])
def test_paired_counts_edits_on_either_side_of_64_characters(letters):
    """The letters differ in one hexadecimal digit each."""
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list(letters), n)) for n in (0, 1, 9, 63, 64, 64, 65, 130)] + [
        "aab"
    ]
    i, j = np.indices((len(texts), len(texts))).reshape(2, -1)
    expected = [oracle.levenshtein(texts[a], texts[b]) for a, b in zip(i, j, strict=True)]
    assert canopies.paired(texts, metric="levenshtein")(i, j).tolist() == expected


def test_paired_takes_strings_and_callables_and_checks_row_numbers():
    edits = canopies.paired(["kitten", "sitting", ""], metric="levenshtein")
    assert edits([0, 0], [1, 2]).tolist() == [3, 6]
    assert edits([], []).tolist() == []
    assert canopies.paired([5, 2], metric=lambda a, b: a / b)([0], [1]).tolist() == [2.5]
    with pytest.raises(ValueError, match="i has 2 row numbers, but j has 1"):
        edits([0, 1], [1])
    with pytest.raises(IndexError, match="no row 3"):
        edits([0], [3])
