"""The index that `CanopyClustering` keeps between calls is right, lasts, and is never stale."""

import copy
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kinds import KINDS
from scipy import sparse
from strategies import tied_rows
from support import blobs, every_path, run_options, thresholds

import canopies
from canopies import _core
from canopies.sklearn import CanopyClustering


def oracle_labels(case, rows, centers):
    found = oracle.nearest(rows, [case.rows[row] for row in centers], case.metric)
    return [label for _, label in found]


@given(case=tied_rows(), inclusive=st.booleans(), data=st.data())
def test_batches_equal_the_oracle(case, inclusive, data):
    t2, n = data.draw(thresholds(case.rows, case.metric)), len(case.rows)
    run = oracle.canopies(case.rows, t2, t2, case.metric, "input", inclusive=inclusive)
    centers = [canopy[0] for canopy in run]
    cuts = sorted({0, n, *data.draw(st.lists(st.integers(0, n), min_size=2, max_size=6))})
    batches = [
        (
            slice(start, end),
            oracle_labels(case, case.rows[start:end], [c for c in centers if c < end]),
        )
        for start, end in itertools.pairwise(cuts)
    ]
    expected = oracle_labels(case, case.rows, centers)
    for path in every_path(case.searches[:2]):
        model = CanopyClustering(t2, t2, metric=case.metric.__name__, inclusive=inclusive)
        for batch, labels in batches:
            assert model.partial_fit(case.data[batch]).labels_.tolist() == labels, path
        assert model.center_indices_.tolist() == centers, path
        assert model.predict(case.data).tolist() == expected, path


@given(case=tied_rows(), max_size=st.sampled_from([None, 1, 5]), data=st.data())
def test_fit_equals_the_oracle_with_caps_and_in_the_density_order(case, max_size, data):
    options = data.draw(run_options(case.rows, case.metric)) | {"max_size": max_size}
    if options["t2"] < np.inf and data.draw(st.booleans()):
        options["order"] = "density"
    centers = [canopy[0] for canopy in oracle.canopies(case.rows, metric=case.metric, **options)]
    model = CanopyClustering(metric=case.metric.__name__, **options).fit(case.data)
    assert model.center_indices_.tolist() == centers
    assert model.labels_.tolist() == oracle_labels(case, case.rows, centers)


@pytest.mark.parametrize("options", [{"order": "density"}, {"max_size": 9}, {"max_core": 9}])
def test_what_depends_on_later_rows_is_refused_with_batches_and_targets(options):
    x = blobs(50, 2)
    for model in CanopyClustering(2, 1), CanopyClustering(2, 1).fit(x):
        with pytest.raises(ValueError, match="partial_fit takes neither"):
            model.set_params(**options).partial_fit(x)
    with pytest.raises(ValueError, match="n_canopies cannot be aimed at"):
        CanopyClustering(n_canopies=5, **options).fit(x)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "callable"])
def test_one_index_serves_every_call(kind):
    data, metric = KINDS[kind](300)
    model = CanopyClustering(0, 0, metric=metric, inclusive=True)
    with mock.patch.object(_core, "GrowingIndex", wraps=_core.GrowingIndex) as made:
        for start in range(0, 300, 10):
            model.partial_fit(data[start : start + 10])
            centers = model.cluster_centers_ if start % 100 == 20 else None
            found = model.predict(data[-50:])
            if centers is not None:
                assert np.array_equal(
                    found, canopies.nearest(data[-50:], centers, metric=metric)[0]
                )
    assert made.call_count == 1


def test_batches_and_queries_may_change_form():
    flags = blobs(400, 70) > 2
    forms = [np.asarray, np.asarray, np.float32, np.float64, sparse.csr_array, np.asarray]
    model = CanopyClustering(9, 9, metric="manhattan")
    for batch, form in zip(np.array_split(flags, len(forms)), forms, strict=True):
        model.partial_fit(form(batch))
        expected = canopies.nearest(flags, flags[model.center_indices_], metric="manhattan")[0]
        assert np.array_equal(model.predict(form(flags)), expected)
    assert np.array_equal(model.cluster_centers_.toarray(), flags[model.center_indices_])


def test_float64_batches_keep_their_digits_beside_float32_ones():
    model = CanopyClustering(1e-12, 1e-12).partial_fit(np.float32([[0.1], [0.2]]))
    model.partial_fit([[0.1], [0.1 + 1e-10]])
    assert model.predict([[0.1 + 1e-10], [0.1], [np.float32(0.1)]]).tolist() == [3, 2, 0]


def swap_dense(centers):
    centers[:] = centers[::-1].copy()


def swap_sparse(centers):
    centers.indices[:] = centers.indices[::-1].copy()


def swap_sets(centers):
    for center in centers:
        center.symmetric_difference_update("ab")


@pytest.mark.parametrize(
    ("data", "metric", "swap"),
    [
        (np.eye(2), "euclidean", swap_dense),
        (sparse.csr_array(np.eye(2)), "cosine", swap_sparse),
        (canopies.Bits(np.uint8([[1], [2]])), "jaccard", lambda bits: swap_dense(bits.packed)),
        (["a", "b"], "levenshtein", list.reverse),
        ([{"a"}, {"b"}], "jaccard", swap_sets),
    ],
)
def test_centers_that_are_changed_in_place_are_seen(data, metric, swap):
    model = CanopyClustering(0.5, 0.5, metric=metric, order="input").fit(data)
    assert model.predict(data).tolist() == [0, 1]
    centers = model.cluster_centers_
    for expected in [1, 0], [0, 1]:
        swap(centers)
        assert model.predict(data).tolist() == expected


def test_sets_that_the_caller_goes_on_to_change_are_not_the_centers():
    sets = [{"a"}, {"b"}]
    model = CanopyClustering(0.5, 0.5, metric="jaccard", order="input").fit(sets)
    lent = model.cluster_centers_
    model.partial_fit([{"c"}])
    swap_sets(sets)
    swap_sets(lent[:1])
    assert model.cluster_centers_ == [{"a"}, {"b"}, {"c"}]


def test_new_centers_a_new_metric_and_a_new_fit_are_seen():
    model = CanopyClustering(1, 1, order="input").fit([[3, 3], [0, 5]])
    assert model.predict([[0, 0]]) == 0
    assert model.set_params(metric="manhattan").predict([[0, 0]]) == 1
    model.cluster_centers_ = [[9, 9], [8, 8], [1, 1]]
    assert model.predict([[0, 0]]) == 2
    assert model.fit([[0, 0], [7, 7]]).predict([[0, 0]]) == 0


@pytest.mark.parametrize("duplicate", [copy.copy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_its_own_way(duplicate):
    model = CanopyClustering(1, 1).partial_fit([[0]]).partial_fit([[10]])
    twin = duplicate(model).partial_fit([[20]])
    model.partial_fit([[9.5], [30], [21]])
    assert (twin.predict([[21]]), twin.center_indices_.tolist()) == (2, [0, 1, 2])
    assert (model.predict([[21]]), model.center_indices_.tolist()) == (3, [0, 1, 3, 4])


def test_a_few_queries_are_answered_from_every_segment():
    x = np.random.default_rng(0).integers(200, size=(6000, 2))
    model = CanopyClustering(1.5, 1.5)
    for batch in np.split(x, [4500, 5600, 5900]):
        model.partial_fit(batch)
    expected = canopies.nearest(x[-100:], x[model.center_indices_])[0]
    assert np.array_equal(model.predict(x[-100:]), expected)


def test_threads_predict_at_once():
    x = blobs(20_000, 3)
    model = CanopyClustering(0.5, 0.5, n_jobs=1).fit(x)
    with ThreadPoolExecutor(8) as pool:
        found = np.concatenate(list(pool.map(model.predict, np.array_split(x, 200))))
    assert np.array_equal(found, model.labels_)
