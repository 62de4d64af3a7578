import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from strategies import generators, tied_rows
from support import blobs, every_path, run_options

import canopies


@given(case=tied_rows(), rng=generators, data=st.data())
def test_every_search_equals_the_oracle(case, rng, data):
    options = data.draw(run_options(case.rows, case.metric))
    options["max_size"] = data.draw(st.sampled_from([None, None, 4]))
    result = canopies.cluster(case.data, metric=case.metric.__name__, **options)
    weights = rng.integers(3, size=len(case.rows))
    core_weights = [weights[canopy.core].sum() for canopy in result]
    least = data.draw(st.sampled_from(core_weights))
    centers = [c.center for c, weight in zip(result, core_weights, strict=True) if weight >= least]
    nearest = oracle.nearest(case.rows, [case.rows[row] for row in centers], case.metric)
    labels = [centers.index(row) if row in centers else at for row, (_, at) in enumerate(nearest)]
    for path in every_path(case.searches):
        found = canopies.summarize(result, case.data, weights=weights, min_size=least)
        assert found.center_indices.tolist() == centers, path
        assert found.labels.tolist() == labels, path
    assert found.counts.tolist() == np.bincount(labels, weights).tolist()


@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, sparse.coo_array])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_means_equal_numpy(container, is_weighted):
    x = np.maximum(blobs(3000, 50), 0).astype(np.float32)
    weights = np.random.default_rng(0).random(len(x)) if is_weighted else None
    found = canopies.summarize(canopies.cluster(x), container(x), weights=weights, min_size=5)
    assert sparse.issparse(found.means) == (container is sparse.coo_array)
    for label, mean in enumerate(sparse.csr_array(found.means).toarray()):
        own = found.labels == label
        expected = np.average(x[own].astype(float), 0, weights[own] if is_weighted else None)
        assert mean == pytest.approx(expected, rel=1e-12)


def test_the_rows_of_a_small_canopy_go_to_the_nearest_that_remains():
    x = [0, 1, 10, 11, 12, 99]
    found = canopies.summarize(canopies.cluster(x, 3, 3, order="input"), x, min_size=2)
    assert found.labels.tolist() == [0, 0, 1, 1, 1, 1]
    assert found.means.tolist() == [[0.5], [33]]
    assert repr(found) == "Summary(2 centers of 6 rows, counts 2 to 4)"


def test_rows_that_weigh_nothing_have_their_center_as_the_mean():
    x = [5, 6, 20]
    result = canopies.cluster(x, 3, 3, order="input")
    found = canopies.summarize(result, x, weights=[0, 0, 2], min_size=0)
    assert (found.counts.tolist(), found.means.tolist()) == ([0, 2], [[5], [20]])


def test_places_are_averaged_across_the_date_line():
    places = [[10, 179], [12, -177], [50, 8], [52, 10]]
    result = canopies.cluster(places, 900, 900, metric="haversine_km", order="input")
    assert canopies.summarize(result, places).means.tolist() == [[11, -179], [51, 9]]


def test_a_callable_is_passed_again_and_gets_the_center_first():
    def rising(center, row):
        return row - center if row >= center else 99

    rows = [0, 5, 4]
    result = canopies.cluster(rows, 4.5, 4.5, metric=rising, order="input")
    with pytest.raises(ValueError, match="pass metric="):
        canopies.summarize(result, rows)
    found = canopies.summarize(result, rows, metric=rising)
    assert (found.labels.tolist(), found.means) == ([0, 1, 0], None)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"min_size": 3}, ValueError, "no canopy remains at min_size=3; the heaviest .* 2$"),
        ({"min_size": -1}, ValueError, "min_size must be 0 or more"),
        ({"weights": [1, 2]}, ValueError, r"weights has shape \(2,\), but data has 3 rows"),
        ({"weights": [1, -2, 1]}, ValueError, r"weights\[1\] is -2"),
        ({"weights": [1, 1, np.nan]}, ValueError, r"weights\[2\] is nan"),
        ({"weights": ["1", "2", "3"]}, TypeError, "weights must be numbers"),
        ({"data": [0, 1]}, ValueError, "data has 2 rows, but result was found on 3"),
        ({"result": [0]}, TypeError, "must come from canopies.cluster"),
    ],
)
def test_refusals(options, error, message):
    arguments = {"result": canopies.cluster([0, 1, 9], 2, 2), "data": [0, 1, 9]}
    with pytest.raises(error, match=message):
        canopies.summarize(**arguments | options)
