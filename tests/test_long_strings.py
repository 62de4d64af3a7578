"""The filters that longer strings pass before any edit table, and the distances of the table."""

import numpy as np
import oracle
from hypothesis import given
from hypothesis import strategies as st
from strategies import generators
from support import forced, traced

import canopies

ALPHABETS = ["ab", "abcdefghijklmnopqrstuvwxyz ", "".join(map(chr, range(0x4E00, 0x4F00)))]


@given(generators, st.sampled_from(ALPHABETS), st.sampled_from([99, 130, 1500]))
def test_no_near_string_is_lost(rng, alphabet, length):
    def edited(text):
        """Scattered edits with a new character change the most bigrams that edits can."""
        for at in rng.integers(len(text) - 10, size=rng.integers(8)):
            text = text[:at] + "#" * rng.integers(2) + text[at + rng.integers(2) :]
        return text

    originals = ["".join(rng.choice(list(alphabet), length)) for _ in range(2)]
    texts = [edited(text) for text in originals * 6] + originals
    measure = canopies.paired(texts, metric="levenshtein")
    table = measure(*np.divmod(np.arange(14 * 14), 14)).reshape(14, 14)
    radius = int(rng.integers(9))
    with forced("index"), traced() as events:
        near = canopies.neighbors(texts, texts, radius=radius, inclusive=True, metric="levenshtein")
        top = canopies.neighbors(texts, texts, k=4, metric="levenshtein")
    assert "bigrams" in events
    assert np.array_equal(np.diff(near.starts), (table <= radius).sum(axis=1))
    assert np.array_equal(top.indices.reshape(14, 4), np.argsort(table, kind="stable")[:, :4])


@given(generators, st.sampled_from(ALPHABETS), st.sampled_from([5, 7, 8, 9, 15, 16, 40]))
def test_fragments_keep_strings_at_the_radius(rng, alphabet, radius):
    def edited(text):
        """Edits that all go one way take a path to the edge of the band."""
        kinds = [(1, 0), (0, 1), (1, 1)]
        first, second = rng.choice(kinds, 2)
        count = radius + rng.integers(-1, 2)
        places = np.sort(rng.choice(len(text), count, replace=False))[::-1]
        for number, at in enumerate(places):
            added, removed = first if number < count / 2 else second
            text = text[:at] + "#" * added + text[at + removed :]
        return text

    original = "".join(rng.choice(list(alphabet), rng.integers(3 * radius, 5 * radius)))
    texts = [original] + [edited(original) for _ in range(12)]
    distances = np.array([oracle.levenshtein(original, text) for text in texts])
    with forced("index"), traced() as events:
        (_, j, found), *_ = canopies.link(
            [original], texts, radius + 1, metric="levenshtein", distances=True
        )
    assert "fragments" in events
    assert np.array_equal(j, np.flatnonzero(distances <= radius))
    assert np.array_equal(found, distances[j])


def test_rare_characters_that_share_a_class_still_differ():
    letters = [chr(0x100 + at) for at in range(200)]
    texts = [letter * 3 for letter in letters] * 2
    with forced("index"):
        near = canopies.neighbors(texts, k=2, metric="levenshtein")
    assert np.array_equal(near.distances, [0, 3] * 400)
