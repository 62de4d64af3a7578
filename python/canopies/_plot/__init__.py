"""The picture of a result. `plot` is here, and calls:

axes         the axes to draw on
projection   two coordinates for each row of any data
"""

from __future__ import annotations

import math
import reprlib
from typing import TYPE_CHECKING, Any

import numpy as np

from .._input import as_space
from .._result import Canopies
from .._util.arguments import Metric, built_in_metrics, check_integer, check_n_jobs
from .._util.types import Array
from .axes import axes_or_new
from .projection import project

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PALE = "#d4d4d4"
# More pentagons or circles than this would only hide the rows.
MOST_MARKED = 1000


def plot(result: Canopies, data: Any, *, upto: int | None = None, ax: Axes | None = None) -> Axes:
    """Draw centers as pentagons, t2 as solid and t1 as dashed circles, and rows coloured by core.

    Data of more than two columns, and data that is not numbers, is projected to two dimensions.
    Circles appear only where they are true to the metric. Past 1,000 canopies there are none, and
    only the centers of the 1,000 largest cores are marked.

    Parameters
    ----------
    result : Canopies
    data
        The rows that were clustered, or coordinates of your own for them.
    upto : int, optional
        Show the state after this many canopies. Rows that are still candidates are pale.
    ax : matplotlib Axes, optional
        By default, that of a new figure.

    Returns
    -------
    matplotlib Axes
    """
    if not isinstance(result, Canopies):
        raise TypeError(f"result must come from canopies.cluster, got {reprlib.repr(result)}")
    shown = len(result) if upto is None else min(check_integer(upto, "upto"), len(result))
    metric = built_in_metrics().get(result.metric) or Metric(result.metric)
    rows, is_flat = project(data, metric)
    if len(rows) != result.n_rows:
        raise ValueError(f"data has {len(rows)} rows, but the result has {result.n_rows}")
    ax = axes_or_new(ax, "plot")
    from matplotlib import colormaps

    points = np.pad(rows, [(0, 0), (0, 2 - rows.shape[1])])
    is_to_scale = is_flat and _is_to_scale(result, rows, metric)
    if is_to_scale and metric.takes_latitude_longitude:
        points = points[:, ::-1]
        ax.set(xlabel="longitude", ylabel="latitude")
    if not is_flat:
        ax.set(xticks=[], yticks=[], xlabel="projected to 2-d")
    # The greys are left out, so that no core looks like the candidates.
    palette = np.delete(colormaps["tab10"](range(10)), 7, axis=0)
    palette = np.vstack([palette, colormaps["tab20b"]([1, 5, 9, 13, 17])])
    core_sizes = np.bincount(result.core_labels, minlength=shown)[:shown]
    marked = np.sort(np.argsort(-core_sizes, kind="stable")[:MOST_MARKED])
    centers, colors = points[result.center_indices[marked]], palette[marked % len(palette)]

    _draw_rows(ax, points, result.core_labels, shown, palette)
    if is_to_scale and shown <= MOST_MARKED:
        _draw_circles(ax, result, metric, centers, colors)
    if is_to_scale and metric.norm and result.t1 < np.ptp(points, axis=0).max():
        # Room for every circle, so that each value of `upto` has the same frame.
        everyone = points[result.center_indices]
        ax.update_datalim([everyone.min(axis=0) - result.t1, everyone.max(axis=0) + result.t1])
    area = min(110, max(10, 900 / math.sqrt(len(result) + 1) - 6))
    edge: dict[str, Any] = {"edgecolors": "black", "linewidths": math.sqrt(area) / 12}
    x, y = centers.T
    ax.scatter(x, y, s=area, facecolors=colors, marker="p", zorder=3, label="centers", **edge)
    # matplotlib cannot stretch the limits of axes that are shared.
    is_shared = len(ax.get_shared_x_axes().get_siblings(ax)) > 1
    ax.set_aspect("equal", adjustable="box" if is_shared else "datalim")
    return ax


def _is_to_scale(result: Canopies, rows: Array, metric: Metric) -> bool:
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
    return bool(
        distances[first.members].max() <= result.t1
        and np.delete(distances, first.members).min(initial=math.inf) >= result.t1
        and to_cores.max() <= (result.t1 if result.tight_metric else result.t2)
    )


def _draw_rows(ax: Axes, points: Array, labels: Array, shown: int, palette: Array) -> None:
    """One call for each colour, which is what makes a million rows quick."""
    area = min(16, max(0.5, 500 / math.sqrt(len(points) + 1)))
    style: dict[str, Any] = {"s": area, "linewidths": 0, "rasterized": len(points) > 10_000}
    candidates = points[labels >= shown]
    ax.scatter(candidates[:, 0], candidates[:, 1], color=PALE, label="candidates", **style)
    shades = np.where(labels < shown, labels % len(palette), -1)
    # Colours take turns, so that the last does not cover the others where cores overlap.
    layers = min(1 + len(points) // 2000, 12)
    for layer in range(layers):
        for shade, color in enumerate(palette):
            if len(chosen := points[layer::layers][shades[layer::layers] == shade]):
                ax.scatter(chosen[:, 0], chosen[:, 1], color=color, **style)


def _draw_circles(
    ax: Axes, result: Canopies, metric: Metric, centers: Array, colors: Array
) -> None:
    from matplotlib.collections import LineCollection

    width = min(1.2, 5 / math.sqrt(len(result)) + 0.1)
    circles = [("t1", result.t1, "dashed"), ("t2", result.t2, "solid")]
    # With two metrics, t2 is on another scale.
    for label, radius, line in circles[: 1 if result.tight_metric else 2]:
        if radius < metric.largest:
            outlines = list(_outlines(centers, radius, metric))
            style: dict[str, Any] = {"linestyles": line, "linewidths": width, "label": label}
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
