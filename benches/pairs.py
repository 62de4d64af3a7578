"""Listing and counting pairs, beside SciPy's product of the membership matrix with its transpose.

python benches/pairs.py
"""

from __future__ import annotations

from timing import best_time

# isort: split
import pickle
from collections.abc import Callable, Iterator

import datasets
import numpy as np

import canopies


def results() -> Iterator[tuple[str, canopies.Canopies]]:
    places = datasets.cities()
    for t1, t2 in ((5, 3), (30, 15)):
        yield f"places, {t1}/{t2} km", canopies.cluster(places, t1, t2, metric="haversine_km")
    yield "20,000 rows, 16-d", canopies.cluster(datasets.mixture(20_000, 16, 100, 16), 7, 5)
    square = np.random.default_rng(0).random((1_000_000, 2))
    yield "1,000,000 rows, 2-d", canopies.cluster(square, 0.002, 0.0015)
    yield "20,000 rows, t2=0", canopies.cluster(square[:20_000], 0.03, 0)
    yield "2,000 rows, 2-d", canopies.cluster(square[:2000], 0.1, 0.05)


def cold_time(result: canopies.Canopies, job: Callable[[canopies.Canopies], int]) -> float:
    """The best time on fresh copies, which have no index yet."""
    copies = [pickle.loads(pickle.dumps(result)) for _ in range(5)]
    return min(best_time(lambda copy=copy: job(copy), budget=0)[0] for copy in copies)


def main() -> None:
    print(f"{'':22}{'pairs':>12}{'SciPy ms':>10}{'pairs()':>16}{'count_pairs()':>16}")
    for name, result in results():
        matrix = result.to_sparse()
        peer, product = best_time(lambda matrix=matrix: matrix @ matrix.T, budget=1)
        count = (product.nnz - result.n_rows) // 2
        assert count == result.count_pairs()
        listing = cold_time(result, lambda copy: sum(len(i) for i, _ in copy.pairs()))
        counting = cold_time(result, canopies.Canopies.count_pairs)
        ours = "".join(f"{time * 1e3:9.2f} {peer / time:5.1f}x" for time in (listing, counting))
        print(f"{name:22}{count:12,}{peer * 1e3:10.1f}{ours}")


if __name__ == "__main__":
    main()
