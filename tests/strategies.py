"""Hypothesis strategies for rows of every kind."""

from typing import Any, NamedTuple

import numpy as np
import oracle
from hypothesis import strategies as st
from scipy import sparse
from support import DENSE_SEARCHES, OTHER_SEARCHES

COUNTING = [oracle.jaccard, oracle.hamming, oracle.manhattan]
NUMERIC = [oracle.euclidean, oracle.chebyshev, oracle.cosine, *COUNTING]
ON_STRINGS = [oracle.levenshtein, oracle.jaro_winkler]
generators = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def flags(draw):
    """Noisy copies of a few rows, with some columns far commoner than others."""
    rng, n = draw(generators), draw(st.sampled_from([2, 10, 30, 70]))
    width = draw(st.sampled_from([1, 5, 10, 64, 75, 200]))
    density = draw(st.sampled_from([0.05, 0.3, 0.9])) * rng.random(width) ** 2
    originals = rng.random((n // 4 + 1, width)) < density
    noise = rng.random((n, width)) < draw(st.sampled_from([0, 0.01, 0.1]))
    return originals[rng.integers(len(originals), size=n)] ^ noise


@st.composite
def sparse_twins(draw):
    present, rng = draw(flags()), draw(generators)
    values = draw(
        st.sampled_from(
            [
                rng.integers(-2, 4, present.shape),
                rng.random(present.shape[1]) + 0.1 * rng.normal(size=present.shape),
                rng.normal(size=present.shape) * 10.0 ** rng.integers(-25, 25, (len(present), 1)),
                10.0 ** rng.integers(-12, 12, present.shape),
            ]
        )
    )
    x = present * values
    if draw(st.integers(0, 3)) == 0:
        x[:, 0] = 2000 + rng.integers(3, size=len(x))
    return x.astype(draw(st.sampled_from([np.float32, np.float64])))


@st.composite
def strings(draw):
    """Mutations of a few strings. 'a' and '!' share their low six bits, as do 'é' and '😩'."""
    rng, alphabet = draw(generators), draw(st.sampled_from(["ab", "abcdefg", "a!é😩\ud800 \0"]))
    longest, n = draw(st.sampled_from([(4, 60), (10, 50), (25, 25), (80, 9)]))

    def letters(count):
        return "".join(alphabet[at] for at in rng.integers(len(alphabet), size=count))

    def mutated(word):
        for _ in range(rng.integers(4)):
            at = rng.integers(len(word) + 1)
            word = word[:at] + letters(rng.integers(2)) + word[at + rng.integers(2) :]
        return word

    originals = [letters(longest - rng.integers(3)) for _ in range(3)] + [""]
    return [mutated(originals[at]) for at in rng.choice(4, n, p=[0.5, 0.3, 0.1, 0.1])]


class Case(NamedTuple):
    data: Any
    #: The same rows as plain Python, for the oracle.
    rows: list
    metric: Any
    searches: list


@st.composite
def tied_rows(draw):
    """Rows of any kind, many of them equal or equally far apart."""
    kind = draw(st.sampled_from(["dense", "dense", "sparse", "sparse", "bits", "strings"]))
    if kind == "strings":
        words = [word[:25] for word in draw(strings())]
        return Case(words, words, draw(st.sampled_from(ON_STRINGS)), OTHER_SEARCHES[:1])
    if kind == "bits":
        x = draw(flags())
        return Case(x, x.astype(int).tolist(), draw(st.sampled_from(COUNTING)), OTHER_SEARCHES)
    if kind == "sparse":
        x, metric = draw(sparse_twins()), draw(st.sampled_from(NUMERIC))
        return Case(sparse.csr_array(x), x.tolist(), metric, OTHER_SEARCHES[:1])
    metric = draw(st.sampled_from([*NUMERIC, oracle.haversine_km]))
    width = 2 if metric is oracle.haversine_km else draw(st.sampled_from([1, 2, 5, 20]))
    shape = draw(st.sampled_from([3, 20, 70, 140])), width
    x = draw(generators).integers(-2, 3, shape) * draw(st.sampled_from([1.0, 0.1]))
    return Case(x, x.tolist(), metric, DENSE_SEARCHES)
