"""`shingles`, against sets of tuples."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from invented import Inventor

import canopies


def runs(words, n):
    return {tuple(words[at : at + n]) for at in range(max(len(words) - n + 1, bool(words)))}


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "ab", "7", "王"])), min_size=1), st.integers(1, 6)
)
def test_rows_are_the_sets_of_runs(texts, n):
    rows = canopies.shingles([", ".join(words).upper() for words in texts], n)
    assert rows.has_canonical_format
    found = [set(row) for row in np.split(rows.indices, rows.indptr[1:-1])]
    wanted = [runs(words, n) for words in texts]
    assert [[len(a & b) for a in found] for b in found] == [
        [len(a & b) for a in wanted] for b in wanted
    ]


def test_separate_calls_compare():
    texts = Inventor(0).documents(50, 300)
    left = canopies.shingles([" ".join(words) for words in texts])
    right = canopies.shingles([None, " ".join(texts[7][:280])])
    found = canopies.neighbors(left, right, radius=0.2, metric="jaccard")
    assert (found.starts.tolist(), found.indices.tolist()) == ([0, 0, 1], [7])
    assert len(canopies.cluster(left, 0.5, 0.5, metric="jaccard")) == 50


@pytest.mark.parametrize(
    ("text", "same", "other"),
    [
        (".5", "0.50", "5"),
        ("(-.5)", "-0.5", "0.5"),
        ("x=-5", "x -5", "x-5"),
        ("no.5", "no 5", "no .5"),
        ("-.1.2", "-0 1 2", "1 2"),
    ],
)
def test_a_number_keeps_its_sign_and_its_point(text, same, other):
    distance = canopies.paired(canopies.shingles([text, same, other]), metric="jaccard")
    assert distance([0, 0], [1, 2]).tolist() == [0, 1]


def test_refusals():
    with pytest.raises(ValueError, match="n must be"):
        canopies.shingles(["a"], 0)
    with pytest.raises(TypeError, match="row 1 of texts"):
        canopies.shingles(["a", 7])
