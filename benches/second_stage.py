"""Time `dbscan`, `ward` and `kmeans` beside their fastest peers, as rows of a Markdown table."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from timing import best_time  # isort: skip

import datasets
import numpy as np
from footprint import memory, reset_peak
from races import HEADING, parse, show
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

import canopies

MIN_SAMPLES = 10
N_CLUSTERS, ITERATIONS = 1000, 20


class Race(NamedTuple):
    run: Callable[[], Any]
    peer: str
    run_peer: Callable[[], Any]
    #: It gets our answer, and the peer's.
    agree: Callable[[Any, Any], bool]


def same_cores(ours: canopies.DBSCANResult, theirs: tuple[np.ndarray, np.ndarray]) -> bool:
    """The peers round some distances differently, and one gives border rows to any cluster."""
    labels, is_core = theirs
    score = adjusted_rand_score(ours.labels[is_core], labels[is_core])
    return bool(score > 0.999 and np.mean(ours.is_core != is_core) < 1e-4)


def dbscan_on_a_grid(rows: np.ndarray, eps: float) -> Race:
    import dbscan

    theirs = partial(dbscan.DBSCAN, rows.astype(np.float64), eps, MIN_SAMPLES)
    ours = partial(canopies.dbscan, rows, eps, MIN_SAMPLES, progress=False)
    return Race(ours, "dbscan", theirs, same_cores)


def dbscan(rows: np.ndarray, eps: float, cosine: bool = False) -> Race:
    def theirs() -> tuple[np.ndarray, np.ndarray]:
        # On rows of unit length, its euclidean search is the quicker.
        model = DBSCAN(np.sqrt(2 * eps) if cosine else eps, min_samples=MIN_SAMPLES, n_jobs=-1)
        is_core = np.zeros(len(rows), np.bool_)
        is_core[model.fit(rows).core_sample_indices_] = True
        return model.labels_, is_core

    metric = "cosine" if cosine else "euclidean"
    ours = partial(canopies.dbscan, rows, eps, MIN_SAMPLES, metric=metric, progress=False)
    return Race(ours, "scikit-learn", theirs, same_cores)


def ward(rows: np.ndarray) -> Race:
    import fastcluster

    def same_heights(ours: np.ndarray, theirs: np.ndarray) -> bool:
        return np.allclose(ours[:, 2], theirs[:, 2])

    rows = rows.astype(np.float64)
    # Among many columns it is quicker with a matrix of all the distances.
    link = fastcluster.linkage if rows.shape[1] > 32 else fastcluster.linkage_vector
    ours = partial(canopies.ward, rows, progress=False)
    return Race(ours, "fastcluster", partial(link, rows, "ward"), same_heights)


def kmeans(rows: np.ndarray) -> Race:
    from superkmeans import SuperKMeans

    def theirs() -> np.ndarray:
        on_all_rows = {"hierarchical": False, "sampling_fraction": 1.0, "early_termination": False}
        return SuperKMeans(N_CLUSTERS, rows.shape[1], iters=ITERATIONS, **on_all_rows).train(rows)

    def is_no_worse(ours: canopies.KMeansResult, centers: np.ndarray) -> bool:
        return bool(ours.inertia <= np.square(canopies.nearest(rows, centers)[1]).sum())

    ours = partial(canopies.kmeans, rows, N_CLUSTERS, max_iter=ITERATIONS, tol=0)
    return Race(ours, "SuperKMeans", theirs, is_no_worse)


def table(rows: int, columns: int) -> np.ndarray:
    return datasets.mixture(rows, columns, 300, columns)


def embeddings(rows: int) -> np.ndarray:
    return datasets.embeddings()[:rows]


JOBS: dict[str, tuple[int, Callable[[int], Race]]] = {
    "dbscan-2": (2_000_000, lambda n: dbscan_on_a_grid(table(n, 2), 0.02)),
    "dbscan-16": (100_000, lambda n: dbscan(table(n, 16), 4)),
    "dbscan-embeddings": (60_000, lambda n: dbscan(embeddings(n), 0.35, cosine=True)),
    "ward-8": (50_000, lambda n: ward(table(n, 8))),
    "ward-embeddings": (15_000, lambda n: ward(embeddings(n))),
    "kmeans-embeddings": (117_659, lambda n: kmeans(embeddings(n))),
}


def measure(name: str, fraction: float, budget: float) -> bool:
    n_rows = int(JOBS[name][0] * fraction)
    race = JOBS[name][1](n_rows)
    ours, found = best_time(race.run, budget)
    theirs, expected = best_time(race.run_peer, budget)
    return show(name, n_rows, ours, race.peer, theirs, race.agree(found, expected))


def ward_alone(fraction: float) -> str:
    rows = table(int(1_000_000 * fraction), 8).astype(np.float64)
    before = reset_peak()
    seconds, _ = best_time(partial(canopies.ward, rows, progress=False), 0)
    used = (memory("VmHWM") - before) / 1e6
    return f"Ward on {len(rows):,} rows of 8 columns: {seconds:.3g} s, {used:.0f} MB"


def main() -> None:
    arguments = parse(__doc__, [*JOBS, "ward-million"], set())
    if "ward-million" in arguments.names:
        print(ward_alone(arguments.fraction), flush=True)
    print(HEADING)
    names = filter(JOBS.__contains__, arguments.names)
    verdicts = [measure(name, arguments.fraction, arguments.budget) for name in names]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
