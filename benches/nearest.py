"""Time `nearest` with 1,000 centers beside scikit-learn."""

from functools import partial

from timing import best_time  # isort: skip

import numpy as np
from datasets import mixture
from sklearn.metrics import pairwise_distances_argmin_min

import canopies


def main() -> None:
    print("| columns | clustered | uniform |\n|--:|--:|--:|")
    for width in (2, 8, 16, 32, 128, 384):
        n, ratios = 100_000 if width <= 32 else 30_000, []
        uniform = np.random.default_rng(0).random((n, width), np.float32)
        for x in (mixture(n, width, 300, min(width, 32)), uniform):
            ours, _ = best_time(partial(canopies.nearest, x[1000:], x[:1000]), 0.3)
            theirs, _ = best_time(partial(pairwise_distances_argmin_min, x[1000:], x[:1000]), 0.3)
            ratios.append(f"{theirs / ours:.1f}x")
        print(f"| {width} | {' | '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    main()
