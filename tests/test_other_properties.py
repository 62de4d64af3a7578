"""Sparse rows, bits, sets, strings, callables and two metrics equal the oracle exactly."""

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from strategies import COUNTING, NUMERIC, ON_STRINGS, flags, generators, sparse_twins, strings
from support import (
    OTHER_SEARCHES,
    assert_nearest_matches_oracle,
    assert_runs_match_oracle,
    every_path,
    listed,
    run_options,
    thresholds,
)

import canopies


def by_metric(metrics):
    return pytest.mark.parametrize("metric", metrics, ids=lambda metric: metric.__name__)


def check(data, container, rows, metric):
    options = data.draw(run_options(rows, metric))
    assert_runs_match_oracle(container, rows, metric, options, OTHER_SEARCHES)
    half = len(rows) // 2
    assert_nearest_matches_oracle(
        container, container[half:], rows, rows[half:], metric, OTHER_SEARCHES[:1]
    )


@by_metric(NUMERIC)
@given(x=sparse_twins(), data=st.data())
def test_sparse(metric, x, data):
    check(data, sparse.csr_array(x), x.tolist(), metric)


@by_metric(COUNTING)
@given(x=flags(), packed=st.booleans(), data=st.data())
def test_bits(metric, x, packed, data):
    container = canopies.Bits(np.packbits(x, axis=1), x.shape[1]) if packed else x
    check(data, container, x.astype(int).tolist(), metric)


@by_metric([oracle.jaccard, oracle.manhattan])
@given(x=flags(), data=st.data())
def test_sets(metric, x, data):
    sets = [{f"term {column}" for column in np.flatnonzero(row)} for row in x]
    used = x[:, x.any(axis=0)] if x.any() else x[:, :1]
    check(data, sets, used.astype(int).tolist(), metric)


@given(x=sparse_twins(), data=st.data())
def test_dense_jaccard(x, data):
    check(data, x, x.tolist(), oracle.jaccard)


@by_metric(ON_STRINGS)
@given(words=strings(), data=st.data())
def test_strings(metric, words, data):
    check(data, words, words, metric)


def lopsided(a, b):
    return (a - b) / 2 if a > b else b - a


@given(rows=st.lists(st.integers(0, 30), min_size=1, max_size=30), data=st.data())
def test_a_callable_gets_the_center_first(rows, data):
    options = data.draw(run_options([[row] for row in rows], oracle.manhattan))
    found = canopies.stream(rows, metric=lopsided, distances=True, **options)
    assert listed(found) == list(oracle.canopies(rows, metric=lopsided, **options))
    labels, distances = canopies.nearest(rows, rows[::3], metric=lopsided)
    assert list(zip(distances, labels, strict=True)) == oracle.nearest(rows, rows[::3], lopsided)


@st.composite
def any_kind(draw, n):
    """(data, plain rows, oracle metric, metric argument), with `n` rows."""
    kind = draw(st.sampled_from(["dense", "sparse", "bits", "strings", "callable"]))
    if kind == "strings":
        words = [word[:12] for word in draw(strings()) * n][:n]
        return words, words, oracle.levenshtein, "levenshtein"
    x = draw(generators).integers(0, 2 if kind == "bits" else 4, (n, 6))
    metric = draw(st.sampled_from(COUNTING if kind == "bits" else NUMERIC))
    forms = {"dense": x, "sparse": sparse.coo_array(x), "bits": x > 0, "callable": x.tolist()}
    return forms[kind], x.tolist(), metric, metric if kind == "callable" else metric.__name__


@given(n=st.integers(1, 40), data=st.data())
def test_two_metrics_in_any_combination(n, data):
    loose, rows, metric, name = data.draw(any_kind(n))
    tight, tight_rows, tight_metric, tight_name = data.draw(any_kind(n))
    options = data.draw(run_options(rows, metric))
    options["t2"] = data.draw(thresholds(tight_rows, tight_metric))
    expected = list(
        oracle.canopies(rows, metric=metric, tight=(tight_rows, tight_metric), **options)
    )
    for number, path in enumerate(every_path(["index"])):
        run = canopies.cluster if number % 2 else canopies.stream
        found = run(
            loose, metric=name, tight_data=tight, tight_metric=tight_name, distances=True, **options
        )
        assert listed(found) == expected, path
