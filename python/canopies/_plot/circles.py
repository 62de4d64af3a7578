"""The thresholds as circles around the centers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._input import as_space
from .._result import Canopies
from .._util.arguments import Metric, check_n_jobs
from .._util.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LINES = {"t1": "dashed", "t2": "solid"}


def is_to_scale(result: Canopies, rows: Array, metric: Metric) -> bool:
    """Whether these are the coordinates that the run measured, in a metric that has circles."""
    if not len(result):
        return False
    on_globe = metric.takes_latitude_longitude and rows.shape[1] == 2
    if not (metric.norm or (on_globe and abs(rows[:, 0]).max() <= 90)):
        return False
    space = as_space(rows, metric, check_n_jobs(-1))
    everyone, first = np.arange(len(rows)), result[0]
    distances = space.paired(np.full(len(rows), first.center), everyone)
    to_cores = space.paired(result.center_indices[result.core_labels], everyone)
    farthest = distances[first.members].max()
    # A full canopy holds the nearest rows, and may end short of t1.
    edge = farthest if len(first) == result.max_size else result.t1
    return bool(
        farthest <= result.t1
        and np.delete(distances, first.members).min(initial=math.inf) >= edge
        and to_cores.max() <= (result.t1 if result.tight_metric else result.t2)
    )


def circle_radii(result: Canopies, metric: Metric) -> dict[str, float]:
    """The thresholds that have a circle. With two metrics, t2 is on another scale."""
    radii = {"t1": result.t1} if result.tight_metric else {"t1": result.t1, "t2": result.t2}
    return {name: radius for name, radius in radii.items() if radius < metric.largest}


def draw_circles(ax: Axes, result: Canopies, metric: Metric, centers: Array, colors: Array) -> None:
    from matplotlib.collections import LineCollection

    width = min(1.2, 5 / math.sqrt(len(result)) + 0.1)
    for name, radius in circle_radii(result, metric).items():
        outlines = list(_outlines(centers, radius, metric))
        style: dict[str, Any] = {"linestyles": LINES[name], "linewidths": width, "label": name}
        ax.add_collection(LineCollection(outlines, colors=colors, **style), autolim=False)


def _outlines(centers: Array, radius: float, metric: Metric) -> Array:
    """For each center, the points at `radius` from it."""
    angles = np.linspace(0, 2 * math.pi, 97)
    if metric.norm:
        ring = np.column_stack([np.cos(angles), np.sin(angles)])
        ring /= np.linalg.norm(ring, metric.norm, axis=1, keepdims=True)
        return np.asarray(centers[:, None] + radius * ring)
    arc, latitude = math.pi * radius / metric.largest, np.radians(centers[:, 1:])
    up = np.sin(latitude) * math.cos(arc) + np.cos(latitude) * math.sin(arc) * np.cos(angles)
    out = np.cos(latitude) * math.cos(arc) - np.sin(latitude) * math.sin(arc) * np.cos(angles)
    east = np.degrees(np.arctan2(math.sin(arc) * np.sin(angles), out))
    # A circle round a pole leaves the map on one side, and comes back on the other.
    east[:, 1:][abs(np.diff(east)) > 180] = math.nan
    return np.stack([centers[:, :1] + east, np.degrees(np.arcsin(up.clip(-1, 1)))], axis=-1)
