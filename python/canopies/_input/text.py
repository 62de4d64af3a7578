"""Text as sparse rows."""

from __future__ import annotations

import zlib
from contextlib import suppress
from typing import Any

import numpy as np

from .. import _core
from .._util.arguments import check_metric, check_n_jobs
from .._util.extras import needs_extra
from .reader import is_missing, read
from .rows import StringRows
from .spaces import as_space

# The core holds rows with a metric, though none is used here.
ANY_TEXT = check_metric("levenshtein")


def trigrams(texts: Any, *, n_jobs: int | None = -1) -> Any:
    """Character-trigram TF-IDF, to use with ``metric="cosine"``.

    Each word is padded with a space on each side, so one letter is enough for a feature, and the
    order of the words does not matter. Neither do letter case, accents, the width of characters,
    or the amount and kind of white space. Marks that spell a word, such as the vowel signs of
    Indic scripts, Thai tones and the voicing of kana, are kept, and so is most punctuation.
    Curly quotes and dashes count as plain ones, and ``Q.R.T. Ltd.`` as ``QRT Ltd``.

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
    narrow = starts.astype(np.int32) if len(columns) < 2**31 else starts
    # Rows need a column to count as data, even if every text is blank.
    width = max(len(vocabulary) // 2, 1)
    rows = TrigramArray((values, columns, narrow), shape=(len(strings), width))
    rows.vocabulary_checksum = zlib.crc32(vocabulary.data, len(strings))
    return rows


def _as_strings(texts: Any, threads: int) -> _core.Space:
    """A missing cell is an empty text. Most columns have none, so they are not searched first."""
    rows = read(texts, ANY_TEXT, "texts")
    with suppress(TypeError):
        return as_space(rows, ANY_TEXT, threads)
    filled = [cell if isinstance(cell, str) or not is_missing(cell) else "" for cell in rows.data]
    return as_space(StringRows(filled, rows.origin), ANY_TEXT, threads)
