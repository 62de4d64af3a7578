"""Published answers, and faults that users of other tools have reported."""

import numpy as np
import pytest
from support import member_lists

import canopies


def run(data, t1, t2, **options):
    return canopies.cluster(data, t1, t2, order="input", **options)


@pytest.mark.parametrize(
    ("metric", "members", "spans"),
    [
        ("manhattan", "remaining", [(0, 3), (4, 7), (6, 8)]),
        ("euclidean", "remaining", [(0, 4), (4, 8), (6, 8)]),
        ("manhattan", "all", [(0, 3), (1, 7), (4, 8)]),
        ("euclidean", "all", [(0, 4), (0, 8), (4, 8)]),
    ],
)
def test_the_points_of_apache_mahout(metric, members, spans):
    points = [(1, 1), (2, 1), (1, 2), (2, 2), (3, 3), (4, 4), (5, 4), (4, 5), (5, 5)]
    result = run(points, 3.1, 2.1, metric=metric, members=members)
    assert result.center_indices.tolist() == [0, 4, 6]
    assert member_lists(result) == [list(range(first, last + 1)) for first, last in spans]


def test_close_float32_values_stay_apart():
    assert member_lists(run(np.float32([[10000], [10001]]), 0.5, 0.5)) == [[0], [1]]


@pytest.mark.parametrize("side", [5, 150])
def test_shifting_the_data_changes_nothing(side):
    grid = np.indices((side, side)).reshape(2, -1).T.astype(float)
    assert run(grid + 1e8, 2, 1.5) == run(grid, 2, 1.5)


def test_the_boundary_is_strict_unless_asked():
    assert len(run([(0, 0), (3, 4)], 5, 5)) == 2
    assert len(run([(0, 0), (3, 4)], 5, 5, inclusive=True)) == 1


def test_swapped_thresholds_say_which_is_the_outer():
    with pytest.raises(ValueError, match="t1 is the outer radius"):
        run([[0]], 1, 2)


def test_the_last_row_is_kept():
    assert member_lists(run([0, 10, 20], 2, 1)) == [[0], [1], [2]]


@pytest.mark.parametrize("width", [3, 16, 17, 100])
def test_the_last_column_is_read(width):
    x = np.zeros((2, width))
    x[1, -1] = 10
    assert member_lists(run(x, 2, 1)) == [[0], [1]]


def test_there_is_no_cap_on_canopies():
    assert len(run(np.arange(1000) * 10, 2, 1)) == 1000


def test_cosine_thresholds_past_two_give_the_range():
    with pytest.raises(ValueError, match="0 to 2"):
        run([(1, 0)], 20, 5, metric="cosine")


def test_a_zero_vector_is_near_nothing():
    result = run([(0, 0), (1, 0), (0, 0)], 0.5, 0.5, metric="cosine")
    assert member_lists(result) == [[0], [1], [2]]


def test_a_million_rows_need_no_square_matrix():
    x = np.random.default_rng(0).random((1_000_000, 2))
    result = run(x, 0.01, 0.007)
    assert result.core_labels.shape == (1_000_000,)
    assert result.nbytes < 16 * len(x) + 4 * result.n_memberships


def test_core_labels_are_the_first_sphere_and_nearest_the_nearest():
    x = np.array([[10], [13], [12]])
    result = run(x, 2.5, 2.5)
    assert result.core_labels.tolist() == [0, 1, 0]
    assert canopies.nearest(x, x[result.center_indices])[0].tolist() == [0, 1, 1]


@pytest.mark.parametrize("kind", [list, lambda sets: [[i in s for i in range(10)] for s in sets]])
def test_a_jaccard_tie_at_seven_of_ten(kind):
    rows = kind([set(range(10)), set(range(7))])
    assert len(run(rows, 0.3, 0.3, metric="jaccard")) == 2
    assert len(run(rows, 0.3, 0.3, metric="jaccard", inclusive=True)) == 1
