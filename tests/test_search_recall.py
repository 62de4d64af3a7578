"""An approximate search is the exact one for a masked distance, and has the recall asked for."""

import math
import pickle
from functools import cache

import dask.array as da
import numpy as np
import oracle
import pytest
from command_line import command_fixture  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from support import SIMD_LEVELS, blobs, forced, in_buckets, listed, phrases, traced

import canopies
from canopies import _core, distributed
from canopies.sklearn import CanopyClustering

SMALL = phrases(300, 27, vocabulary=40)
# Copies, and a row with no direction.
SMALL[200:220], SMALL[7] = SMALL[:20], 0
# The data, and radii that give a row a few pairs and a few dozen.
KINDS = {
    "cosine": (SMALL, 0.2, 0.5),
    "euclidean": (1e6 + 30 * SMALL.astype(float), 20, 30),
    "jaccard": (phrases(300, 70, vocabulary=40) > 0.05, 0.45, 0.65),
}


@cache
def distances_of(metric):
    rows, measure = KINDS[metric][0].tolist(), getattr(oracle, metric)
    return cache(lambda a, b: measure(rows[a], rows[b]))


def masked(metric, buckets, first=0):
    """The oracle's rows, each a number with its buckets, and its metric."""
    return list(enumerate(buckets, first)), oracle.masked(distances_of(metric))


@st.composite
def paths(draw):
    return forced("", draw(st.sampled_from(SIMD_LEVELS)), draw(st.sampled_from(["", 3, 64])))


SHARED = st.fixed_dictionaries(
    {
        "metric": st.sampled_from(list(KINDS)),
        "search_recall": st.sampled_from([0.5, 0.7]),
        "seed": st.integers(0, 99),
        "inclusive": st.booleans(),
        "n_jobs": st.sampled_from([1, 2, 5]),
    }
)
ORDERS = st.sampled_from(["input", "random", "density"])


def order_for_oracle(order, shared, n=300):
    return canopies.draw_order(n, shared["seed"]).tolist() if order == "random" else order


@settings(max_examples=16)
@given(SHARED, ORDERS, st.sampled_from(["all", "remaining"]), st.booleans(), paths())
def test_a_run_is_the_oracles_for_a_masked_distance(shared, order, members, is_lazy, path):
    data, t2, t1 = KINDS[shared["metric"]]
    run = canopies.stream if is_lazy else canopies.cluster
    with path, in_buckets() as placed:
        found = listed(run(data, t1, t2, order=order, members=members, distances=True, **shared))
    rows, metric = masked(shared["metric"], placed[0])
    rules = order_for_oracle(order, shared), members, shared["inclusive"]
    assert found == list(oracle.canopies(rows, t1, t2, metric, *rules))
    assert any(not a & b for a in placed[0] for b in placed[0])


@settings(max_examples=16)
@given(SHARED, st.sampled_from([None, 1, 5, 40, 200]), st.booleans(), st.booleans(), paths())
def test_neighbors_are_the_oracles(shared, k, has_radius, has_queries, path):
    data, _, radius = KINDS[shared["metric"]]
    radius = radius if has_radius or k is None else None
    tables = (data[:150], data[150:]) if has_queries else (data,)
    with path, in_buckets() as placed:
        found = canopies.neighbors(*tables, k=k, radius=radius, **shared)
    rows, metric = masked(shared["metric"], placed[0])
    queries = masked(shared["metric"], placed[1], 150)[0] if has_queries else None
    expected = oracle.neighbors(rows, queries, metric, k, radius, shared["inclusive"])
    if radius is None:
        # A query whose buckets hold too few rows is searched for exactly.
        measure = distances_of(shared["metric"])
        exact = oracle.neighbors(range(len(rows)), queries and range(150, 300), measure, k)
        expected = [a if a[-1][0] < math.inf else b for a, b in zip(expected, exact, strict=True)]
    assert found.starts.tolist() == np.cumsum([0, *map(len, expected)]).tolist()
    pairs = zip(found.distances.tolist(), found.indices.tolist(), strict=True)
    assert list(pairs) == [pair for own in expected for pair in own]


@settings(max_examples=8)
@given(SHARED, st.sampled_from([None, 3]), st.booleans(), paths())
def test_link_is_the_oracles(shared, k, has_cores, path):
    data, t2, t1 = KINDS[shared["metric"]]
    t2 *= has_cores
    with path, in_buckets() as placed:
        batches = canopies.link(data[150:], data[:150], t1, t2, k=k, order="input", **shared)
        found = sorted(np.hstack(list(batches)).T.tolist())
    right, metric = masked(shared["metric"], placed[0])
    left = masked(shared["metric"], placed[1], 150)[0]
    near = oracle.neighbors(right, left, metric, k, t1, shared["inclusive"])
    cores = oracle.canopies(left, t2, t2, metric, "input", inclusive=shared["inclusive"] and t2)
    assert found == sorted([i, j] for c, _, core, _ in cores for i in core for _, j in near[c])


@settings(max_examples=8)
@given(SHARED, ORDERS, paths())
def test_thin_is_the_oracles(shared, order, path):
    data, _, radius = KINDS[shared["metric"]]
    with path, in_buckets() as placed:
        found = canopies.thin(data, radius, order=order, **shared)
    rows, metric = masked(shared["metric"], placed[0])
    rules = order_for_oracle(order, shared), shared["inclusive"]
    kept, stand_ins = oracle.thin(rows, radius, metric, (), *rules)
    assert found.kept.tolist() == kept
    assert found.duplicate_of.tolist() == [row for _, row, _ in stand_ins]


def test_thin_drops_no_row_wrongly_beside_existing_ones_or_for_a_count():
    data, existing = SMALL[100:], SMALL[:100]
    options = {"existing": existing, "metric": "cosine", "search_recall": 0.5}
    with in_buckets() as placed:
        found = canopies.thin(data, 0.3, **options)
    assert list(map(len, placed)) == [100, 200, 200]
    stand_ins = np.where(found.existing_row >= 0, found.existing_row, found.duplicate_of + 100)
    measured = canopies.paired(SMALL, metric="cosine")(stand_ins, np.arange(100, 300))
    assert found.distances.tolist() == measured.tolist()
    assert found.distances.max() < 0.3
    assert (found.existing_row[100:120] == np.arange(20))[np.arange(20) != 7].all()
    with in_buckets() as placed:
        assert len(canopies.thin(data, n=30, **options).kept) == 30
    assert len(placed) > 2


def test_far_queries_keep_to_their_buckets():
    data = KINDS["euclidean"][0]
    queries = np.r_[data[150:], 1e3 * data[:5] - 1e9 + 1e6 * SMALL[20:25]]
    with forced(block=64), in_buckets() as placed:
        found = canopies.neighbors(data[:150], queries, k=1, search_recall=0.5)
    rows, asked = (
        list(zip(table.tolist(), buckets, strict=True))
        for table, buckets in zip((data[:150], queries), placed, strict=True)
    )
    nearest = oracle.nearest(asked, rows, oracle.masked(oracle.euclidean))
    met = [at for at, (distance, _) in enumerate(nearest) if distance < math.inf]
    assert met[-1] >= 150
    assert found.indices[met].tolist() == [nearest[at][1] for at in met]


@pytest.mark.parametrize("metric", KINDS)
def test_threads_levels_and_dtypes_change_no_bucket(metric):
    data = phrases(2200, 90).astype(np.float16)
    radius = {"cosine": 0.3, "euclidean": 0.8, "jaccard": 0.5}[metric]
    outcomes = []
    for number, level in enumerate([*SIMD_LEVELS, "", ""]):
        rows = data > 0.1 if metric == "jaccard" else data.astype(["f2", "f4", "f8"][number % 3])
        with forced(simd=level), in_buckets(rows_per_bucket=16) as placed:
            options = {"metric": metric, "search_recall": 0.9, "n_jobs": 1 + number % 3}
            result = canopies.cluster(rows, radius, radius, **options)
        outcomes.append((placed, result, result.search_recall))
    assert outcomes[0][2] < 1
    assert all(outcome == outcomes[0] for outcome in outcomes)


@pytest.mark.parametrize("order", ["input", "random"])
@pytest.mark.parametrize("chunks", [(2000,), (1, 999, 0, 1000), 300])
@pytest.mark.parametrize("metric", ["cosine", "jaccard"])
def test_dask_gives_the_local_result(metric, chunks, order):
    data = phrases(2000, 70, vocabulary=30)
    data = data > 0.05 if metric == "jaccard" else data
    options = {"metric": metric, "order": order, "search_recall": 0.8, "seed": 5}
    with in_buckets():
        local = canopies.cluster(data, 0.6, 0.3, **options)
        found = distributed.cluster(da.from_array(data, (chunks, -1)), 0.6, 0.3, **options)
    assert found.compute() == local
    assert found.search_recall == found.compute().search_recall == local.search_recall < 1
    assert found.seed == local.seed == 5


def share_found(result, data, metric):
    centers = result.center_indices
    true = sum(len(i) for i, _ in canopies.link(data[centers], data, result.t1, metric=metric))
    return (result.n_memberships - len(centers)) / (true - len(centers))


def with_clumps(data):
    """Half of the rows are in three clumps, of which one is about as wide as the radius."""
    rng, half = np.random.default_rng(1), len(data) // 2
    clump = rng.integers(3, size=half)
    noise = rng.normal(size=(half, data.shape[1])) * np.array([0, 0.01, 0.045])[clump, None]
    return np.concatenate([data[half:], data[clump] + noise])


HARD_CASES = {
    "tight": (lambda data: data, 0.08, 0.08),
    "loose": (lambda data: data, 0.5, 0.3),
    "sorted": (lambda data: data[np.lexsort((data[:, 0], data.argmax(1)))], 0.3, 0.2),
    "clumps": (with_clumps, 0.1, 0.1),
}


@pytest.mark.parametrize("recall", [0.8, 0.97])
@pytest.mark.parametrize("case", HARD_CASES)
def test_the_recall_is_reached_and_measured(case, recall):
    arrange, t1, t2 = HARD_CASES[case]
    data = arrange(phrases(16_000, 48))
    with in_buckets(first_queries=1024, rows_per_bucket=16) as placed:
        result = canopies.cluster(
            data, t1, t2, metric="cosine", order="input", search_recall=recall
        )
    found = share_found(result, data, "cosine")
    assert placed
    assert recall - 0.003 <= found < 1
    assert result.search_recall == pytest.approx(found, abs=(1 - recall) / 2)


def test_large_data_is_searched_in_buckets_unasked():
    data = phrases(120_000, 32)
    with traced() as events:
        found = canopies.neighbors(data, k=5, metric="cosine", search_recall=0.9)
    exact = canopies.neighbors(data, data[:2000], k=6, metric="cosine").distances.reshape(-1, 6)
    assert "buckets" in events
    assert 0.89 < np.mean(found.distances.reshape(-1, 5)[:2000] <= exact[:, -1:]) < 1


def rare_pairs():
    data = np.random.default_rng(0).normal(size=(60_000, 32))
    data[:20] = data[-20:]
    return data


EXACT_CASES = {
    "few rows": (lambda: SMALL, 0.3, {}),
    "no rows": (list, 1, {}),
    "no radius": (lambda: phrases(60_000, 32)[:, :24], 0, {"order": "input"}),
    "few columns": (lambda: blobs(60_000, 3), 1, {}),
    "rare pairs": (rare_pairs, 1, {}),
    "few centers": (lambda: phrases(60_000, 32), 1.2, {}),
    "far clusters": (lambda: blobs(60_000, 32, 300), 6, {}),
    "sparse": (lambda: sparse.eye_array(400_000), 0.5, {"metric": "cosine"}),
    "callable": (lambda: range(9), 2, {"metric": lambda a, b: abs(a - b)}),
    "caps": (lambda: phrases(60_000, 32), 2, {"max_size": 6000}),
}


@pytest.mark.parametrize("case", EXACT_CASES)
def test_the_search_is_exact_where_buckets_cannot_be_shown_to_pay(case):
    make, radius, options = EXACT_CASES[case]
    with traced() as events:
        result = canopies.cluster(make(), radius, radius, search_recall=0.99, **options)
    assert "buckets" not in events
    assert result.search_recall == 1


def test_the_estimator_labels_each_row_by_a_center_that_was_found():
    estimator = CanopyClustering(0.5, 0.3, metric="cosine", search_recall=0.6, random_state=3)
    with in_buckets() as placed:
        estimator.fit(SMALL)
        result = canopies.cluster(SMALL, 0.5, 0.3, metric="cosine", search_recall=0.6, seed=3)
    assert estimator.canopies_ == result
    rows, metric = masked("cosine", placed[0])
    nearest = oracle.nearest(rows, [rows[center] for center in result.center_indices], metric)
    assert np.delete(estimator.labels_, 7).tolist() == [at for _, at in nearest[:7] + nearest[8:]]
    with pytest.raises(ValueError, match=r"partial_fit .* search_recall"):
        estimator.partial_fit(SMALL)


def test_the_command_passes_it_on(command):
    np.save("x.npy", SMALL)
    options, line = (
        {"metric": "cosine", "search_recall": 0.6},
        "--metric cosine --search-recall 0.6",
    )
    with in_buckets():
        result = canopies.cluster(SMALL, 0.5, 0.3, **options)
        outcome = command(f"cluster x.npy --t1 0.5 --t2 0.3 {line}")
        assert outcome.members == [canopy.members.tolist() for canopy in result]
        assert "search-recall 0.6" in outcome.summary
        pairs = command(f"pairs x.npy --t1 0.5 --t2 0.3 {line}").rows
        assert len(pairs) - 1 == result.count_pairs()
        linked = sum(len(i) for i, _ in canopies.link(SMALL, SMALL, 0.5, **options))
        assert len(command(f"pairs x.npy x.npy --t1 0.5 {line}").rows) - 1 == linked
        kept = canopies.thin(SMALL, 0.5, **options).kept
        assert len(command(f"thin x.npy --radius 0.5 {line}").rows) - 1 == len(kept)
    assert result != canopies.cluster(SMALL, 0.5, 0.3, metric="cosine")
    assert "0.5" in command.refuses("cluster x.npy --search-recall 0.2")


def test_a_result_keeps_its_recall_and_a_fresh_seed(tmp_path):
    options = {"metric": "cosine", "order": "input", "search_recall": 0.5}
    with in_buckets():
        result = canopies.cluster(SMALL, 0.5, 0.3, seed=None, **options)
        assert canopies.cluster(SMALL, 0.5, 0.3, seed=result.seed, **options) == result
        run = canopies.stream(SMALL, 0.5, 0.3, seed=None, **options)
        assert listed(canopies.stream(SMALL, 0.5, 0.3, seed=run.seed, **options)) == listed(run)
    result.save(tmp_path / "saved")
    for copy in canopies.load(tmp_path / "saved"), pickle.loads(pickle.dumps(result)):
        assert (copy.search_recall, copy.seed) == (result.search_recall, result.seed)
    assert f"search_recall={result.search_recall:.4f}" in repr(result)


def test_each_stage_has_a_bar_that_fills(capsys):
    with in_buckets():
        canopies.cluster(SMALL, 0.5, 0.3, metric="cosine", search_recall=0.5, progress=True)
    finished = [line for line in capsys.readouterr().err.split("\r") if "100%" in line]
    assert {line.split(":")[0] for line in finished} == {"sampling", "placing", "canopies"}


def test_an_interrupted_stream_goes_on():
    with in_buckets():
        options = {"metric": "cosine", "search_recall": 0.6}
        expected = listed(canopies.stream(SMALL, 0.5, 0.3, **options))
        for checkpoint in range(1, 300, 13):
            run, found = canopies.stream(SMALL, 0.5, 0.3, **options), []
            _core.interrupt_at(checkpoint)
            with pytest.raises(KeyboardInterrupt):
                found.extend(run)
            assert listed([*found, *run]) == expected


CALLS = [
    lambda value: canopies.stream(SMALL, 1, 1, search_recall=value),
    lambda value: canopies.cluster(SMALL, 1, 1, search_recall=value),
    lambda value: canopies.neighbors(SMALL, k=1, search_recall=value),
    lambda value: canopies.link(SMALL, SMALL, 1, search_recall=value),
    lambda value: canopies.thin(SMALL, 1, search_recall=value),
    lambda value: CanopyClustering(1, 1, search_recall=value).fit(SMALL),
    lambda value: distributed.cluster(da.from_array(SMALL), 1, 1, search_recall=value),
]


@pytest.mark.parametrize("value", [0.49, 1, 99, -1, math.nan, math.inf, "0.9", True])
@pytest.mark.parametrize("call", CALLS)
def test_a_recall_out_of_range_is_refused(call, value):
    with pytest.raises((TypeError, ValueError), match="search_recall must be"):
        call(value)


def test_two_metrics_refuse_it():
    with pytest.raises(ValueError, match="two metrics takes no search_recall"):
        canopies.cluster(SMALL, 1, 1, tight_metric="manhattan", search_recall=0.9)
