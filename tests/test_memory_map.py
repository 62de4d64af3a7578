"""A memory-mapped file is read where it lies."""

import tracemalloc

import numpy as np
import pytest

import canopies


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "hamming"])
@pytest.mark.parametrize("given", [True, False])
def test_a_read_only_memory_map_is_not_copied(tmp_path, dtype, metric, given):
    rows = np.random.default_rng(0).normal(size=(20, 256)).repeat(400, axis=0).astype(dtype)
    np.save(tmp_path / "rows.npy", rows)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    thresholds = (0.2, 0.1) if given else ()
    expected = canopies.cluster(rows, *thresholds, metric=metric)
    tracemalloc.start()  # It sees NumPy's arrays.
    try:
        found = canopies.cluster(mapped, *thresholds, metric=metric)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found == expected
    assert peak < rows.nbytes / 4
