"""Two Dask workers of one thread each, beside a local run on two threads."""

from __future__ import annotations

import argparse
import hashlib
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
import psutil
from datasets import mixture
from distributed import Client, LocalCluster
from footprint import in_fresh_process, memory, reset_peak

import canopies
import canopies.distributed

# Rows, columns, clusters and latent dimensions; t1 and t2.
JOBS = {
    "wide": ((3_000_000, 128, 500, 32), 8.3, 7.3),
    "plane": ((130_000_000, 2, 300, 2), 0.016, 0.008),
}


def digest(result: canopies.Canopies) -> str:
    arrays = result.center_indices, result.sizes, result.core_labels
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def run_locally(path: Path, t1: float, t2: float) -> tuple[float, str]:
    start = time.perf_counter()
    result = canopies.cluster(np.load(path), t1, t2, n_jobs=2, progress=False)
    seconds = time.perf_counter() - start
    print(f"local: {seconds:.1f} s, {result}", flush=True)
    return seconds, digest(result)


def read_rows(path: Path, numbers: np.ndarray) -> np.ndarray:
    return np.array(np.load(path, mmap_mode="r")[numbers[0] : numbers[-1] + 1])


def loopback_bytes() -> int:
    return int(psutil.net_io_counters(pernic=True)["lo"].bytes_sent)


def run_on_workers(path: Path, t1: float, t2: float, n_chunks: int) -> tuple[float, str]:
    rows = np.load(path, mmap_mode="r")
    numbers = da.arange(len(rows), chunks=-(-len(rows) // n_chunks))
    chunks = *numbers.chunks, rows.shape[1]
    data = da.map_blocks(read_rows, path, numbers, new_axis=1, chunks=chunks, meta=rows[:0].copy())
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster):
        canopies.distributed.cluster(da.ones((2, 2), chunks=1), 1, 1)  # The workers' imports.
        resident, sent, start = reset_peak(), loopback_bytes(), time.perf_counter()
        result = canopies.distributed.cluster(data, t1, t2, progress=False)
        seconds, moved = time.perf_counter() - start, loopback_bytes() - sent
        peak = memory("VmHWM")
        print(f"Dask: {seconds:.1f} s, {n_chunks} chunks, {result.n_rounds} rounds")
        print(f"  {moved / 1e6:.0f} MB moved, of {rows.nbytes / 1e6:.0f} MB of rows")
        print(
            f"  driver and scheduler: {resident / 1e6:.0f} MB before, {peak / 1e6:.0f} MB at peak"
        )
        return seconds, digest(result.compute())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("--chunks", type=int, nargs="+", default=[16])
    arguments = parser.parse_args()
    shape, t1, t2 = JOBS[arguments.job]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.npy"
        np.save(path, mixture(*shape))
        local, expected = in_fresh_process(run_locally, path, t1, t2)
        for n_chunks in arguments.chunks:
            seconds, found = in_fresh_process(run_on_workers, path, t1, t2, n_chunks)
            if found != expected:
                raise SystemExit("the results differ")
            print(f"  {seconds / local:.2f}x the local time, with the same result", flush=True)


if __name__ == "__main__":
    main()
