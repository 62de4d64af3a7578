"""The claim of McCallum, Nigam and Ungar (2000): as accurate, with far fewer comparisons.

python benches/cora.py cora.csv

The file holds McCallum's Cora citations, with the columns label, text, author, title, venue, date.
"""

from __future__ import annotations

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import pair_confusion_matrix

import canopies

WEIGHTS = {"title": 2, "author": 1, "text": 1, "venue": 0.5, "date": 0.5}
CUT = 0.41  # Tuned on the labels.


def field_distance(table: pd.DataFrame) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """The weighted mean of normalised edit distances, over the fields that both rows have."""
    edits = {name: canopies.paired(table[name], metric="levenshtein") for name in WEIGHTS}
    lengths = {name: table[name].str.len().to_numpy() for name in WEIGHTS}

    def distance(i: np.ndarray, j: np.ndarray) -> np.ndarray:
        total, weights = np.zeros((2, len(i)))
        for name, weight in WEIGHTS.items():
            both = (lengths[name][i] > 0) & (lengths[name][j] > 0)
            a, b = i[both], j[both]
            total[both] += (
                weight * edits[name](a, b) / np.maximum(lengths[name][a], lengths[name][b])
            )
            weights[both] += weight
        return total / weights

    return distance


def pairwise_f1(labels: pd.Series, tree: np.ndarray) -> float:
    (_, wrong), (missed, right) = pair_confusion_matrix(labels, fcluster(tree, CUT, "distance"))
    return 2 * right / (2 * right + wrong + missed)


def main(path: str) -> None:
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    distance, words = field_distance(table), TfidfVectorizer().fit_transform(table.text)
    scores, counts = [], []
    for seed in range(5):
        result = canopies.cluster(words, 0.7, 0.4, metric="cosine", seed=seed)
        scores.append(pairwise_f1(table.label, canopies.agglomerate(result, distance, missing=1)))
        counts.append(result.count_pairs())
    everything = distance(*np.triu_indices(len(table), 1))
    full_score = pairwise_f1(table.label, linkage(everything, "average"))
    print(f"all pairs: F1 {full_score:.3f}, {len(everything):,} comparisons")
    print(f"canopies:  F1 {np.mean(scores):.3f}, {np.mean(counts):,.0f} comparisons", end="")
    print(f" ({len(everything) / np.mean(counts):.1f}x fewer)")


if __name__ == "__main__":
    main(sys.argv[1])
