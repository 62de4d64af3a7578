import math

import numpy as np
import pandas as pd
import pytest
from kinds import KINDS, neighbor_recall, together
from matplotlib.figure import Figure
from support import blobs

import canopies
from canopies._suggest import sweep as _sweep

RULES = [{}, {"members": "remaining", "inclusive": True, "order": "input"}]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rules", RULES, ids=str)
def test_small_data_is_measured_exactly(kind, rules):
    data, metric = KINDS[kind](150)
    t1, t2 = canopies.suggest(data, metric=metric)
    pairs, labels = [(t1, t2), (t1, t1), (t2, t2), (t1, t2)], np.arange(150) % 17
    table = canopies.sweep(data, pairs, metric=metric, labels=labels, **rules)
    for row, pair in zip(table, pairs, strict=True):
        result = canopies.cluster(data, *pair, metric=metric, **rules)
        shared, sizes = np.triu(together(result), 1), result.sizes
        assert vars(row) == {
            "t1": pair[0],
            "t2": pair[1],
            "n_canopies": len(result),
            "median_size": np.median(sizes),
            "mean_size": sizes.mean(),
            "max_size": sizes.max(),
            "singletons": (sizes == 1).sum(),
            "memberships": result.n_memberships / 150,
            "pairs": shared.sum(),
            "reduction_ratio": 1 - shared.sum() / math.comb(150, 2),
            "recall": neighbor_recall(result, data, metric),
            "pair_completeness": shared[np.triu(labels == labels[:, None], 1)].mean(),
            "estimated": (),
        }


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_estimates_are_marked_and_near_the_truth(rules, monkeypatch):
    data = blobs(6000, 2)
    labels, pairs = (data[:, 0] // 1).astype(int), [(2.5, 0.3)]
    exact = canopies.sweep(data, pairs, labels=labels, **rules)[0]
    assert exact.estimated == ("pair_completeness", "recall")
    monkeypatch.setattr(_sweep, "MOST_MEMBERSHIPS", 0)
    table = canopies.sweep(data, pairs, labels=labels, **rules)
    assert set(vars(exact)) - set(table[0].estimated) == {"t1", "t2", "n_canopies", "estimated"}
    for name in table[0].estimated:
        slack = {"abs": 30} if name == "singletons" else {"rel": 0.25 if "size" in name else 0.1}
        assert getattr(table[0], name) == pytest.approx(getattr(exact, name), **slack), name
    assert str(table).count("~") == 9


def test_a_loose_pair_is_never_built():
    """It would have 10 billion memberships."""
    row = canopies.sweep(blobs(100_000, 2), [(math.inf, 0)])[0]
    assert (row.n_canopies, row.memberships, row.pairs) == (100_000, 100_000, 4_999_950_000)
    assert (row.reduction_ratio, row.recall) == (0, 1)


def test_table_frame_and_picture():
    table = canopies.sweep([0, 1, 5, 20], [(2, 2), (6, 2)], labels=list("aaab"), order="input")
    assert [line.split() for line in str(table).splitlines()[1:]] == [
        ["2", "2", "3", "1", "2", "2", "1.00", "1", "0.8333", "0.167", "0.333"],
        ["6", "2", "3", "3", "3", "1", "1.75", "3", "0.5000", "0.500", "1.000"],
    ]
    assert table.to_frame()["pairs"].tolist() == [1, 3]
    assert table[1:].to_frame("polars")["pair_completeness"].to_list() == [1.0]
    recall, completeness = table.plot(Figure().subplots()).lines
    assert recall.get_xydata().tolist() == [[1, 1 / 6], [3, 0.5]]
    assert completeness.get_ydata().tolist() == [1 / 3, 1]
    assert "pair_completeness" not in canopies.sweep([0, 1], [(2, 2)]).to_frame()


@pytest.mark.parametrize("n", [0, 1])
def test_data_without_pairs(n):
    row = canopies.sweep(np.zeros((n, 2)), [(2, 1)], labels=range(n))[0]
    assert (row.n_canopies, row.pairs) == (n, 0)
    assert math.isnan(row.recall)
    assert math.isnan(row.pair_completeness)


@pytest.mark.parametrize(
    ("thresholds", "labels", "error", "message"),
    [
        ((2, 1), None, TypeError, "must be pairs"),
        ([(3, 2, 1)], None, TypeError, "must be pairs"),
        ([], None, ValueError, "empty"),
        ([(2, 1), (1, 2)], None, ValueError, "outer radius"),
        ([(2, 1)], [1, 2], ValueError, "labels has 2 entries"),
        ([(2, 1)], "abc", TypeError, "labels"),
        ([(2, 1)], np.eye(3), ValueError, "one column"),
        ([(2, 1)], [[1], [2], [3]], TypeError, "labels"),
        ([(2, 1)], [1, None, None], ValueError, "row 1 of labels is missing"),
        ([(2, 1)], np.array([1, 2, np.nan]), ValueError, "row 2 of labels is missing"),
        ([(2, 1)], pd.Series([1, None, 2], dtype="Int64"), ValueError, "row 1 of labels"),
    ],
)
def test_bad_arguments(thresholds, labels, error, message):
    with pytest.raises(error, match=message):
        canopies.sweep([0, 1, 2], thresholds, labels=labels)
