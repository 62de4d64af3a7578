"""The command line: its start, and its cost over the reader and the library."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import best_time

# isort: split
import datasets
import duckdb
import numpy as np

# What a user would write instead of the command. It keeps the result and writes nothing.
SCRIPT = """
import sys, canopies, duckdb, numpy
file, sample, t1, t2 = sys.argv[1:]
columns = duckdb.read_csv(file, sample_size=int(sample)).fetchnumpy()
canopies.cluster(numpy.column_stack([columns[c] for c in "xyz"]), float(t1), float(t2))
"""


def python_seconds(*arguments: object, budget: float = 2.0) -> float:
    command = [sys.executable, *map(str, arguments)]
    quiet = subprocess.DEVNULL
    return best_time(
        lambda: subprocess.run(command, stdout=quiet, stderr=quiet, check=True), budget
    )[0]


def command_seconds(*arguments: object, budget: float = 2.0) -> float:
    return python_seconds("-m", "canopies", *arguments, budget=budget)


def time_start(_: Path) -> None:
    print(f"--help: {command_seconds('--help'):.2f} s")


def write_points(file: Path) -> None:
    points = datasets.mixture(2_000_000, 3, 200, 3)
    with duckdb.connect() as database:
        database.register("points", dict(zip("xyz", points.T.copy(), strict=True)))
        database.sql(f"COPY (SELECT row_number() OVER () AS id, * FROM points) TO '{file}'")


def time_cluster(folder: Path) -> None:
    write_points(file := folder / "points.csv")
    print(
        "2,000,000 rows. Scripts that read and cluster, with every row or a sample for the types:"
    )
    for t1, t2 in [(1.2, 1.0), (0.4, 0.3)]:
        safe, sampled = (python_seconds("-c", SCRIPT, file, n, t1, t2) for n in (-1, 20_480))
        print(f"t1 {t1}, t2 {t2}: every row {safe:.2f} s, sample {sampled:.2f} s")
        for more in [
            [],
            ["--id", "id"],
            ["--table"],
            *(["-o", f"out.{e}"] for e in ("canopies", "csv", "parquet")),
        ]:
            given = [folder / word if word.startswith("out.") else word for word in more]
            ours = command_seconds("cluster", file, "--t1", t1, "--t2", t2, *given)
            ratios = f"{ours / safe:.2f}x, {ours / sampled:.2f}x"
            print(f"  cluster {' '.join(more):16} {ours:.2f} s ({ratios})")


def time_wide(folder: Path) -> None:
    file, small = folder / "wide.csv", folder / "small.csv"
    np.savetxt(file, np.random.default_rng(0).random((50, 19_000)), "%.6f", ",")
    small.write_text("x\n1.5\n")
    ours, start = (command_seconds("cluster", f, "--t1", 1, "--t2", 1) for f in (file, small))
    theirs = best_time(lambda: np.loadtxt(file, delimiter=","), 1)[0]
    print(f"50 rows of 19,000 columns: {ours:.2f} s; loadtxt {theirs:.2f} s, start {start:.2f} s")


def print_peak(label: str, *arguments: object) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-m", "canopies", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    megabytes = os.wait4(process.pid, 0)[2].ru_maxrss / 1000
    print(f"{label}: {time.perf_counter() - start:.1f} s, at most {megabytes:.0f} MB")


def measure_output(folder: Path) -> None:
    file = folder / "points.npy"
    np.save(file, np.random.default_rng(0).random((1_000_000, 2)))
    for name in ("out.csv", "out.parquet"):
        print_peak(
            f"-o {name}", "cluster", file, "--t1", 0.0416, "--t2", 0.011, "-o", folder / name
        )


def measure_input(folder: Path) -> None:
    for name in ("points.csv", "points.jsonl"):
        with ProcessPoolExecutor(1) as pool:  # So that this process stays small.
            pool.submit(write_points, folder / name).result()
        run = ["cluster", folder / name, "--t1", 1.2, "--t2", 1.0]
        print_peak(name, *run)
        print(f"  at best {command_seconds(*run):.2f} s")


def main() -> None:
    parts = {
        # First, since a child's peak memory starts from that of this process.
        "output": measure_output,
        "input": measure_input,
        "start": time_start,
        "cluster": time_cluster,
        "wide": time_wide,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in options.only or parts:
            parts[part](Path(folder))


if __name__ == "__main__":
    main()
