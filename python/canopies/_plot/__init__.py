"""The picture of a result. `plot` is here, and calls:

projection   a few coordinates for each row of any data
colors       by core, by group of cores, or by the caller's labels
circles      the thresholds
globe        the frame of a map
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._result import Canopies, check_result
from .._util.arguments import Metric, built_in_metrics, check_integer
from .._util.axes import axes_or_new
from .._util.types import Array, Indices
from . import colors
from .circles import circle_radii, draw_circles, is_to_scale
from .colors import PALE, Coloring
from .globe import frame_map, to_map
from .projection import project

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# More pentagons and circles than this would hide the rows.
MOST_MARKED = 100


def plot(
    result: Canopies,
    data: Any,
    *,
    labels: Any = None,
    upto: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw centers as pentagons, t2 as solid and t1 as dashed circles, and rows coloured by core.

    Data of more than two columns, and data that is not numbers, is projected to two dimensions,
    where near cores share a colour. Circles appear only where they are true to the metric. Past 100
    canopies there are none, and only the centers of the 100 largest cores are marked.

    Parameters
    ----------
    result : Canopies
    data
        The rows that were clustered, or coordinates of your own for them.
    labels : sequence, optional
        A class for each row, to colour the rows by.
    upto : int, optional
        Show the state after this many canopies. Rows that are still candidates are pale.
    ax : matplotlib Axes, optional
        By default, that of a new figure.

    Returns
    -------
    matplotlib Axes
    """
    check_result(result)
    shown = len(result) if upto is None else min(check_integer(upto, "upto"), len(result))
    metric = built_in_metrics().get(result.metric) or Metric(result.metric)
    rows, is_flat = project(data, metric)
    if len(rows) != result.n_rows:
        raise ValueError(f"data has {len(rows)} rows, but the result has {result.n_rows}")
    ax = axes_or_new(ax, "plot")
    has_scale = is_flat and is_to_scale(result, rows, metric)
    is_map = has_scale and metric.takes_latitude_longitude
    points = to_map(rows) if is_map else np.pad(rows, [(0, 0), (0, 2)])[:, :2]

    if labels is not None:
        coloring = colors.by_label(labels, result.n_rows)
        colors.draw_legend(ax, coloring)
    elif is_flat or len(result) <= colors.GROUPS:
        coloring = colors.by_core(result)
    else:
        coloring = colors.by_group(result, rows)
    _draw_rows(ax, points, coloring, result.core_labels < shown)

    marked = _largest_cores(result, shown)
    centers, center_colors = points[marked], coloring.palette[coloring.shades[marked]]
    if has_scale and shown <= MOST_MARKED:
        draw_circles(ax, result, metric, centers, center_colors)
    _draw_centers(ax, centers, center_colors, len(result))

    # There is room for every circle, so that each value of `upto` has the same frame.
    has_circles = has_scale and len(result) <= MOST_MARKED
    reach = max(circle_radii(result, metric).values(), default=0) if has_circles else 0
    if is_map:
        frame_map(ax, points, 180 * reach / metric.largest)
    else:
        _frame_plane(ax, points, result.center_indices, reach)
    if not is_flat:
        shared = labels is None and len(result) > colors.GROUPS
        remark = "; near cores share a colour" if shared else ""
        ax.set(xticks=[], yticks=[], xlabel=f"projected to 2-d{remark}")
    if not ax.get_title():
        ax.set_title(result._title(shown), fontsize="medium")
    return ax


def _largest_cores(result: Canopies, shown: int) -> Indices:
    """The centers to mark, among the first `shown`."""
    core_sizes = np.bincount(result.core_labels, minlength=shown)[:shown]
    return result.center_indices[np.sort(np.argsort(-core_sizes, kind="stable")[:MOST_MARKED])]


def _draw_rows(ax: Axes, points: Array, coloring: Coloring, is_taken: Array) -> None:
    """A collection for each colour, which is what makes a million rows quick."""
    from matplotlib.collections import PathCollection

    area = min(16, max(0.5, 500 / math.sqrt(len(points) + 1)))
    style: dict[str, Any] = {"linewidths": 0, "rasterized": len(points) > 10_000}
    x, y = points[~is_taken].T
    pale = ax.scatter(x, y, s=area, color=PALE, label="candidates", **style)
    # The others are made like that one, but without `scatter`, which takes a millisecond a call.
    style |= {"offset_transform": ax.transData, "transform": pale.get_transform()}
    ax.update_datalim(points)
    shades = np.where(is_taken, coloring.shades, -1)
    # Colours take turns, so that the last does not cover the others where cores overlap.
    layers = min(1 + len(points) // 2000, 12)
    for layer in range(layers):
        for shade, color in enumerate(coloring.palette):
            if len(chosen := points[layer::layers][shades[layer::layers] == shade]):
                dots = PathCollection(
                    pale.get_paths(), [area], offsets=chosen, color=color, **style
                )
                ax.add_collection(dots, autolim=False)


def _draw_centers(ax: Axes, centers: Array, center_colors: Array, n_canopies: int) -> None:
    # Together they cover about the same area, however many there are.
    area = min(110, max(12, 1500 / (n_canopies + 1)))
    style: dict[str, Any] = {"edgecolors": "black", "linewidths": math.sqrt(area) / 10, "zorder": 3}
    x, y = centers.T
    ax.scatter(x, y, s=area, facecolors=center_colors, marker="p", label="centers", **style)


def _frame_plane(ax: Axes, points: Array, centers: Indices, reach: float) -> None:
    if reach and reach < np.ptp(points, axis=0).max():
        ax.update_datalim(
            [points[centers].min(axis=0) - reach, points[centers].max(axis=0) + reach]
        )
        ax.autoscale_view()
    # matplotlib cannot stretch the limits of axes that are shared.
    is_shared = len(ax.get_shared_x_axes().get_siblings(ax)) > 1
    ax.set_aspect("equal", adjustable="box" if is_shared else "datalim")
