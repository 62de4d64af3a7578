"""A memory-mapped file is read where it lies."""

import re
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from support import in_subprocess

import canopies
from canopies._input import as_space
from canopies._util.arguments import check_metric

METRICS = ["euclidean", "cosine", "manhattan", "hamming"]


@pytest.fixture(scope="module", params=["float32", "float64"])
def path(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("mapped") / "rows.npy"
    rows = np.random.default_rng(0).normal(size=(20, 256)).astype(request.param)
    np.save(path, rows.repeat(4000, axis=0))
    yield path
    path.unlink()


def peak_memory():
    """The kernel's count, which takes in what the core allocates. `tracemalloc` would not."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def print_growth(path, metric):
    """The most memory that runs take, over the size of the file; then the same after a copy."""
    mapped = np.load(path, mmap_mode="r")
    mapped.sum()  # The file's own pages count too, so they are brought in first.
    before = peak_memory()
    assert len(canopies.cluster(mapped, 0.2, 0.1, metric=metric, n_jobs=2)) == 20
    canopies.cluster(mapped, metric=metric, n_jobs=2)
    print((peak_memory() - before) / mapped.nbytes)
    as_space(mapped, check_metric(metric), 1).take(np.arange(len(mapped)))
    print((peak_memory() - before) / mapped.nbytes)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("metric", METRICS)
def test_a_read_only_memory_map_is_not_copied(path, metric):
    code = f"import test_memory_map as test; test.print_growth({str(path)!r}, {metric!r})"
    in_runs, with_a_copy_in_the_core = map(float, in_subprocess(code).split())
    assert in_runs < 0.5
    assert with_a_copy_in_the_core > 0.9


def test_a_result_lets_go_of_the_file(tmp_path):
    """Windows refuses to delete or replace a file that is still mapped."""
    np.save(tmp_path / "rows.npy", np.arange(100.0))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    mapping, result = weakref.ref(mapped.base), canopies.cluster(mapped, 0.5, 0.5)
    del mapped
    assert mapping() is None
    (tmp_path / "rows.npy").unlink()
    assert len(result) == 100
