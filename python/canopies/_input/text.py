"""Text as sparse rows."""

from __future__ import annotations

import zlib
from contextlib import suppress
from typing import Any

import numpy as np

from .. import _core
from .._util.arguments import check_integer, check_metric, check_n_jobs
from .._util.csr import csr_array
from .._util.extras import needs_extra
from .reader import is_missing, read
from .rows import StringRows
from .spaces import as_space

# The core holds rows with a metric, though none is used here.
ANY_TEXT = check_metric("levenshtein")


def trigrams(texts: Any, *, n_jobs: int | None = -1) -> Any:
    """Character-trigram TF-IDF, to use with ``metric="cosine"``.

    Each word is padded with a space on each side, so one letter is enough for a feature, and the
    order of the words does not matter, in scripts that have spaces between them. Nor do letter
    case, accents, the width of characters, or the amount and kind of white space. Marks that spell
    a word, such as the vowel signs of Indic scripts, Thai tones and the voicing of kana, are kept,
    and so is most punctuation. Curly quotes and dashes count as plain ones, and ``Q.R.T. Ltd.`` as
    ``QRT Ltd``.

    The columns and their weights depend on all of `texts`, so the results of two calls do not
    compare, and are refused. To match two tables, make one call on both and split its rows.

    Parameters
    ----------
    texts
        A sequence or a column of str. A missing cell is an empty text.
    n_jobs : int or None
        Threads, as in scikit-learn: -1 is every core. The result does not depend on it.

    Returns
    -------
    scipy.sparse.csr_array
        A float32 row of unit length for each text. A blank text has an empty row, which is at
        cosine distance 1 from every other.

    Examples
    --------
    >>> left, right = ["Zürich", "Genève"], ["GENEVE", "Bern"]
    >>> both = canopies.trigrams(left + right)
    >>> batches = canopies.link(both[: len(left)], both[len(left) :], 0.5, metric="cosine")
    """
    with needs_extra("scipy", "trigrams"):
        from .trigram_array import TrigramArray
    strings = _as_strings(texts, check_n_jobs(n_jobs))
    values, columns, starts, vocabulary = _core.trigrams(strings)
    # Rows need a column to count as data, even if every text is blank.
    width = max(len(vocabulary) // 2, 1)
    rows = TrigramArray(csr_array(values, columns, starts, width=width, feature="trigrams"))
    rows.vocabulary_checksum = zlib.crc32(vocabulary.data, len(strings))
    return rows


def shingles(texts: Any, n: int = 5, *, n_jobs: int | None = -1) -> Any:
    """Each text's runs of `n` words, to use with ``metric="jaccard"`` on long texts.

    Letter case, accents and punctuation do not matter. A Chinese character or a Korean syllable
    counts as a word. A text of under `n` words is one run, and a blank text has none.

    A run's column is a hash of it, so the results of two calls compare. There are 2,147,483,647
    columns, and two different runs share one by a chance of one in that many.

    Parameters
    ----------
    texts
        A sequence or a column of str. A missing cell is an empty text.
    n : int
        The words in a run. Fewer forgive more edits.
    n_jobs : int or None
        Threads, as in scikit-learn: -1 is every core. The result does not depend on it.

    Returns
    -------
    scipy.sparse.csr_array
        A row for each text, with a float32 1 for each run that it holds.

    Examples
    --------
    >>> rows = canopies.shingles(["the cat sat on the mat", "The cat sat on the hat."], n=2)
    >>> canopies.paired(rows, metric="jaccard")([0], [1]).round(2)
    array([0.33])
    """
    n = check_integer(n, "n", 1, _core.MAX_ROWS)
    strings = _as_strings(texts, check_n_jobs(n_jobs))
    columns, starts, width = _core.shingles(strings, n)
    ones = np.ones(len(columns), np.float32)
    return csr_array(ones, columns.view(np.int32), starts, width=width, feature="shingles")


def _as_strings(texts: Any, threads: int) -> _core.Space:
    """A missing cell is an empty text. Most columns have none, so they are not searched first."""
    rows = read(texts, ANY_TEXT, "texts")
    with suppress(TypeError):
        return as_space(rows, ANY_TEXT, threads)
    filled = [cell if isinstance(cell, str) or not is_missing(cell) else "" for cell in rows.data]
    return as_space(StringRows(filled, rows.origin), ANY_TEXT, threads)
