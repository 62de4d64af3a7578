"""The arguments and the result of `dedupe`."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from invented import Inventor

import canopies

HOME = "31 Tansy Crescent"


@pytest.fixture(name="customers", scope="module")
def customers_fixture():
    return Inventor(0).customers(3000, 2000)


def test_result(customers):
    table, people = customers
    found = canopies.dedupe(table)
    assert found.labels.tolist() == people
    assert (found.labels[found.representatives] == found.labels).all()
    # Each duplicate lacks a cell and has a typo, and the original has neither.
    assert (found.representatives == people).mean() > 0.95
    assert 0.9 < found.scores.min() <= found.scores.max() == 1
    assert found.columns == tuple(table)
    assert (
        repr(pickle.loads(pickle.dumps(found)))
        == "Duplicates(rows=5000, clusters=3000, doubtful=0)"
    )


def test_threads_and_the_order_of_rows_change_nothing():
    table, _ = Inventor(1).customers(500, 3000)
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.3)
    one, many = (canopies.dedupe(table, n_jobs=jobs) for jobs in (1, 3))
    for name in ("labels", "representatives", "scores", "doubtful"):
        np.testing.assert_array_equal(getattr(one, name), getattr(many, name))
    order = np.random.default_rng(1).permutation(len(table))
    shuffled = canopies.dedupe(table.iloc[order])
    # Equal rows that are nearly empty may change places.
    is_distinct = ~table.duplicated(keep=False).to_numpy()[order]
    first, second = (
        pd.factorize(each[is_distinct])[0] for each in (shuffled.labels, one.labels[order])
    )
    assert first.tolist() == second.tolist()


def test_doubtful_pairs_are_those_left_open():
    rows = [("Robert Quillfeather", HOME), ("Bob Quillfeather", HOME), ("Ida Marsh", "2 Elm Row")]
    table = pd.DataFrame(rows, columns=["name", "street"]).assign(phone="614-555-0172")
    found = canopies.dedupe(table)
    i, j, score = found.doubtful
    assert (found.labels.tolist(), i.tolist(), j.tolist()) == ([0, 1, 2], [0], [1])
    assert 0 < score[0] < 0.5


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_cells_of_any_type(frame):
    born = datetime.date(1961, 3, 2)
    columns = {
        "name": ["Anna Quillfeather", "Anna Quilfeather", "Anna Quillfeather", None],
        "born": [born, born, born.replace(year=1994, month=11, day=27), None],
        "zip": [43017.0, None, 43017.0, float("nan")],
    }
    assert canopies.dedupe(frame(columns)).labels.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize("column", [list, tuple, np.array, pd.Series, pl.Series, pa.array])
def test_one_column(column):
    found = canopies.dedupe(column(["Ann Lee", "Bo Wu", "ANN LEE"]))
    assert (found.labels.tolist(), found.columns) == ([0, 1, 0], ())


@pytest.mark.parametrize("records", [[], pd.DataFrame({"a": [], "b": []})])
def test_no_rows(records):
    assert repr(canopies.dedupe(records)) == "Duplicates(rows=0, clusters=0, doubtful=0)"


def test_row_ids_are_left_out():
    table = pd.DataFrame({"customerID": [7, 8], "name": "Anna Quillfeather", "flat": [1, 2]})
    found = canopies.dedupe(table[["customerID", "name"]])
    assert (found.labels.tolist(), found.columns) == ([0, 0], ("name",))
    assert canopies.dedupe(table).labels.tolist() == [0, 1]
    assert canopies.dedupe(table.iloc[:, :2], must_agree="customerID").labels.tolist() == [0, 1]


def test_must_agree_holds_across_a_missing_cell():
    phones = ["614-555-0172", "", "380-555-9044", "614 555 0172"]
    table = pd.DataFrame({"name": "Anna Quillfeather", "street": HOME, "phone": phones})
    assert canopies.dedupe(table).labels.tolist() == [0, 0, 0, 0]
    labels = canopies.dedupe(table, must_agree=["phone"]).labels
    assert labels[0] == labels[3] != labels[2]


def test_new_rows_renumber_nothing(customers):
    table, people = customers
    is_new = np.random.default_rng(0).random(len(table)) < 0.1
    known = np.full(len(table), -1)
    known[~is_new] = canopies.dedupe(table[~is_new]).labels * 2 + 10
    labels = canopies.dedupe(table, known=known).labels
    assert (labels[~is_new] == known[~is_new]).all()
    assert pd.factorize(labels)[0].tolist() == people
    fresh = pd.unique(labels[labels > known.max()])
    assert fresh.tolist() == list(range(known.max() + 1, known.max() + 1 + len(fresh)))


def test_known_clusters_never_merge_or_split():
    names = ["Ann Lee", "Ann Lee", "Bo Wu", "ann lee", "Ida Marsh", "BO WU"]
    labels = canopies.dedupe(names, known=pd.Series([5, 9, 5, None, -1, None])).labels
    assert labels.tolist() == [5, 9, 5, 5, 10, 5]


CELL = st.lists(st.sampled_from(["anna", "ana", "a", "1", "2.5", "-", "王", "é.", "\ud800"])).map(
    " ".join
)


@settings(max_examples=150, deadline=None)
@given(st.lists(st.tuples(CELL, CELL | st.text(), st.sampled_from("xy "), st.integers(-1, 1))))
def test_promises_hold_for_any_table(rows):
    table = pd.DataFrame(rows, columns=["name", "note", "kind", "known"], dtype=object)
    known = table.pop("known").to_numpy(int)
    found = canopies.dedupe(table, must_agree="kind")
    assert (
        table.kind[table.kind != " "].groupby(found.labels[table.kind != " "]).nunique() == 1
    ).all()
    assert found.labels.tolist() == pd.factorize(found.representatives)[0].tolist()
    assert ((found.scores >= 0) & (found.scores <= 1)).all()
    i, j, _ = found.doubtful
    assert (found.labels[i] != found.labels[j]).all()
    assert (canopies.dedupe(table, known=known).labels == known)[known >= 0].all()


@pytest.mark.parametrize(
    ("records", "options", "error", "message"),
    [
        ("Ann Lee", {}, TypeError, "records must be"),
        ([("Ann", "Lee")], {}, TypeError, "a column or a data frame"),
        (np.zeros((2, 2)), {}, TypeError, "a column or a data frame"),
        (pd.DataFrame(), {}, ValueError, "no columns"),
        (pd.DataFrame(np.zeros((2, 65))), {}, ValueError, "the limit is 64"),
        (["Ann"], {"must_agree": "name"}, ValueError, "no named columns"),
        (["Ann"], {"must_agree": None}, TypeError, "must_agree must be"),
        (["Ann"], {"progress": "no"}, TypeError, "progress must be"),
        (["Ann"], {"known": [1, 2]}, ValueError, "known has 2 labels"),
        (["Ann"], {"known": [-2]}, ValueError, "row 0 of known"),
        (["Ann"], {"known": [0.5]}, ValueError, "row 0 of known"),
        (["Ann"], {"known": ["7"]}, ValueError, "row 0 of known"),
    ],
)
def test_refusals(records, options, error, message):
    with pytest.raises(error, match=message):
        canopies.dedupe(records, **options)


def test_the_widest_table():
    table = pd.DataFrame([["Quillfeather"] * 64, ["Quillfeather"] * 63 + ["Quilfeather"]])
    assert canopies.dedupe(table, must_agree=["63"]).labels.tolist() == [0, 1]


def test_progress(capsys):
    canopies.dedupe(["Ann Lee", "Bo Wu"], progress=True)
    assert "100%" in capsys.readouterr().err
