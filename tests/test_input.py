"""The container never changes the result, and bad arguments get an error that names them."""

import re
import sys
import tracemalloc
from decimal import Decimal
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import canopies
from canopies.sklearn import CanopyClustering, CanopyKMeans

X = np.random.default_rng(0).integers(0, 4, (60, 3))
COLUMNS = dict(zip("abc", X.T, strict=True))
WITH_NAN = np.where(np.arange(60)[:, None] == 7, np.nan, X)
TENSORS = pa.FixedShapeTensorArray.from_numpy_ndarray(X)
STRUCTS = pa.StructArray.from_arrays(list(X.T), list("abc"))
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
    "pandas frame of vectors": pd.DataFrame({"embedding": list(X)}),
    "pandas repeated names": pd.DataFrame(X, columns=["a", "b", "a"]),
    "pandas tensors": pd.Series(pd.arrays.ArrowExtensionArray(TENSORS)),
    "pandas structs": pd.Series(pd.arrays.ArrowExtensionArray(STRUCTS)),
    "polars frame of arrays": pl.DataFrame({"embedding": pl.Series(X)}),
    "polars frame of lists": pl.DataFrame({"embedding": X.tolist()}),
    "polars structs": pl.DataFrame(COLUMNS).to_struct(),
    "polars tensors": pl.from_arrow(pa.table({"embedding": TENSORS})),
    "arrow repeated names": pa.table(list(X.T), names=["a", "b", "a"]),
    "arrow structs": STRUCTS,
    "arrow tensors": TENSORS,
    "arrow table of tensors": pa.table({"embedding": pa.chunked_array([TENSORS[:9], TENSORS[9:]])}),
    "arrow slice of arrays": pa.FixedSizeListArray.from_arrays(np.r_[X[:5], X].ravel(), 3)[5:],
    "bfloat16": X.astype(ml_dtypes.bfloat16),
    "float8": X.astype(ml_dtypes.float8_e4m3fn),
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


@pytest.mark.parametrize("name", CONTAINERS)
def test_the_estimators_read_every_container(name):
    data, expected = CONTAINERS[name], X.astype(float)
    models = [CanopyClustering(2.0, 1.2)] + [CanopyKMeans(4)] * (not sparse.issparse(data))
    for model in models:
        labels = model.fit(expected).labels_
        assert np.array_equal(model.fit(data).predict(data), labels)
        assert model.n_features_in_ == 3


class Tensor:
    """Stands in for a bfloat16 tensor of PyTorch that needs gradients."""

    def __init__(self, array, element_size=2):
        self.shape, self._array, self._element_size = array.shape, array, element_size

    def is_floating_point(self):
        return True

    def element_size(self):
        return self._element_size

    def float(self):
        return Tensor(self._array, 4)

    def numpy(self, force=False):
        assert force
        assert self._element_size == 4
        return self._array


def test_tensors_that_numpy_cannot_convert(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor))
    assert run(Tensor(X)) == run([Tensor(row) for row in X]) == run(X)


@pytest.mark.parametrize(
    ("metric", "plain"), [("jaccard", "x != 0"), ("hamming", "x.astype('int16')")]
)
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_both_remedies_for_doubtful_bytes_work(metric, plain, dtype):
    data = np.uint8([[0xF0], [0x0F]]).view(dtype)
    with pytest.raises(ValueError, match="packed bits") as refusal:
        canopies.paired(data, metric=metric)
    remedies = re.search(r"pass (.*) if they are, or (.*) for plain", str(refusal.value)).groups()
    assert remedies[1] == plain
    rows = [eval(remedy, {"canopies": canopies, "x": data}) for remedy in remedies]
    distances = [canopies.paired(each, metric=metric)([0], [1])[0] for each in rows]
    assert distances == [1, 0 if metric == "jaccard" else 1]


def test_bytes_that_are_plainly_values_are_read():
    for metric, values in [("jaccard", X > 1), ("hamming", X + 124), ("manhattan", X + 250)]:
        assert run(values.astype("u1"), 0.6, 0.4, metric=metric) == run(
            values, 0.6, 0.4, metric=metric
        )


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
    forms = [
        sets,
        pd.Series(sets),
        pd.DataFrame({"tags": sets}),
        pd.DataFrame(flags),
        sparse.csr_array(flags),
        flags * 7.5,
    ]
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
    ({"order": "sorted"}, "order must be 'random', 'input' or 'density', got 'sorted'"),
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
    ({"tight_data": WITH_NAN}, "row 7 of tight_data"),
]


@pytest.mark.parametrize(
    ("options", "message"),
    BAD_ARGUMENTS,
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_are_refused_at_the_call(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        canopies.stream(X, **{"t1": 1, "t2": 0.5, **options})


@pytest.mark.parametrize(
    ("centers", "message"),
    [
        (np.array([0, 5, 9]), "probably row numbers"),
        ([0, 5, 9], "probably row numbers"),
        (X[:4, :2], "data has 3 columns, but centers has 2"),
        (X[:0], "centers is empty"),
        (WITH_NAN, "row 7 of centers"),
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
