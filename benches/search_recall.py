"""Times a run with `search_recall`, and measures its working memory and its true recall."""

from __future__ import annotations

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from footprint import AnonymousPeak, in_fresh_process

import canopies

CHECKED_CENTERS = 10_000
PIECE_ROWS = 2**14


def write_blends(lines: np.ndarray, n_rows: int, path: Path) -> None:
    """Float16 rows that each blend two `lines`, as the static embedding of both together would."""
    rng = np.random.default_rng(0)
    rows = np.lib.format.open_memmap(path, "w+", np.float16, (n_rows, lines.shape[1]))
    for start in range(0, n_rows, PIECE_ROWS):
        size = min(PIECE_ROWS, n_rows - start)
        first, second = rng.integers(len(lines), size=(2, size))
        weights = rng.uniform(0.25, 1, (size, 1)).astype(np.float32)
        rows[start : start + size] = lines[first] + weights * lines[second]
    rows.flush()


def true_recall(result: canopies.Canopies, rows: np.ndarray, as_data: Any) -> tuple[float, int]:
    """The share that was found of the other rows within t1 of some centers, and their number."""
    drawn = np.random.default_rng(0).permutation(len(result))[:CHECKED_CENTERS]
    centers = as_data(rows[result.center_indices[drawn]])
    batches = canopies.link(centers, as_data(rows), result.t1, metric=result.metric)
    true = sum(len(i) for i, _ in batches) - len(drawn)
    return (int(result.sizes[drawn].sum()) - len(drawn)) / true, true


def measure(path: Path, fraction: float, t1: float, t2: float, recall: float | None) -> None:
    rows = np.load(path, mmap_mode="r")
    rows = rows[: int(len(rows) * fraction)]
    is_bits = rows.dtype == np.uint8
    as_data, metric = (canopies.Bits, "jaccard") if is_bits else (np.asarray, "cosine")
    options = {"metric": metric, "order": "input", "search_recall": recall, "progress": False}
    data = as_data(rows)
    peak = AnonymousPeak()
    wall, cpu = time.perf_counter(), time.process_time()
    result = canopies.cluster(data, t1, t2, **options)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    working = peak.most - peak.before - result.nbytes
    input_bytes = rows.size * (1 if is_bits else 4)
    print(result)
    print(f"{wall:.1f} s, and {cpu:.1f} s of CPU")
    print(f"working memory {working / 1e6:.0f} MB, {working / input_bytes:.2f}x the input")
    print("recall {:.4f} of {:,} pairs".format(*true_recall(result, rows, as_data)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("file", type=Path, help="an .npy file of embeddings, or of packed bits")
    add("t1", type=float)
    add("t2", type=float)
    add("recall", type=float, nargs="?", help="without it the run is exact")
    add("--fraction", type=float, default=1, help="take only the first rows")
    add("--blend", nargs=2, metavar=("ROWS", "FILE"), help="write so many blends, and take those")
    arguments = parser.parse_args()
    path = arguments.file
    if arguments.blend:
        n_rows, path = int(arguments.blend[0]), Path(arguments.blend[1])
        if not path.exists():
            write_blends(np.load(arguments.file), n_rows, path)
    thresholds = arguments.t1, arguments.t2
    in_fresh_process(measure, path, arguments.fraction, *thresholds, arguments.recall)


if __name__ == "__main__":
    main()
