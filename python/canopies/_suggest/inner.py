"""Choosing t2 when no count of canopies is asked for."""

from __future__ import annotations

import math

import numpy as np

from .._util.types import Distances
from .centers import Centers
from .pilot import Pilot

# Distances under this fraction of the median are taken for equal rows and rounding errors.
NEGLIGIBLE = 1e-9


def pilot_size(pilot: Pilot) -> int:
    """Enough rows to fill the cores, and few enough to cost a small part of a run."""
    n_rows = pilot.n_rows
    size = int(min(n_rows / 4, 500 + n_rows / 10, 32 * math.sqrt(n_rows)))
    return max(size, 16 if pilot.is_costly else 128)


def default_centers(pilot: Pilot) -> Centers:
    """A trial run at the default t2."""
    # On a few dozen rows, 1/sqrt(n) would leave a row too few neighbours to form groups.
    n_rows = max(1, pilot.n_rows)
    fraction = min(max(1 / math.sqrt(n_rows), 12.5 / n_rows), 0.25)
    t2 = quantile(pilot, pilot.distances_among(), fraction)
    centers = Centers(pilot, t2, pilot_size(pilot))
    # One tight clump can hold all the closest pairs, and leave each other row on its own.
    while 4 * len(singletons := centers.rows[centers.cores.sizes() == 1]) > max(centers.size, 128):
        wider = quantile(pilot, pilot.distances_among(singletons), fraction)
        if wider <= 4 * centers.t2:
            break
        centers = Centers(pilot, wider, centers.size)
    return centers


def quantile(pilot: Pilot, ascending: Distances, fraction: float) -> float:
    """A positive threshold that lets in about `fraction` of the distances between unequal rows."""
    finite = ascending[ascending < math.inf]
    noise = max(NEGLIGIBLE * finite[len(finite) // 2], 0.0) if len(finite) else 0.0
    if pilot.metric.direction_only:  # Parallel rows are a few rounding errors apart.
        noise = max(noise, 1e-14)
    equal = int(np.searchsorted(finite, noise, "right"))
    if equal == len(finite):
        return pilot.between(0.0, 2 * NEGLIGIBLE)
    wanted = fraction * (len(ascending) - equal)
    value = finite[min(equal + int(wanted), len(finite) - 1)]
    below, above = (int(np.searchsorted(finite, value, side)) for side in ("left", "right"))
    # Ties go in or out together, whichever misses by the smaller factor.
    takes_ties = max(below, 1) * above < wanted**2 and 2 * above <= len(ascending)
    edges = np.concatenate([[0.0], finite, [math.inf]])
    taken = above if takes_ties else below
    return pilot.between(float(edges[taken]), float(edges[taken + 1]))


def t2_under(pilot: Pilot, t1: float, memberships: float, n_probes: int) -> float:
    """The t2 at which the canopies of radius `t1` give a row about `memberships`."""
    centers = Centers(pilot, t1, pilot_size(pilot))
    sample = centers.bounded_sample(n_probes, t1)
    rows = pilot.probes(sample.n_rows)[sample.positions]
    distances = np.sort(pilot.space.paired(centers.rows[sample.canopies], rows))
    # Cores with half the rows give twice the canopies, and so twice the memberships.
    fraction = centers.memberships(sample) / memberships
    return min(t1, quantile(pilot, distances, fraction)) if fraction < 1 and distances.any() else t1
