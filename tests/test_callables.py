"""Python functions as metrics: how often they are called, and what happens when they fail."""

import numpy as np
import pytest
from support import blobs, forced

import canopies

X = blobs(2000, 2, clusters=8)


def recording(calls):
    def distance(a, b):
        calls.append((a, b))
        return float(np.abs(X[a] - X[b]).sum())

    return distance


@pytest.mark.parametrize("block", ["", 1, 500])
def test_the_precise_metric_sees_only_candidates_that_joined_a_center_each_once(block):
    calls = []
    with forced(block=block):
        found = canopies.cluster(X, 1, 0.5, tight_metric=recording(calls), tight_data=range(len(X)))
    expected = [
        (canopy.center, row)
        for label, canopy in enumerate(found)
        for row in canopy.members.tolist()
        if found.core_labels[row] >= label and row != canopy.center
    ]
    assert calls == expected


@pytest.mark.parametrize("members", ["all", "remaining"])
def test_a_callable_is_called_once_for_each_row_that_could_join(members):
    calls = []
    found = canopies.cluster(
        range(300), 6, 4, metric=recording(calls), members=members, distances=True
    )
    eligible = [
        300 if members == "all" else (found.core_labels >= c).sum() for c in range(len(found))
    ]
    assert len(calls) == len(set(calls)) == sum(eligible) - len(found)


def test_a_stream_calls_nothing_ahead():
    calls = []
    stream = canopies.stream(range(100), 2, 1, metric=recording(calls))
    assert calls == []
    next(stream), next(stream)
    assert len(calls) == 2 * 99


@pytest.mark.parametrize("argument", ["metric", "tight_metric"])
def test_an_exception_arrives_unchanged_and_loses_nothing(argument):
    failure, calls = KeyError("mine"), []

    def fails_once(a, b):
        calls.append(None)
        if len(calls) == 40:
            raise failure
        return float(abs(a - b))

    rows, found = list(range(30)), []
    stream = canopies.stream(rows, 6, 3, **{argument: fails_once})
    with pytest.raises(KeyError) as caught:
        found.extend(stream)
    assert caught.value is failure
    assert [*found, *stream] == list(canopies.cluster(rows, 6, 3))


@pytest.mark.parametrize(
    ("value", "error"), [(float("nan"), ValueError), (-1, ValueError), (None, TypeError)]
)
def test_a_bad_distance_names_the_pair(value, error):
    with pytest.raises(error, match=f"returned {value} for rows 0 and 2"):
        canopies.cluster(
            ["a", "b", "c"], 1, 1, order="input", metric=lambda a, b: value if b == "c" else 5
        )


def test_a_metric_that_uses_its_own_stream_gets_an_error():
    stream = canopies.stream([1, 2], 1, 1, metric=lambda a, b: next(stream))
    with pytest.raises(RuntimeError, match="already running"):
        next(stream)


def test_stop_iteration_in_a_metric_does_not_pass_for_the_end():
    def exhausted(a, b):
        return next(iter(()))

    for found in (
        canopies.stream([1, 2], 1, 1, metric=exhausted),
        canopies.link([1], [2], 1, metric=exhausted),
    ):
        with pytest.raises(RuntimeError, match="raised StopIteration"):
            list(found)
