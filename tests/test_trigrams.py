import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

import canopies


def alike(first, second):
    rows = canopies.trigrams([first, second]).toarray()
    return np.array_equal(rows[0], rows[1])


@given(st.lists(st.text("abcAB1,ж \t\n", max_size=20), max_size=30))
def test_plain_text_gets_the_weights_of_scikit_learn(texts):
    texts = [*texts, "a"]
    expected = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit_transform(texts)
    np.testing.assert_allclose(canopies.trigrams(texts).toarray(), expected.toarray(), rtol=1e-6)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("  New\t York\u00a0\n", "new york"),
        ("John Smith", "Smith John"),
        ("São Tomé", "SAO TOME"),
        ("e\u0301cole", "École"),
        ("Straße", "STRASSE"),
        ("Łódź Tromsø Đà Nẵng Œuvre", "lodz tromso da nang oeuvre"),
        ("İstanbul Diyarbakır", "istanbul DIYARBAKIR"),  # noqa: RUF001
        ("Οδυσσεύς", "ΟΔΥΣΣΕΥΣ"),
        ("Орёл", "ОРЕЛ"),
        ("שָׁלוֹם", "שלום"),
        ("مُحَمَّـد", "محمد"),
        ("ज़रूर", "जरूर"),
        ("Ｔｏｋｙｏ ｶﾞｽ", "tokyo ガス"),  # noqa: RUF001
        ("山田\u3000太郎", "山田太郎"),
        ("\ufeffco\u00adop", "coop"),
    ],
)
def test_blind_to_case_accents_and_spacing(first, second):
    assert alike(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [("कुल", "कल"), ("काम", "कम"), ("ข้าว", "ขาว"), ("ガス", "カス"), ("강", "간"), ("C++", "C#")],
)
def test_marks_that_spell_a_word_are_kept(first, second):
    assert not alike(first, second)


@given(st.text())
def test_any_text_is_like_its_other_cases(text):
    assert alike(text, text.upper())
    assert alike(text, text.casefold())


def test_short_texts_get_a_feature_and_blank_ones_none():
    rows = canopies.trigrams(["a", "東", "?", "\ud800", "ab", "", " \t\u3000"])
    assert np.diff(rows.indptr).tolist() == [1, 1, 1, 1, 2, 0, 0]


@pytest.mark.parametrize("texts", [[], ["", " "]])
def test_blank_texts_match_nothing(texts):
    assert len(canopies.cluster(canopies.trigrams(texts), 0.7, 0.4, metric="cosine")) == len(texts)


def test_threads_and_row_order_do_not_matter():
    texts = [f"{number**3:x} é{number % 7}" for number in range(20_000)]
    rows = canopies.trigrams(texts, n_jobs=1)
    assert rows.has_canonical_format
    assert (rows != canopies.trigrams(texts[::-1], n_jobs=3)[::-1]).nnz == 0


@pytest.mark.parametrize("column", [tuple, np.array, pd.Series, pl.Series, pa.array])
def test_any_column_will_do(column):
    texts = ["one", "two"]
    assert (canopies.trigrams(column(texts)) != canopies.trigrams(texts)).nnz == 0


@pytest.mark.parametrize(
    ("texts", "message"),
    [(["a", None], "row 1 of texts is None"), ([np.nan], "row 0 of texts"), ("abc", "texts must")],
)
def test_what_is_not_text_is_refused(texts, message):
    with pytest.raises(TypeError, match=message):
        canopies.trigrams(texts)
