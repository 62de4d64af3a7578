import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import canopies

tables = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=40)


def listed(batches):
    return [pair for batch in batches for pair in zip(*(a.tolist() for a in batch), strict=True)]


@given(
    tables,
    tables,
    st.lists(st.sampled_from([0, 0.1, 0.5, 1, 2]), min_size=2, max_size=2).map(sorted),
    st.sampled_from(["euclidean", "manhattan", "cosine", oracle.chebyshev]),
    st.booleans(),
    st.sampled_from([1, 5, 1000]),
    st.sampled_from([None, 1, 3, 100]),
)
def test_cores_meet_the_right_rows_near_their_centers(
    left, right, radii, metric, inclusive, size, k
):
    t2, t1 = radii
    measure = metric if callable(metric) else getattr(oracle, metric)
    cores = [(row, [row]) for row in range(len(left))]
    if t2:
        order = canopies.draw_order(len(left), 3).tolist()
        run = oracle.canopies(left, t2, t2, measure, order, inclusive=inclusive)
        cores = [(center, core) for center, _, core, _ in run]
    centers = [left[center] for center, _ in cores]
    near = oracle.neighbors(right, centers, measure, k, t1, inclusive)
    expected = [
        (i, j, measure(left[i], right[j]))
        for (_, core), own in zip(cores, near, strict=True)
        for i in core
        for j in sorted(row for _, row in own)
    ]
    options = {"metric": metric, "seed": 3, "inclusive": inclusive, "batch_size": size}
    batches = list(canopies.link(left, right, t1, t2, k=k, distances=True, **options))
    assert listed(batches) == expected
    assert all(0 < len(i) <= size for i, _, _ in batches)


def test_with_k_the_radius_is_infinite():
    assert listed(canopies.link([0, 10], [1e9, 4, -4, 7], k=2)) == [(0, 1), (0, 2), (1, 1), (1, 3)]


def test_other_kinds_of_rows():
    words = canopies.link(["cat", "dog"], ["dig", "cow", "cart"], 2, metric="levenshtein")
    assert listed(words) == [(0, 2), (1, 0)]
    sets = canopies.link([{"a", "b"}, {"c"}], [{"c"}, {"b", "a", "z"}], 0.5, metric="jaccard")
    assert listed(sets) == [(0, 1), (1, 0)]
    assert listed(canopies.link(csr_array(np.eye(3)), np.eye(3)[::-1], 1)) == [
        (0, 2),
        (1, 1),
        (2, 0),
    ]


def test_the_radius_join_and_its_batches_do_not_depend_on_threads():
    left, right = np.random.default_rng(0).random((2, 3000, 4))
    one, many = (list(canopies.link(left, right, 0.2, n_jobs=jobs)) for jobs in (1, 3))
    assert [len(i) for i, _ in one] == [len(i) for i, _ in many]
    for batches in (one, many):
        assert np.array_equal(np.hstack(batches), np.nonzero(cdist(left, right) < 0.2))


def test_a_sudden_flood_of_hits_loses_no_pair():
    left = np.r_[np.full(3000, 9.0), np.zeros(1000)]
    counts = sum(np.bincount(i, minlength=4000) for i, _ in canopies.link(left, np.zeros(9000), 1))
    assert counts.tolist() == [0] * 3000 + [9000] * 1000


@pytest.mark.parametrize("t2", [0, 1])
def test_ten_billion_pairs_stream(t2):
    batches = canopies.link(np.zeros(100_000), np.zeros(100_000), 1, t2, batch_size=70_000)
    assert next(batches)[1].tolist() == list(range(70_000))
    assert next(batches)[1][0] == 70_000


def test_it_is_lazy_and_survives_an_error():
    calls = []

    def metric(a, b):
        calls.append(a)
        if len(calls) == 500:
            raise KeyError("once")
        return abs(a - b)

    batches = canopies.link(range(100), range(10, -90, -1), 0.5, metric=metric)
    assert calls == []
    first = next(batches)
    assert calls == [0] * 100
    pairs = listed([first])
    with pytest.raises(KeyError, match="once"):
        pairs.extend(pair for batch in batches for pair in listed([batch]))
    assert pairs + listed(batches) == [(i, 10 - i) for i in range(11)]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"right": [[1, 2]]}, ValueError, "left has 1 columns, but right has 2"),
        ({"right": [0, np.nan]}, ValueError, "row 1 of right"),
        ({"t2": 2}, ValueError, "outer radius"),
        ({"t1": None}, TypeError, "t1"),
        ({"order": [0, 0]}, ValueError, "order"),
        ({"batch_size": 0}, ValueError, "batch_size"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(arguments, error, message):
    with pytest.raises(error, match=message):
        canopies.link(**{"left": [0, 1], "right": [0], "t1": 1, **arguments})
