"""Choosing t2 when no count of canopies is asked for."""

from __future__ import annotations

import math

import numpy as np

from .._util.types import Distances
from .centers import Centers
from .survey import Survey

# Distances under this share of the median are taken for equal rows and rounding errors.
NEGLIGIBLE = 1e-9


def pilot_size(survey: Survey) -> int:
    """Enough rows to fill the cores, and few enough to cost a small part of a run."""
    n_rows = survey.n_rows
    size = int(min(n_rows / 4, 500 + n_rows / 10, 32 * math.sqrt(n_rows)))
    return max(size, 16 if survey.is_costly else 128)


def default_centers(survey: Survey) -> Centers:
    """A trial run at the default t2."""
    # On a few dozen rows, 1/sqrt(n) would leave a row too few neighbours to form groups.
    n_rows = max(1, survey.n_rows)
    share = min(max(1 / math.sqrt(n_rows), 12.5 / n_rows), 0.25)
    t2 = quantile(survey, survey.distances_among(survey.shuffled), share)
    centers = Centers(survey, t2, pilot_size(survey))
    # One tight clump can hold all the closest pairs, and leave each other row on its own.
    while 4 * len(lonely := centers.rows[centers.cores.sizes() == 1]) > max(centers.size, 128):
        wider = quantile(survey, survey.distances_among(lonely), share)
        if wider <= 4 * centers.t2:
            break
        centers = Centers(survey, wider, centers.size)
    return centers


def quantile(survey: Survey, ascending: Distances, share: float) -> float:
    """A positive threshold that lets in about `share` of the distances between unequal rows."""
    finite = ascending[ascending < math.inf]
    noise = max(NEGLIGIBLE * finite[len(finite) // 2], 0.0) if len(finite) else 0.0
    if survey.metric.direction_only:  # Parallel rows are a few rounding errors apart.
        noise = max(noise, 1e-14)
    equal = int(np.searchsorted(finite, noise, "right"))
    if equal == len(finite):
        return survey.between(0.0, 2 * NEGLIGIBLE)
    wanted = share * (len(ascending) - equal)
    value = finite[min(equal + int(wanted), len(finite) - 1)]
    below, above = (int(np.searchsorted(finite, value, side)) for side in ("left", "right"))
    # Ties go in or out together, whichever misses by the smaller factor.
    takes_ties = max(below, 1) * above < wanted**2 and 2 * above <= len(ascending)
    edges = np.concatenate([[0.0], finite, [math.inf]])
    taken = above if takes_ties else below
    return survey.between(float(edges[taken]), float(edges[taken + 1]))


def t2_under(survey: Survey, t1: float, memberships: float, n_probes: int) -> float:
    """The t2 at which the canopies of radius `t1` give a row about `memberships`."""
    centers = Centers(survey, t1, pilot_size(survey))
    sample = centers.bounded_sample(n_probes, t1)
    rows = survey.probes(sample.n_rows)[sample.positions]
    distances = np.sort(survey.space.paired(centers.rows[sample.canopies], rows))
    # A core with half the rows gives twice the canopies.
    share = centers.memberships(sample) / memberships
    return min(t1, quantile(survey, distances, share)) if share < 1 and distances.any() else t1
