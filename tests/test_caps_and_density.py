"""Canopies of bounded size, and the density order."""

import math
import pickle

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import tied_rows
from support import assert_runs_match_oracle, blobs, forced, listed, run_options, traced

import canopies


@given(case=tied_rows(), data=st.data())
def test_caps_equal_the_oracle(case, data):
    options = data.draw(run_options(case.rows, case.metric))
    options["max_size"] = data.draw(st.sampled_from([1, 2, 3, 7, 20, 1000]))
    options["max_core"] = data.draw(st.none() | st.integers(1, options["max_size"]))
    if data.draw(st.booleans()):
        options["t1"] = math.inf
        options["t2"] = data.draw(st.sampled_from([options["t2"], math.inf]))
    assert_runs_match_oracle(case.data, case.rows, case.metric, options, case.searches)


@given(case=tied_rows(), data=st.data())
def test_the_density_order_equals_the_oracle(case, data):
    options = data.draw(run_options(case.rows, case.metric).filter(lambda o: o["t2"] < math.inf))
    options |= {"order": "density", "max_size": data.draw(st.sampled_from([None, None, 5]))}
    assert_runs_match_oracle(case.data, case.rows, case.metric, options, case.searches)


@given(
    rows=st.lists(st.integers(0, 12), min_size=1, max_size=30),
    t2=st.sampled_from([0, 1, 2.5]),
    max_size=st.none() | st.integers(1, 8),
    members=st.sampled_from(["all", "remaining"]),
    order=st.sampled_from(["input", "density"]),
)
def test_under_a_callable(rows, t2, max_size, members, order):
    def lopsided(a, b):
        return (a - b) / 2 if a > b else b - a

    options = {"t1": 4, "t2": t2, "max_size": max_size, "members": members, "order": order}
    found = canopies.stream(rows, metric=lopsided, distances=True, **options)
    assert listed(found) == list(oracle.canopies(rows, metric=lopsided, **options))


def numpy_capped(x, t1, t2, size, core_size, members):
    """The oracle for euclidean in input order, with the same order of sums."""
    candidate, columns = np.ones(len(x), bool), np.ascontiguousarray(x.T)
    for center in range(len(x)):
        if candidate[center]:
            distances = np.sqrt(sum((column - column[center]) ** 2 for column in columns))
            distances[center] = -1
            near = np.flatnonzero((distances < t1) & (candidate | (members == "all")))
            near = near[np.argsort(distances[near], kind="stable")]
            core = near[candidate[near] & (distances[near] < t2)][:core_size]
            others = near[~np.isin(near, core)][: size - len(core)]
            candidate[core] = False
            yield canopies.Canopy(center, np.sort(np.r_[core, others]), np.sort(core))


@pytest.mark.parametrize("members", ["all", "remaining"])
@pytest.mark.parametrize(
    ("x", "t1", "t2", "size"),
    [
        (blobs(6000, 2), math.inf, math.inf, 40),
        (blobs(5000, 20), 8, 6, 30),
        (np.round(blobs(8000, 2) / 2), math.inf, 1.5, 25),
        (blobs(8000, 3, clusters=4), 3, 2, 700),
    ],
    ids=["ranks", "radii", "copies", "large-cap"],
)
def test_large_capped_runs(x, t1, t2, size, members):
    with traced() as events:
        found = canopies.cluster(x, t1, t2, max_size=size, members=members, order="input")
    assert list(found) == list(numpy_capped(x, t1, t2, size, (size + 1) // 2, members))
    assert found.sizes.max() == size
    assert "subset" in events


def test_equal_rows_are_dealt_out_in_order():
    result = canopies.cluster(np.ones((200_000, 3)), max_size=100, order="input")
    assert np.array_equal(result.core_labels, np.arange(200_000) // 50)
    assert result[-1].members.tolist() == [*range(50), *range(199_950, 200_000)]


def test_counting_each_pair_once_gives_butinas_order():
    rng = np.random.default_rng(0)
    flags = (rng.random((300, 256)) < 0.1)[rng.integers(300, size=12_000)]
    flags ^= rng.random(flags.shape) < 0.02
    options = {"t1": 0.3, "t2": 0.3, "metric": "jaccard", "inclusive": True}
    with forced("pairwise"):
        starts = canopies.neighbors(flags, radius=0.3, metric="jaccard", inclusive=True).starts
    order = np.argsort(np.diff(starts), kind="stable")[::-1]
    with traced() as events:
        found = canopies.cluster(flags, order="density", **options)
    assert {"sliced", "forget"} <= events
    assert found == canopies.cluster(flags, order=order, **options)


@pytest.mark.parametrize("block", [1, 3, 16])
def test_pairs_across_the_end_of_a_stage_are_counted(block):
    flags = np.random.default_rng(0).random((60, 12)) < 0.3
    options = {"t1": 0.6, "t2": 0.6, "order": "density"}
    expected = oracle.canopies(flags.astype(int).tolist(), metric=oracle.jaccard, **options)
    with forced("index", block=block):
        found = canopies.cluster(flags, metric="jaccard", distances=True, **options)
    assert listed(found) == list(expected)


def test_the_defaults_under_a_cap_and_what_is_recorded(tmp_path):
    x = blobs(100, 2)
    result = canopies.cluster(x, max_size=7)
    assert (result.t1, result.t2, result.max_size, result.max_core) == (math.inf, math.inf, 7, 4)
    assert set(result.sizes) == {7}
    result = canopies.cluster(x, 3, max_size=7, max_core=2, order="density")
    result.save(tmp_path / "saved")
    for again in canopies.load(tmp_path / "saved"), pickle.loads(pickle.dumps(result)):
        assert (again.t2, again.max_core, again.order, again.seed) == (3, 2, "density", None)
    assert canopies.cluster(x, 3, 2, max_size=10**30) == canopies.cluster(x, 3, 2)


def test_the_density_order_needs_only_t2():
    x = blobs(500, 2)
    result = canopies.cluster(x, t2=1, order="density")
    assert result.t1 == canopies.suggest(x, t2=1).t1
    assert result == canopies.cluster(x, result.t1, 1, order="density")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": "density"}, "given, finite t2"),
        ({"order": "density", "t1": 2}, "given, finite t2"),
        ({"order": "density", "t1": math.inf, "t2": math.inf}, "given, finite t2"),
        ({"order": "density", "max_size": 3}, "given, finite t2"),
        ({"max_size": 0}, "max_size must be 1 or more"),
        ({"max_core": 2}, "needs max_size"),
        ({"max_size": 2, "max_core": 3}, "exceeds max_size"),
        ({"max_size": 2, "t1": 1, "t2": 1, "tight_metric": "l1"}, "two metrics"),
        ({"order": "density", "t1": 1, "t2": 1, "tight_metric": "l1"}, "two metrics"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        canopies.stream([0, 1, 2], **options)
