import math
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kinds import KINDS, neighbor_recall
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.neighbors import NearestNeighbors
from support import blobs

import canopies

RULES = [{}, {"members": "remaining", "inclusive": True}, {"order": "input"}, {"seed": 7}]
TIED = {"hamming", "strings"}
every_kind = pytest.mark.parametrize("kind", KINDS)
every_rule = pytest.mark.parametrize("rules", RULES, ids=str)


def overlap(result):
    return result.n_memberships / result.n_rows


@every_kind
def test_defaults_give_a_modest_overlap_and_predict_it(kind):
    data, metric = KINDS[kind](2000)
    chosen, result = canopies.suggest(data, metric=metric), canopies.cluster(data, metric=metric)
    assert (result.t1, result.t2) == tuple(chosen)
    assert 0 < chosen.t2 <= chosen.t1
    assert (1.5 if kind in TIED else 2.3) < overlap(result) < (7 if chosen.t1 == chosen.t2 else 4.5)
    assert chosen.n_canopies == pytest.approx(len(result), rel=0.35)
    assert chosen.memberships == pytest.approx(overlap(result), rel=0.35)
    assert chosen.pairs == pytest.approx(result.count_pairs(), rel=0.5)


@pytest.mark.parametrize("width", [1, 2, 50])
def test_default_t2_is_the_quantile(width):
    data = blobs(2500, width)
    assert np.mean(pdist(data) < canopies.suggest(data).t2) == pytest.approx(1 / 50, rel=0.3)


def test_printing_shows_thresholds_that_can_be_typed_and_the_prediction():
    chosen = canopies.Thresholds(2.5, 0.125, 1200, 3.04, 1_234_567)
    assert repr(chosen) == (
        "Thresholds(t1=2.5, t2=0.125; predicted: 1,200 canopies, 3.0 memberships a row, "
        "1,200,000 pairs)"
    )


def test_threads_and_containers_do_not_change_the_choice():
    data = np.maximum(blobs(6000, 12), 0).astype(np.float32)
    twins = data.astype(np.float64), data.tolist(), sparse.csr_array(data)
    assert {canopies.suggest(twin, n_jobs=1) for twin in twins} == {canopies.suggest(data)}


@every_kind
@pytest.mark.parametrize("count", [6, 40, 300])
def test_count_is_met_or_warned_of(kind, count):
    data, metric = KINDS[kind](600)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        chosen = canopies.suggest(data, metric=metric, n_canopies=count)
    found = len(canopies.cluster(data, *chosen, metric=metric))
    assert found == chosen.n_canopies
    assert bool(caught) == (abs(found - count) > 0.1 * count)
    assert kind in TIED or not caught


@every_rule
@pytest.mark.parametrize("count", [1, 5, 8, 20, 500, 15_000, 30_000])
def test_count_is_met_on_data_larger_than_the_samples(rules, count):
    data = blobs(30_000, 3)
    data = data[np.argsort(data[:, 0])]
    chosen = canopies.suggest(data, n_canopies=count, **rules)
    assert len(canopies.cluster(data, *chosen, **rules)) == pytest.approx(count, rel=0.1)


@pytest.mark.parametrize("inclusive", [False, True])
def test_three_groups_of_equal_rows_cannot_give_five_canopies(inclusive):
    data = np.repeat([[0.0], [10.0], [25.0]], 10, axis=0)
    with pytest.warns(UserWarning, match="n_canopies=5 .* only 3 distinct rows") as caught:
        chosen = canopies.suggest(data, n_canopies=5, inclusive=inclusive)
    assert caught[0].filename == __file__
    assert chosen.t2 > 0
    assert canopies.cluster(data, *chosen, inclusive=inclusive).sizes.tolist() == [10, 10, 10]


@pytest.mark.parametrize(("count", "nearest"), [(4, 1), (15, 20)])
def test_ties_give_the_nearest_count_that_exists(count, nearest):
    with pytest.warns(UserWarning, match=f"tied; the nearest found is {nearest}$"):
        chosen = canopies.suggest(np.eye(20), metric="cosine", n_canopies=count)
    assert len(canopies.cluster(np.eye(20), *chosen, metric="cosine")) == nearest


@pytest.mark.parametrize("seed", range(12))
def test_no_threshold_gives_a_nearer_count(seed):
    data = np.random.default_rng(seed).integers(6, size=(60, 2 + seed % 3)) * 0.1
    distances = np.unique(pdist(data).round(9))
    gaps = [0.05, *(distances[1:] + distances[:-1]) / 2, math.inf]
    counts = np.array([len(canopies.cluster(data, t, t)) for t in gaps])
    for count in (2, 3, 5, 9, 20, 45):
        with warnings.catch_warnings(action="ignore"):
            found = canopies.suggest(data, n_canopies=count).n_canopies
        assert abs(found - count) <= max(0.1 * count, abs(counts - count).min())


def test_warnings_name_the_obstacle():
    data = blobs(200, 2)
    with pytest.warns(UserWarning, match="only 200 rows"):
        assert canopies.suggest(data, n_canopies=500).n_canopies == 200
    with pytest.warns(UserWarning, match="cannot pass t1=0.5"):
        assert tuple(canopies.suggest(data, t1=0.5, n_canopies=3)) == (0.5, 0.5)
    with pytest.warns(UserWarning, match="memberships=50 .* too few"):
        canopies.suggest(data, n_canopies=10, memberships=50)
    with pytest.warns(UserWarning, match="recall=0.6 .* tied"):
        canopies.suggest(np.eye(30), recall=0.6)


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - TIED))
@pytest.mark.parametrize("rules", RULES[:2], ids=str)
def test_memberships_and_recall_are_met(kind, rules):
    data, metric = KINDS[kind](400)
    chosen = canopies.suggest(data, metric=metric, memberships=5, **rules)
    assert overlap(canopies.cluster(data, *chosen, metric=metric, **rules)) == pytest.approx(5, 0.2)
    chosen = canopies.suggest(data, metric=metric, n_canopies=150, recall=0.9, **rules)
    result = canopies.cluster(data, *chosen, metric=metric, **rules)
    assert neighbor_recall(result, data, metric) == pytest.approx(0.9, abs=0.03)


@every_rule
def test_targets_are_met_from_samples(rules):
    data = blobs(8000, 12)
    result = canopies.cluster(data, *canopies.suggest(data, memberships=12, **rules), **rules)
    assert overlap(result) == pytest.approx(12, rel=0.2)
    chosen = canopies.suggest(data, recall=0.9, **rules)
    held = canopies.cluster(data, *chosen, **rules).to_sparse()
    neighbors = NearestNeighbors(n_neighbors=10, algorithm="brute").fit(data).kneighbors()[1]
    recall = np.mean([(held * held[column]).sum(axis=1) > 0 for column in neighbors.T])
    assert recall == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("target", [{"memberships": 1}, {"recall": 0.1}, {"recall": 0}])
def test_equal_thresholds_where_they_already_exceed_the_target(target):
    chosen = canopies.suggest(blobs(1000, 8), **target)
    assert chosen.t1 == chosen.t2


@pytest.mark.parametrize("given", [{"t1": 0.4}, {"t1": 3}, {"t2": 0.3}, {"t2": 2}])
def test_one_threshold_chooses_the_other(given):
    data = blobs(5000, 2)
    result, chosen = canopies.cluster(data, **given), canopies.suggest(data, **given)
    assert (result.t1, result.t2) == tuple(chosen)
    assert {name: getattr(result, name) for name in given} == given
    assert 2.2 < overlap(result) < 4


def test_duplicates_do_not_shrink_t2():
    data = np.random.default_rng(0).random((20_000, 2))
    clean = len(canopies.cluster(data))
    for jitter in (0, 1e-12, 1e-4):
        data[:8000] = 0.5 + jitter * blobs(8000, 2)
        assert len(canopies.cluster(data)) == pytest.approx(clean, rel=0.5)


def test_parallel_rows_share_a_core_under_cosine():
    data = np.outer(np.linspace(1, 9, 500), [0.1, 0.7, 0.3])
    assert len(canopies.cluster(data, metric="cosine")) == 1


@given(
    rows=st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), max_size=25),
    scale=st.sampled_from([1e-55, 0.1, 1e55]),
    metric=st.sampled_from(["euclidean", "cosine", "jaccard", "hamming", "chebyshev"]),
    inclusive=st.booleans(),
    demands=st.sampled_from(
        [{}, {"n_canopies": 1}, {"n_canopies": 4}, {"memberships": 2}, {"recall": 1}, {"t1": 1}]
    ),
)
def test_any_tiny_data_gets_thresholds_that_a_run_takes(rows, scale, metric, inclusive, demands):
    data, rules = np.reshape(rows, (-1, 2)) * scale, {"metric": metric, "inclusive": inclusive}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        chosen = canopies.suggest(data, **demands, **rules)
    result = canopies.cluster(data, *chosen, **rules)
    assert chosen.t2 > 0
    assert chosen.n_canopies == len(result)
    if not (metric == "cosine" and (0, 0) in rows):
        assert len(set(zip(rows, result.core_labels, strict=True))) == len(set(rows))
        assert chosen.pairs == result.count_pairs()


def test_infinite_distances_and_thresholds():
    def metric(a, b):
        return abs(a - b) if a % 2 == b % 2 else math.inf

    assert canopies.suggest(range(300), metric=metric).t1 < 100
    with pytest.warns(UserWarning, match="nearest found is 2"):
        canopies.suggest(range(300), metric=metric, n_canopies=1)
    assert tuple(canopies.suggest(blobs(50, 2), t2=math.inf)) == (math.inf, math.inf)
    assert canopies.suggest(blobs(50, 2), t1=math.inf).t2 < math.inf


@pytest.mark.parametrize("n", [200, 3000])
def test_a_callable_is_called_far_less_than_in_the_run(n):
    data, calls = blobs(n, 2).tolist(), []

    def metric(a, b):
        calls.append(None)
        return math.dist(a, b)

    chosen = canopies.suggest(data, metric=metric)
    assert len(calls) < 0.5 * len(canopies.cluster(data, *chosen)) * (n - 1)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"t2": 1, "n_canopies": 5}, ValueError, "t2=1 and n_canopies=5 each set t2"),
        ({"t1": 1, "recall": 0.9}, ValueError, "each set t1"),
        ({"memberships": 2, "recall": 0.9}, ValueError, "each set t1"),
        ({"t1": 1, "t2": 2}, ValueError, "outer radius"),
        ({"t1": 0, "n_canopies": 5}, ValueError, "t1=0"),
        ({"t1": 5, "metric": "cosine"}, ValueError, "range"),
        ({"n_canopies": 0}, ValueError, "n_canopies"),
        ({"n_canopies": 2.5}, TypeError, "n_canopies"),
        ({"memberships": 0.5}, ValueError, "memberships"),
        ({"recall": 95}, ValueError, "recall"),
        ({"recall": math.nan}, ValueError, "recall"),
        ({"order": [0, 1]}, ValueError, "order"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        canopies.suggest(blobs(1000, 2), **arguments)


@pytest.mark.parametrize("width", [3000, 5000])
def test_the_container_does_not_change_the_thresholds_of_wide_rows(width):
    rows = np.random.default_rng(0).random((200, width), np.float32)
    forms = [rows, rows.astype(np.float64), sparse.csr_array(rows)]
    assert len({canopies.suggest(form) for form in forms}) == 1
