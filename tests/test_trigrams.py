import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

import canopies
from canopies.sklearn import CanopyClustering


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
        ("O\u2019Dea", "O'Dea"),
        ("O\u00b4Dea O`Dea O\u02bcDea O\uff07Dea", "O'Dea " * 4),
        ("\u201cBig\u201d Anne\u2013Marie", '"Big" Anne-Marie'),
        ("Q.R.T.", "QRT"),
        ("Q. R. T. Ltd", "Q.R.T Ltd."),
        ("J.Smith É.U.", "J Smith EU"),
        ("J. R Smith", "J R Smith"),
        ("\ufeffco\u00adop", "coop"),
    ],
)
def test_blind_to_case_accents_and_spacing(first, second):
    assert alike(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("कुल", "कल"),
        ("काम", "कम"),
        ("ข้าว", "ขาว"),
        ("ガス", "カス"),
        ("강", "간"),
        ("C++", "C#"),
        ("3.5", "35"),
        ("3.5", "3 5"),
        (".NET", "NET"),
    ],
)
def test_marks_that_spell_a_word_are_kept(first, second):
    assert not alike(first, second)


@given(st.text() | st.text("aé.1 ß"))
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
    [(["a", 7], "row 1 of texts is 7"), ([np.ones(2)], "row 0 of texts"), ("abc", "texts must")],
)
def test_what_is_not_text_is_refused(texts, message):
    with pytest.raises(TypeError, match=message):
        canopies.trigrams(texts)


@pytest.mark.parametrize(
    "texts",
    [
        ["one", None],
        ["one", np.nan],
        np.ma.array(["one", "two"], mask=[False, True]),
        pd.Series(["one", None], dtype="string"),
        pd.Series(["one", None], dtype="category"),
        pd.DataFrame({"name": ["one", pd.NaT]}),
        pl.Series(["one", None]),
        pa.array(["one", None]),
    ],
)
def test_a_missing_cell_is_empty(texts):
    assert (canopies.trigrams(texts) != canopies.trigrams(["one", ""])).nnz == 0


def linked(left, right):
    return [
        pair
        for batch in canopies.link(left, right, 0.5, metric="cosine")
        for pair in zip(*batch, strict=True)
    ]


@pytest.mark.parametrize(
    "derive",
    [
        lambda rows: rows,
        lambda rows: rows[:1],
        lambda rows: rows[[0]].astype(np.float64).copy(),
        lambda rows: pickle.loads(pickle.dumps(rows)),
    ],
)
def test_rows_of_separate_calls_are_refused_though_equally_wide(derive):
    anna, lena = (derive(canopies.trigrams([name])) for name in ("anna", "lena"))
    assert anna.shape == lena.shape
    model = CanopyClustering(0.5, 0.5, metric="cosine").fit(anna)
    for call in (
        lambda: linked(anna, lena),
        lambda: canopies.nearest(anna, lena),
        lambda: model.predict(lena),
    ):
        with pytest.raises(ValueError, match="separate calls of trigrams"):
            call()
    assert linked(anna, derive(canopies.trigrams(["ANNA"]))) == [(0, 0)]


def test_the_same_trigrams_with_other_weights_are_refused():
    with pytest.raises(ValueError, match="separate calls of trigrams"):
        linked(canopies.trigrams(["ab c", "c"]), canopies.trigrams(["ab c", "ab"]))


def test_batches_of_one_call_keep_their_vocabulary():
    rows = canopies.trigrams(["anna", "otto"])
    model = CanopyClustering(0.5, 0.5, metric="cosine").partial_fit(rows[:1]).partial_fit(rows[1:])
    assert model.predict(rows).tolist() == [0, 1]
    with pytest.raises(ValueError, match="separate calls of trigrams"):
        model.predict(canopies.trigrams(["lena", "otto"]))
