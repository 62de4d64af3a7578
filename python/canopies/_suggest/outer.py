"""Choosing t1, once the centers are known."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._util.types import Array, Distances, Indices
from .centers import Centers

# The most distances to hold at once.
MOST_DISTANCES = 1 << 21


class Cut(NamedTuple):
    """The largest distance that is let in, the smallest that is not, and the weight let in."""

    inside: float
    outside: float
    weight: float


def cut(distances: Distances, weights: Distances, wanted: float) -> Cut:
    """The cut that lets in a weight nearest to `wanted`. Ties stay on one side."""
    order = np.argsort(distances, kind="stable")
    ascending = np.concatenate([[0.0], distances[order], [math.inf]])
    totals = np.concatenate([[0.0], np.cumsum(weights[order])])
    gaps = np.flatnonzero(ascending[:-1] < ascending[1:])
    at = gaps[np.argmin(np.abs(totals[gaps] - wanted))]
    return Cut(float(ascending[at]), float(ascending[at + 1]), float(totals[at]))


def t1_for_memberships(centers: Centers, target: float, n_probes: int) -> tuple[float, float]:
    """The t1 at which a row is in `target` canopies on average, and the average reached."""
    pilot, count = centers.pilot, 2 * math.ceil(min(target, len(centers.rows))) + 2
    rows = pilot.probes(min(n_probes, max(100, MOST_DISTANCES // count)))
    n_probes = len(rows)
    wanted = (target - centers.unseen_fraction) * n_probes
    final_distances, final_weights = np.empty(0), np.empty(0)
    while True:
        canopies, distances = centers.nearest(rows, count)
        horizon = distances[:, -1].copy()
        weights = centers.weights[canopies] * (canopies <= centers.last_canopies(rows)[:, None])
        if centers.is_exact:
            # A row that is in no other core is a center, even if it is a zero row under cosine.
            distances[:, 0][~pilot.is_inside(distances[:, 0], centers.t2)] = 0
        best = cut(
            np.append(final_distances, distances),
            np.append(final_weights, weights),
            wanted,
        )
        # A list that ends before the cut may lack centers inside it, so it is made longer.
        short = horizon < best.outside
        has_enough = pilot.is_inside(best.inside, centers.t2) and best.weight >= wanted
        if has_enough or canopies.shape[1] == len(centers.rows) or not short.any():
            return _threshold(centers, best), best.weight / n_probes
        final_distances = np.append(final_distances, distances[~short])
        final_weights = np.append(final_weights, weights[~short])
        rows, count = rows[short], 4 * count


def t1_for_recall(centers: Centers, target: float, n_probes: int) -> tuple[float, float]:
    """The t1 at which `target` of the neighbours share a canopy, and the fraction reached."""
    first, second = centers.pilot.neighbor_pairs(n_probes)
    if not len(first):
        return centers.t2, target
    # For each pair: the least radius known to join it, and how far its search has looked.
    needed, horizon = np.full(len(first), math.inf), np.zeros(len(first))
    pending = np.arange(len(first))
    count = len(centers.rows) if centers.pilot.metric.function else 4
    while len(pending):
        for part in np.array_split(pending, 1 + len(pending) * count // MOST_DISTANCES):
            needed[part], horizon[part] = _joining_radii(centers, first[part], second[part], count)
        best = cut(needed, np.ones(len(needed)), target * len(needed))
        pending, count = np.flatnonzero(horizon < np.minimum(needed, best.outside)), 4 * count
    return _threshold(centers, best), best.weight / len(needed)


def _joining_radii(
    centers: Centers, first: Indices, second: Indices, count: int
) -> tuple[Distances, Distances]:
    """The least radius at which a center near `first` holds both rows, and the farthest tried."""
    if count >= len(centers.rows):
        rows, at = np.unique(np.append(first, second), return_inverse=True)
        distances, horizon = centers.all_distances(rows), np.full(len(first), math.inf)
        canopies: Array = np.arange(len(centers.rows))
        radii = np.maximum(distances[at[: len(first)]], distances[at[len(first) :]])
    else:
        rows, at = np.unique(first, return_inverse=True)
        canopies, near = (array[at, :count] for array in centers.nearest(rows, count))
        radii, horizon = np.maximum(near, centers.distances(canopies, second)), near[:, -1]
    last = np.minimum(centers.last_canopies(first), centers.last_canopies(second))
    return np.where(canopies <= last[:, None], radii, math.inf).min(axis=1), horizon


def _threshold(centers: Centers, best: Cut) -> float:
    if best.inside == 0 or centers.pilot.is_inside(best.inside, centers.t2):
        return centers.t2
    return max(centers.t2, centers.pilot.between(best.inside, best.outside))
