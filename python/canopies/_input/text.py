"""Text as sparse rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._util.arguments import check_metric, check_n_jobs
from .._util.extras import needs_extra
from . import as_space


def trigrams(texts: Any, *, n_jobs: int | None = -1) -> Any:
    """Character-trigram TF-IDF, to use with ``metric="cosine"``.

    Each word is padded with a space on each side, so one letter is enough for a feature, and the
    order of the words does not matter. Neither do letter case, accents, the width of characters,
    or the amount and kind of white space. Marks that spell a word, such as the vowel signs of
    Indic scripts, Thai tones and the voicing of kana, are kept, and so is punctuation.

    The columns and their weights depend on all of `texts`, so the results of two calls do not
    compare. To match two tables, make one call on both and split its rows.

    Parameters
    ----------
    texts
        A sequence or a column of str.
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
        from scipy.sparse import csr_array
    strings = as_space(texts, check_metric("levenshtein"), check_n_jobs(n_jobs), "texts")
    values, columns, starts, width = _core.trigrams(strings)
    narrow = starts.astype(np.int32) if len(columns) < 2**31 else starts
    # Rows need a column to count as data, even if every text is blank.
    return csr_array((values, columns, narrow), shape=(len(strings), max(width, 1)))
