"""Time `neighbors` and Butina's clustering beside their peers, as rows of a Markdown table."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from timing import best_time  # isort: skip

import datasets
import neighbor_peers as peers
import numpy as np
from races import HEADING, parse, show

import canopies

K = 10
BUTINA_ROWS, BUTINA_CUTOFF = 100_000, 0.65


class TopK(NamedTuple):
    load: Callable[[], Any]
    rows: int
    metric: str
    peer: str
    run_peer: Callable[[Any, int], np.ndarray]


def table(rows: int, columns: int) -> TopK:
    def load() -> np.ndarray:
        return datasets.mixture(rows, columns, 300, columns).astype(np.float64)

    return TopK(load, rows, "euclidean", "SciPy k-d tree", peers.scipy_tree)


TOP_K = {
    "embeddings": TopK(datasets.embeddings, 60_000, "cosine", "faiss", peers.faiss_flat),
    "table-3": table(1_000_000, 3),
    "table-16": table(200_000, 16),
    "trigrams": TopK(
        datasets.name_trigrams, 234_908, "cosine", "sp_matmul_rs", peers.sparse_matmul
    ),
    "strings": TopK(
        lambda: datasets.place_names()[::6],
        39_152,
        "levenshtein",
        "rapidfuzz",
        peers.rapidfuzz_table,
    ),
}


def top_k(name: str, arguments: argparse.Namespace) -> bool:
    job = TOP_K[name]
    data = job.load()[: int(job.rows * arguments.fraction)]
    search = partial(canopies.neighbors, data, k=K, metric=job.metric, progress=False)
    ours, found = best_time(search, arguments.budget)
    theirs, kth = best_time(partial(job.run_peer, data, K + 1), arguments.budget)
    # Most peers work in float32.
    agrees = np.allclose(found.distances[K - 1 :: K], kth, rtol=1e-3, atol=1e-4)
    return show(f"top-{K}, {name}", len(found), ours, job.peer, theirs, agrees)


def butina(arguments: argparse.Namespace) -> bool:
    bits = datasets.molecules(arguments.molecules)[: int(BUTINA_ROWS * arguments.fraction)]
    ours, result = best_time(partial(cluster_as_butina, bits, BUTINA_CUTOFF), arguments.budget)
    theirs, centers = best_time(
        partial(peers.numkong_butina, bits, BUTINA_CUTOFF), arguments.budget
    )
    agrees = result.center_indices.tolist() == centers
    return show("Butina", len(bits), ours, "numkong", theirs, agrees)


def cluster_as_butina(bits: np.ndarray, cutoff: float) -> canopies.Canopies:
    rules: dict[str, Any] = {"metric": "jaccard", "order": "density", "inclusive": True}
    return canopies.cluster(canopies.Bits(bits), cutoff, cutoff, **rules, progress=False)


def main() -> None:
    jobs = {name: partial(top_k, name) for name in TOP_K} | {"butina": butina}
    arguments = parse(__doc__, list(jobs), {"butina"})
    print(HEADING)
    verdicts = [jobs[name](arguments) for name in arguments.names]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
