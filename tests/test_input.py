"""The container never changes the result, and bad input gets an error that names it."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import canopies

X = np.random.default_rng(0).integers(0, 4, (60, 3))
COLUMNS = dict(zip("abc", X.T, strict=True))
WORDS = ["kitten", "sitten", "sitting", "", "Käse", "käse", "猫"]


def run(data, t1=2.0, t2=1.2, **options):
    return canopies.cluster(data, t1, t2, **options)


def unaligned(x):
    array = np.zeros(x.size * 8 + 1, np.uint8)[1:].view(float).reshape(x.shape)
    array[:] = x
    return array


def messy_csr(x, index_type):
    """Each entry split in two, in falling column order, with the zeros stored."""
    columns = np.tile(np.arange(x.shape[1])[::-1], 2 * len(x))
    values = np.hstack([x[:, ::-1] + 5.0, np.full(x.shape, -5.0)]).ravel()
    matrix = sparse.csr_array((values, columns, np.arange(0, 2 * x.size + 1, 2 * x.shape[1])))
    matrix.indices, matrix.indptr = (a.astype(index_type) for a in (matrix.indices, matrix.indptr))
    return matrix


CONTAINERS = {
    **{
        code: X.astype(code)
        for code in ["i1", "u2", "i4", "u8", "f2", "f4", "g", ">f4", ">i8", "O"]
    },
    "lists": X.tolist(),
    "tuples": tuple(map(tuple, X)),
    "list of arrays": list(X),
    "decimals": [[Decimal(int(cell)) for cell in row] for row in X],
    "fortran": np.asfortranarray(X, float),
    "strided": np.repeat(X, 2, axis=1).astype(float)[:, ::2],
    "reversed": X[::-1].astype(float)[::-1],
    "unaligned": unaligned(X),
    "unmasked": np.ma.array(X, mask=False),
    "matrix": sparse.csr_matrix(X).todense(),
    "pandas": pd.DataFrame(X, index=range(100, 40, -1)),
    "pandas mixed": pd.DataFrame(COLUMNS).astype({"a": "Int64", "b": "f4", "c": "int8[pyarrow]"}),
    "pandas vectors": pd.Series(list(X)),
    "polars": pl.DataFrame(COLUMNS),
    "polars arrays": pl.Series(X),
    "polars lists": pl.Series(X.tolist()),
    "arrow": pa.table(COLUMNS),
    "arrow batch": pa.record_batch(COLUMNS),
    "arrow lists": pa.array(X.tolist()),
    "messy csr": messy_csr(X, np.int32),
    "messy csr 64": messy_csr(X, np.int64),
    "messy coo": messy_csr(X, np.int32).tocoo(),
    **{
        f"{form}_{kind}": getattr(sparse, f"{form}_{kind}")(X)
        for form in ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"]
        for kind in ["array", "matrix"]
    },
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_the_container_changes_nothing(name):
    expected = X.astype(float)
    assert run(CONTAINERS[name]) == run(expected)
    for ours, theirs in [(CONTAINERS[name], expected), (expected, CONTAINERS[name])]:
        assert np.array_equal(canopies.nearest(ours, theirs), canopies.nearest(X, X))


@pytest.mark.parametrize("wrap", [np.array, list, pd.Series, pl.Series, pa.array, sparse.coo_array])
def test_one_dimension_is_one_column(wrap):
    assert run(wrap(X[:, 0])) == run(X[:, :1])


@pytest.mark.parametrize(
    "wrap",
    [
        tuple,
        np.array,
        lambda words: np.array(words, object),
        pd.Series,
        lambda words: pd.Series(words, dtype="category"),
        pl.Series,
        pa.array,
        lambda words: pa.chunked_array([words]),
        lambda words: pl.DataFrame({"word": words}),
    ],
)
def test_strings_in_any_container(wrap):
    assert run(wrap(WORDS), 3, 2, metric="levenshtein") == run(WORDS, 3, 2, metric="levenshtein")


def test_flags_in_any_container():
    flags = X > 1
    sets = [frozenset(np.flatnonzero(row)) for row in flags]
    forms = [sets, pd.Series(sets), pd.DataFrame(flags), sparse.csr_array(flags), flags * 7.5]
    expected = run(canopies.Bits(np.packbits(flags, axis=1), 3), 0.6, 0.4, metric="jaccard")
    assert [run(form, 0.6, 0.4, metric="jaccard") for form in forms] == [expected] * len(forms)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_c_ordered_floats_are_not_copied(dtype):
    x = np.zeros((50_000, 20), dtype)
    x.flags.writeable = False
    tracemalloc.start()
    canopies.stream(x, 1, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 20


def test_the_callers_matrix_is_not_changed():
    for matrix in (messy_csr(X, np.int32), messy_csr(X, np.int32).astype(int)):
        before = [part.copy() for part in (matrix.data, matrix.indices, matrix.indptr)]
        run(matrix)
        assert all(map(np.array_equal, before, (matrix.data, matrix.indices, matrix.indptr)))


def test_repeated_entries_round_as_in_the_dense_twin():
    values = np.random.default_rng(0).normal(size=400).astype(np.float32) * 1e3
    rows, columns = np.random.default_rng(1).integers(2, size=(2, 400))
    matrix = sparse.coo_array((values, (rows, columns)))
    assert canopies.nearest(matrix, matrix.toarray())[1].tolist() == [0, 0]


def test_integers_past_float32_keep_every_digit():
    assert len(run(np.array([2**40, 2**40 + 1, 2**60]), 0.5, 0.5)) == 3


@pytest.mark.parametrize(
    ("empty", "metric"),
    [
        ([], "euclidean"),
        ([], "haversine_km"),
        ([], "jaccard"),
        ([], "levenshtein"),
        ([], lambda a, b: 0),
        (np.zeros((0, 5)), "cosine"),
        (sparse.csr_array((0, 5)), "cosine"),
        (pd.DataFrame({"a": []}), "euclidean"),
        (canopies.Bits(np.zeros((0, 2), np.uint8)), "hamming"),
    ],
)
def test_zero_rows_give_zero_canopies(empty, metric):
    result = run(empty, 0.5, 0.5, metric=metric)
    assert (len(result), result.n_rows, result.to_sparse().shape) == (0, 0, (0, 0))
    assert list(canopies.stream(empty, 0.5, 0.5, metric=metric)) == []


@pytest.mark.parametrize("spelling", ["cityblock", "l1", "Manhattan"])
def test_other_spellings(spelling):
    result = run(X, metric=spelling)
    assert (result, result.metric) == (run(X, metric="manhattan"), "manhattan")


def spoiled(value, row=7, dtype=float):
    x = X.astype(dtype)
    x[row, 1] = x[-1, 0] = value
    return x


def out_of_range(form, dtype=float):
    matrix = sparse.csr_array(X.astype(dtype)).asformat(form)
    (matrix.col if form == "coo" else matrix.indices)[0] = 10**6
    return matrix


BAD_DATA = [
    (spoiled(np.nan), {}, "row 7 of data holds NaN"),
    (spoiled(-np.inf, dtype="f4"), {}, "row 7 of data holds -inf"),
    (spoiled(np.nan), {"metric": "jaccard"}, "row 7 of data holds NaN"),
    (sparse.csc_array(spoiled(np.nan)), {}, "row 7 of data holds NaN"),
    (np.r_[np.zeros(700_000), np.nan, np.zeros(300_000), np.nan], {}, "row 700000 of"),
    (spoiled(1e61), {}, "row 7 of data holds 1e61"),
    (spoiled(2**53 + 1, dtype="i8"), {}, "row 7 of data holds .*9007199254740993"),
    (spoiled(2**64 - 1, dtype="u8"), {}, "row 7 .* float64 cannot hold"),
    (sparse.csr_array(spoiled(2**53 + 1, dtype="i8")), {}, "row 7 .* float64 cannot hold"),
    ([[0.5], [2**53 + 1]], {}, "row 1 .* float64 cannot hold"),
    ([[0], [10**400]], {}, "row 1 .* float64 cannot hold"),
    (np.ma.masked_invalid(spoiled(np.nan)), {}, "row 7 of data has a masked cell"),
    ([[1, 2], [3, None]], {}, "row 1 of data holds None"),
    ([[1, 2], [3, "4"]], {}, "row 1 of data holds '4'"),
    ([[1, 2], [3, 4], [5]], {}, "row 2 has 1 columns"),
    (X + 0j, {}, "complex"),
    (np.zeros(3, "datetime64[s]"), {}, "datetime64"),
    (np.zeros((2, 2, 2)), {}, r"shape \(2, 2, 2\)"),
    (np.zeros((2, 0)), {}, r"shape \(2, 0\)"),
    (5, {}, "got int 5"),
    (iter([1, 2]), {}, "sequence of rows"),
    ("text", {"metric": "levenshtein"}, "got str 'text'"),
    (np.broadcast_to(0.0, (2**31, 1)), {}, "the limit is 2,147,483,647"),
    ([[0, 0], [91, 0]], {"metric": "haversine_km"}, "row 1 of data has latitude 91"),
    (X, {"metric": "haversine_km"}, "two columns"),
    (sparse.csr_array(X), {"metric": "haversine_km"}, "takes dense data"),
    ([[1, 0], [0, 1e-61]], {"metric": "cosine"}, "row 1 of data holds 1e-61"),
    (pd.DataFrame({"x": [1], "city": ["Oslo"]}), {}, "column 'city'"),
    (pl.DataFrame({"x": [1], "city": ["Oslo"]}), {}, "column 'city'"),
    (pa.table({"x": [1], "city": ["Oslo"]}), {}, "column 'city'"),
    (pd.DataFrame({"x": [1], "day": pd.to_datetime(["2020-01-01"])}), {}, "column 'day'"),
    (pl.DataFrame({"x": [1, None]}), {}, "row 1 of data, column 'x'"),
    (pd.DataFrame({"x": [0.5, 1], "id": [0, 2**53 + 1]}), {}, "row 1 of data, column 'id'"),
    (pd.DataFrame({"a": [1, 2, None], "b": [None, 1, 1]}), {}, "row 0 of data, column 'b'"),
    ([np.ma.array([1, 5]), np.ma.array([1, 2], mask=[0, 1])], {}, "row 1 of data has a masked"),
    (pl.Series([0, 2**53 + 1], dtype=pl.Decimal(20, 0)), {}, "row 1 .* float64 cannot hold"),
    (pl.Series([0, 2**53 + 1], dtype=pl.Int128), {}, "row 1 .* float64 cannot hold"),
    (pd.DataFrame({"Lon": [9], "lat": [60]}), {"metric": "haversine_km"}, "the other order"),
    (pl.Series([[1, 2], [4, 5]]), {"metric": "jaccard"}, r"set\(row\)"),
    ([["a"], ["a", "b"]], {"metric": "jaccard"}, r"set\(row\)"),
    (["a", None], {"metric": "levenshtein"}, "row 1 of data is None"),
    (pd.Series(["a", np.nan]), {"metric": "levenshtein"}, "row 1 of data is (nan|None)"),
    (["a", "b"], {}, "levenshtein"),
    ([{1}, [2]], {"metric": "jaccard"}, r"row 1 of data is \[2\], not a set"),
    ([{1}], {}, "but data is sets"),
    (canopies.Bits(np.zeros((1, 1), np.uint8)), {"metric": "cosine"}, "but data is bits"),
    (out_of_range("csr"), {}, "row 0 has an entry in column 1000000"),
    (out_of_range("csr", int), {}, "broken sparse matrix"),
    (out_of_range("csc"), {}, "broken sparse matrix"),
    (out_of_range("coo"), {}, "broken sparse matrix"),
]
BAD_ARGUMENTS = [
    ({"t1": -1, "t2": -2}, "t1 must be 0 or more, got -1"),
    ({"t2": float("nan")}, "t2 must be 0 or more, got nan"),
    ({"t1": "1"}, "t1 must be a number, got '1'"),
    ({"t2": 1e-61}, "t2 must be 0 or at least 1e-60"),
    ({"t1": 3, "metric": "hamming"}, "use 'manhattan'"),
    ({"t1": 1.5, "metric": "jaccard"}, "0 to 1"),
    ({"metric": "haversine"}, "haversine_km"),
    ({"metric": "tanimoto"}, "'jaccard', with 1 - cutoff"),
    ({"metric": "euclid"}, "metric='euclid' is unknown"),
    ({"metric": 2}, "metric must be a name or a callable, got 2"),
    ({"order": "sorted"}, "order must be 'random' or 'input', got 'sorted'"),
    ({"order": [0, 1]}, "each of the 60 rows once, but has 2"),
    ({"order": [*range(59), 3]}, r"order\[59\] repeats row 3"),
    ({"order": [*range(59), -1]}, r"order\[59\] is -1"),
    ({"order": np.arange(60.0)}, "order must be a 1-d array of row numbers"),
    ({"seed": -1}, "seed must be between"),
    ({"seed": 1.5}, "seed must be an integer, got 1.5"),
    ({"members": "some"}, "members must be 'all' or 'remaining'"),
    ({"inclusive": "no"}, "inclusive must be True or False"),
    ({"n_jobs": 0}, "n_jobs must not be 0"),
    ({"tight_metric": "cosine", "t2": None}, "both are required"),
    ({"tight_metric": "cosine", "t2": 3}, "t2=3 is past the range of cosine"),
    ({"tight_data": X[1:]}, "tight_data has 59 rows, but data has 60"),
    ({"tight_data": spoiled(np.nan)}, "row 7 of tight_data"),
]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    BAD_DATA + [(X, *case) for case in BAD_ARGUMENTS],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_at_the_call(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        canopies.stream(data, **{"t1": 1, "t2": 0.5, **options})


@pytest.mark.parametrize(
    ("centers", "message"),
    [
        (np.array([0, 5, 9]), "probably row numbers"),
        ([0, 5, 9], "probably row numbers"),
        (X[:4, :2], "data has 3 columns, but centers has 2"),
        (X[:0], "centers is empty"),
        (spoiled(np.nan), "row 7 of centers"),
    ],
)
def test_bad_centers(centers, message):
    with pytest.raises(ValueError, match=message):
        canopies.nearest(X, centers)


def test_two_frames_must_have_their_columns_in_one_order():
    left, right = pd.DataFrame(COLUMNS), pl.DataFrame(COLUMNS).select("b", "a", "c")
    with pytest.raises(ValueError, match="centers has the columns of data in another order"):
        canopies.nearest(left, right)
    with pytest.raises(ValueError, match="right has the columns of left in another order"):
        canopies.link(left, right, 1)


def test_a_callable_gets_a_numeric_frames_rows_as_arrays():
    assert run(pd.DataFrame(X), metric=lambda a, b: abs(a - b).sum()) == run(X, metric="manhattan")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_callable_gets_large_integers_of_a_mixed_frame_unrounded(frame):
    table = frame({"id": [2**53, 2**53 + 1], "x": [0.5, 0.5]})
    assert len(run(table, 0.5, 0.5, metric=lambda a, b: abs(a[0] - b[0]))) == 2


def test_the_estimator_refuses_longitude_first_too():
    model = canopies.sklearn.CanopyClustering(80, 80, metric="haversine_km")
    with pytest.raises(ValueError, match="the other order"):
        model.fit(pd.DataFrame({"longitude": [10, 11], "latitude": [60, 60]}))


def test_bad_bits():
    with pytest.raises(TypeError, match=r"numpy\.packbits"):
        canopies.Bits(X > 0)
    with pytest.raises(ValueError, match="n_bits must be between 9 and 16, got 3"):
        canopies.Bits(np.zeros((1, 2), np.uint8), 3)
    with pytest.raises(ValueError, match="row 0 of packed has a bit set past"):
        canopies.Bits(np.packbits([[1, 0, 0]], axis=1, bitorder="little"), 3)


@pytest.mark.parametrize("name", ["CANOPIES_SIMD", "CANOPIES_SEARCH", "CANOPIES_BLOCK"])
def test_an_unknown_override_is_an_error(name, monkeypatch):
    monkeypatch.setenv(name, "nonsense")
    with pytest.raises(ValueError, match=name):
        run(X)
