import math

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kinds import KINDS
from strategies import tied_rows
from support import blobs, every_path, thresholds

import canopies
from canopies import _core


def listed(found):
    arrays = found.distances, found.duplicate_of, found.existing_row
    return found.kept.tolist(), list(zip(*(array.tolist() for array in arrays), strict=True))


@st.composite
def jobs(draw):
    """A case, cut into the arguments of `thin` and those of the oracle."""
    case = draw(tied_rows())
    cut = draw(st.sampled_from([0, 0, 1, len(case.rows) // 2]))
    shuffled = canopies.draw_order(len(case.rows) - cut, draw(st.integers(0, 9))).tolist()
    shared = {
        "order": draw(st.sampled_from(["input", "density", shuffled])),
        "inclusive": draw(st.booleans()),
    }
    ours = {"data": case.data[cut:], "existing": case.data[:cut], "metric": case.metric.__name__}
    plain = {"rows": case.rows[cut:], "existing": case.rows[:cut], "metric": case.metric}
    return case, ours | shared, plain | shared


@given(job=jobs(), data=st.data())
def test_every_search_equals_the_oracle(job, data):
    case, ours, plain = job
    radius = data.draw(thresholds(case.rows, case.metric))
    if ours["order"] == "density" and radius == math.inf:
        radius = 1.0
    expected = oracle.thin(radius=radius, **plain)
    for path in every_path(case.searches):
        assert listed(canopies.thin(radius=radius, **ours)) == expected, path


@given(job=jobs(), data=st.data())
def test_n_gives_the_first_rows_that_its_radius_keeps(job, data):
    _, ours, plain = job
    distinct = len(oracle.thin(radius=0, **plain | {"inclusive": True})[0])
    with pytest.raises(ValueError, match=rf"more than the number of rows.*, {distinct}$"):
        canopies.thin(n=distinct + 1, **ours)
    if distinct:
        n = data.draw(st.integers(1, distinct))
        found = canopies.thin(n=n, **ours)
        assert len(found.kept) == n
        assert listed(found) == oracle.thin(radius=found.radius, n=n, **plain)


@pytest.mark.parametrize("kind", KINDS)
def test_without_existing_the_kept_rows_are_the_centers_of_a_run(kind):
    data, metric = KINDS[kind](300)
    options = {"metric": metric, "order": "random", "seed": 5}
    picked = canopies.thin(data, n=20, **options)
    centers = canopies.cluster(data, picked.radius, picked.radius, **options).center_indices
    assert picked.kept.tolist() == sorted(centers[:20])
    assert canopies.thin(data, picked.radius, **options).kept.tolist() == sorted(centers)


@pytest.mark.parametrize("n", [30, 1000, 15_000])
@pytest.mark.parametrize("n_owned", [0, 5000])
def test_n_costs_a_few_runs_and_its_radius_keeps_few_more(n, n_owned, monkeypatch):
    x, sizes, cores = blobs(30_000, 3), [], _core.cores
    data, owned = x[n_owned:], x[:n_owned]

    def counted(space, *others):
        sizes.append(len(space))
        return cores(space, *others)

    monkeypatch.setattr(_core, "cores", counted)
    radius = canopies.thin(data, n=n, existing=owned).radius
    assert sum(sizes) <= 6 * len(data)
    assert n <= len(canopies.thin(data, radius, existing=owned).kept) <= n + max(n / 20, n**0.5)


def test_ties_go_to_an_existing_row_and_then_to_the_lower_row():
    found = canopies.thin([0, 2, 4, 6, 8], 3, existing=[8, 8], order=[2, 0, 1, 3, 4])
    assert listed(found) == ([0, 2], [(0, 0, -1), (2, 0, -1), (0, 2, -1), (2, -1, 0), (0, -1, 0)])
    assert repr(found) == "Thinned(2 of 5 rows kept, 2 nearest an existing row, radius=3)"


def test_a_callable_gets_the_kept_or_existing_row_first():
    def lopsided(a, b):
        return (a - b) / 2 if a > b else 2 * (b - a)

    rows, owned = [0, 3, 4, 9, 4, 1, 7, 12, 10], [13, 5]
    for options in {"radius": 2.5}, {"n": 2}:
        found = canopies.thin(rows, existing=owned, metric=lopsided, **options)
        expected = oracle.thin(rows, found.radius, lopsided, owned, n=options.get("n"))
        assert listed(found) == expected


def test_no_rows_or_none_kept():
    assert listed(canopies.thin([], 1, existing=[[1, 2]])) == ([], [])
    assert listed(canopies.thin([{1}], 1, existing=[{1}], metric="jaccard")) == ([], [(0, -1, 0)])


def test_the_bar_ends_full(capsys):
    canopies.thin(blobs(500, 2), n=9, existing=[[0, 0]], order="density", progress=True)
    assert "2.00k/2.00k" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "give radius, or n"),
        ({"radius": 1, "n": 1}, ValueError, "not both"),
        ({"radius": -1}, ValueError, "radius must be 0 or more"),
        ({"n": 0}, ValueError, "n must be 1 or more"),
        ({"n": 1.0}, TypeError, "n must be an integer"),
        ({"n": 3, "existing": [1]}, ValueError, "each other and from existing, 2"),
        ({"radius": math.inf, "order": "density"}, ValueError, "must be finite"),
        ({"radius": 1, "order": [0, 0, 1]}, ValueError, "repeats row 0"),
        ({"radius": 1, "existing": [[1, 2]]}, ValueError, "data has 1 columns, but existing has 2"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        canopies.thin(np.arange(3), **options)
