"""`Canopies`, `Canopy`, the stream's attributes, and the random order."""

import gc
import io
import itertools
import pickle
import subprocess
import sys
import weakref
from collections import Counter

import narwhals as nw
import numpy as np
import pytest
from support import blobs

import canopies
from canopies._util import progress as _progress

X = blobs(3000, 3)


@pytest.fixture
def result():
    return canopies.cluster(X, 3, 2, distances=True)


def test_a_large_matrix_holds_the_members():
    result = canopies.cluster(np.random.default_rng(0).normal(size=(20_001, 3)), 1.2, 0.7)
    assert result.n_memberships > 100_000
    matrix = result.to_sparse()
    assert matrix.has_canonical_format
    assert (matrix != result.to_sparse(n_jobs=1)).nnz == 0
    members = np.concatenate([canopy.members for canopy in result])
    assert np.array_equal(matrix.tocsc().indices, members)
    assert np.array_equal(matrix.sum(axis=0), result.sizes)


def test_the_views_agree(result):
    matrix = result.to_sparse().toarray()
    assert matrix.shape == (result.n_rows, len(result))
    assert result.n_memberships == result.sizes.sum() == matrix.sum()
    for label, canopy in enumerate(result):
        assert canopy.center == result.center_indices[label]
        assert np.array_equal(canopy.members, np.flatnonzero(matrix[:, label]))
        assert np.array_equal(canopy.core, np.flatnonzero(result.core_labels == label))
    for row in (0, 17, -1):
        assert np.array_equal(result.canopies_of(row), np.flatnonzero(matrix[row]))


def test_it_is_a_sequence(result):
    streamed = list(canopies.stream(X, 3, 2))
    assert (list(result), result[-1], result[2:9:3]) == (streamed, streamed[-1], streamed[2:9:3])
    assert result.index(streamed[4]) == 4
    with pytest.raises(IndexError):
        result[len(result)]
    with pytest.raises(IndexError, match="no row 3000"):
        result.canopies_of(3000)


def test_it_is_immutable_and_its_arrays_are_the_callers(result):
    with pytest.raises(AttributeError):
        result.t1 = 5
    with pytest.raises(ValueError, match="read-only"):
        result.core_labels[0] = 1
    canopy = result[0]
    assert (canopy.members.dtype, canopy.core.dtype, type(canopy.center)) == (
        np.int64,
        np.int64,
        int,
    )
    canopy.members[:] = -1
    assert result[0].members.min() >= 0


def test_equality_is_of_centers_members_and_cores(result):
    assert result == canopies.cluster(X, 3, 2, order=canopies.draw_order(len(X), 0))
    assert result != canopies.cluster(X, 3.1, 2)
    assert result != canopies.cluster(X, 3, 2, seed=1)
    line = [0, 1, 10, 11]
    two_metrics = {"order": [0, 2, 1, 3], "tight_metric": "manhattan"}
    assert canopies.cluster(line, 20, 2, **two_metrics) != canopies.cluster(
        line, 20, 2, tight_data=[0, 10, 10, 1], **two_metrics
    )


def test_pickles_keep_everything(result):
    copy = pickle.loads(pickle.dumps(result))
    assert (copy, repr(copy)) == (result, repr(result))
    canopy = pickle.loads(pickle.dumps(copy[3]))
    assert canopy == result[3]
    assert np.array_equal(canopy.distances, result[3].distances)


@pytest.mark.parametrize(("t1", "t2"), [(0.1, 0.1), (3, 2), (100, 4)])
def test_it_is_compact(t1, t2):
    result = canopies.cluster(blobs(30_000, 3), t1, t2)
    nbytes, sizes = result.nbytes, result.sizes
    bits = (sizes * (np.log2(result.n_rows / sizes) + 3)).sum()
    assert 0.5 * nbytes < len(pickle.dumps(result)) <= nbytes
    assert nbytes <= bits / 8 + 32 * len(result) + 4 * result.n_rows


@pytest.mark.parametrize("rows", [0, 1, 40])
def test_even_a_tiny_pickle_is_no_larger_than_nbytes(rows):
    result = canopies.cluster(X[:rows], 3, 2, metric="manhattan", seed=2**63)
    assert len(pickle.dumps(result)) <= result.nbytes


def test_a_result_and_a_finished_stream_let_go_of_the_data():
    x = X.copy()
    alive, kept, stream = weakref.ref(x), canopies.cluster(x, 3, 2), canopies.stream(x, 3, 2)
    del x
    assert list(stream) == list(kept)
    gc.collect()
    assert alive() is None


def test_the_repr_sums_the_run_up():
    assert repr(canopies.cluster([0, 1, 9], 2, 1.5, order="input")) == (
        "Canopies(2 canopies of 3 rows, sizes 1 to 2, 1.00 memberships a row, "
        "metric='euclidean', t1=2, t2=1.5, seed=None)"
    )


def test_a_fresh_seed_is_kept():
    stream = canopies.stream(X, 3, 2, seed=None)
    assert (stream.t1, stream.t2) == (3, 2)
    assert list(stream) == list(canopies.cluster(X, 3, 2, seed=stream.seed))
    assert stream.seed != canopies.cluster(X, 3, 2, seed=None).seed


def test_a_seed_gives_the_same_order_in_every_release():
    assert canopies.draw_order(10, 0).tolist() == [0, 1, 6, 7, 9, 4, 5, 2, 8, 3]
    assert canopies.draw_order(1_000_003, 2**64 - 1)[:4].tolist() == [816279, 72510, 864900, 57435]


@pytest.mark.parametrize("n", [0, 1, 255, 256, 257, 70_001])
def test_the_order_is_a_permutation(n):
    assert np.array_equal(np.sort(canopies.draw_order(n, 5)), np.arange(n))


def test_small_orders_are_equally_likely():
    counts = Counter(tuple(canopies.draw_order(4, seed)) for seed in range(12_000))
    assert set(counts) == set(itertools.permutations(range(4)))
    assert (
        sum((count - 500) ** 2 / 500 for count in counts.values()) < 55
    )  # chi-squared, p = 0.0002


@pytest.mark.parametrize(
    ("progress", "terminal", "shown"),
    [(True, False, True), (False, True, False), (None, False, False), (None, True, True)],
)
def test_the_progress_bar(progress, terminal, shown, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(_progress, "QUIET_SECONDS", 0)
    with _progress.Progress(10, progress) as bar:
        bar.report(4)
    assert ("100%" in screen.getvalue()) == shown


def test_a_quick_run_shows_a_bar_only_if_asked(capsys):
    canopies.cluster(X, 3, 2)
    assert capsys.readouterr().err == ""
    canopies.cluster(X, 3, 2, progress=True)
    assert "100%" in capsys.readouterr().err


def test_importing_loads_only_numpy():
    code = """if True:
        import sys, numpy
        before = set(sys.modules)
        import canopies
        print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert set(loaded.split()) - {"numpy"} == {"canopies"}


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("n_rows", [0, 200])
def test_a_frame_has_a_line_a_membership(backend, n_rows):
    result = canopies.cluster(np.random.default_rng(0).normal(size=(n_rows, 2)), 1, 0.5)
    frame = result.to_frame(backend)
    assert type(frame).__module__.startswith(backend)
    assert nw.from_native(frame).columns == ["canopy", "center", "member", "core"]
    assert nw.from_native(frame).rows() == [
        (at, canopy.center, row, row in canopy.core)
        for at, canopy in enumerate(result)
        for row in canopy.members
    ]
