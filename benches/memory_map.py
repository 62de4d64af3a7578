"""Clusters a memory-mapped file of 4.3 GB in a process that may hold half of that.

An rlimit caps the process's own memory. The file's pages are not under it, so a thread drops them
all, from the page cache too, whenever the process's resident memory passes the cap.
"""

from __future__ import annotations

import argparse
import mmap
import os
import resource
import threading
import time
from pathlib import Path

import numpy as np
from datasets import mixture
from footprint import AnonymousPeak, in_fresh_process, memory

import canopies

COLUMNS = 64
FILE_BYTES = 2**32
PIECE_ROWS = 2**18


def write(path: Path, dtype: str) -> None:
    """Pieces that each hold the same 500 clusters, with fresh noise."""
    base, rng = mixture(PIECE_ROWS, COLUMNS, 500, 32), np.random.default_rng(1)
    n_rows = FILE_BYTES // (COLUMNS * np.dtype(dtype).itemsize)
    rows = np.lib.format.open_memmap(path, "w+", dtype, (n_rows, COLUMNS))
    for start in range(0, n_rows, PIECE_ROWS):
        rows[start : start + PIECE_ROWS] = base + rng.random(base.shape, np.float32)
    rows.flush()


def drop_pages(rows: np.memmap) -> None:
    rows.base.madvise(mmap.MADV_DONTNEED)
    with open(rows.filename, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def hold_resident_memory(rows: np.memmap, cap: int) -> None:
    while True:
        if memory("VmRSS") > cap:
            drop_pages(rows)
        time.sleep(0.005)


def measure(path: Path, t1: float, t2: float, keep_pages: bool) -> None:
    size = path.stat().st_size
    resource.setrlimit(resource.RLIMIT_DATA, (size // 2, size // 2))
    rows = np.load(path, mmap_mode="r")
    if not keep_pages:
        drop_pages(rows)
        threading.Thread(target=hold_resident_memory, args=(rows, size // 2), daemon=True).start()
    peak = AnonymousPeak()
    start = time.perf_counter()
    result = canopies.cluster(rows, t1, t2, progress=False)
    seconds, read = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_inblock
    print(f"{rows.shape} {rows.dtype}, {size / 1e9:.1f} GB: {result}")
    print(f"{seconds:.1f} s, {512 * read / 1e9:.1f} GB read from disk")
    print(f"peak anonymous memory {peak.most / 1e9:.2f} GB, {peak.most / size:.2f}x the file")
    print(f"peak resident memory {memory('VmHWM') / 1e9:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a .npy file; it is written if it is missing")
    parser.add_argument("--dtype", default="float32", choices=["float32", "float64"])
    parser.add_argument("--thresholds", nargs=2, type=float, default=[16, 14])
    parser.add_argument("--keep-pages", action="store_true", help="leave the page cache alone")
    arguments = parser.parse_args()
    if not arguments.file.exists():
        write(arguments.file, arguments.dtype)
    in_fresh_process(measure, arguments.file, *arguments.thresholds, arguments.keep_pages)


if __name__ == "__main__":
    main()
