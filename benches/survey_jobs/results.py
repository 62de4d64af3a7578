"""What is done with a result, beside the same from one array of members for each canopy."""

from __future__ import annotations

import io
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

import canopies

from . import Race, mixture


def races() -> Iterator[Race]:
    for n_rows in 1000, 200_000:
        x = mixture(n_rows, 6, 30, 6)
        yield from _conversions(x, canopies.cluster(x, 2.5, 1.5))
    for n_rows in 1000, 30_000:
        x = mixture(n_rows, 2, 30, 2)
        result = canopies.cluster(x, 0.3, 0.2)
        yield from _pairs(result)
        yield from _pictures(x, result)


def _conversions(x: np.ndarray, result: canopies.Canopies) -> Iterator[Race]:
    size, lists = f"{len(x):,} rows", [canopy.members for canopy in result]
    starts = np.r_[0, np.cumsum(result.sizes)]

    def by_canopy() -> Any:
        return sparse.csc_array((np.ones(starts[-1], bool), np.concatenate(lists), starts))

    yield f"to_sparse, {size}", result.to_sparse, "SciPy", lambda: by_canopy().tocsr()

    def frame() -> pd.DataFrame:
        numbers, members = np.arange(len(lists)).repeat(result.sizes), np.concatenate(lists)
        columns = {"canopy": numbers, "center": result.center_indices[numbers], "member": members}
        return pd.DataFrame(columns | {"core": result.core_labels[members] == numbers})

    yield f"to_frame, {size}", result.to_frame, "pandas", frame

    def components() -> np.ndarray:
        cores = result.core_labels[np.concatenate(lists)]
        graph = sparse.csr_array((np.ones(len(cores)), cores, starts), (len(lists), len(lists)))
        return connected_components(graph, directed=False)[1][result.core_labels]

    yield f"components, {size}", result.components, "SciPy", components

    def summarize() -> pd.DataFrame:
        _, labels = cKDTree(x[result.center_indices]).query(x, workers=-1)
        return pd.DataFrame(x).groupby(labels).mean()

    yield f"summarize, {size}", partial(canopies.summarize, result, x), "cKDTree", summarize

    with tempfile.TemporaryDirectory() as folder:
        own, other = Path(folder, "result.canopies"), Path(folder, "result.npz")

        def save() -> None:
            arrays = np.concatenate(lists), starts, result.center_indices, result.core_labels
            np.savez(other, *arrays)

        yield f"save, {size}", partial(result.save, own), "NumPy", save
        result.save(own)
        save()
        yield f"load, {size}", partial(canopies.load, own), "NumPy", lambda: dict(np.load(other))


def _pairs(result: canopies.Canopies) -> Iterator[Race]:
    size, matrix = f"{result.n_rows:,} rows", result.to_sparse()
    yield (
        f"pairs, {size}",
        lambda: deque(result.pairs(), 0),
        "SciPy",
        lambda: sparse.triu(matrix @ matrix.T, 1),
    )
    yield f"count_pairs, {size}", result.count_pairs, "SciPy", lambda: (matrix @ matrix.T).nnz


def _pictures(x: np.ndarray, result: canopies.Canopies) -> Iterator[Race]:
    from matplotlib.collections import EllipseCollection

    def ours(ax: Any) -> None:
        canopies.plot(result, x, ax=ax)

    def scatter(ax: Any) -> None:
        centers = x[result.center_indices]
        ax.scatter(*x.T, c=result.core_labels % 20, s=4, cmap="tab20")
        ax.scatter(*centers.T, marker="p")
        for across in 2 * result.t1, 2 * result.t2:
            placing = {"units": "xy", "offsets": centers, "offset_transform": ax.transData}
            ax.add_collection(EllipseCollection(across, across, 0, facecolors="none", **placing))

    def render(draw: Callable[[Any], None]) -> None:
        figure = Figure()
        draw(figure.subplots())
        figure.savefig(io.BytesIO(), format="raw")

    yield f"plot, {len(x):,} rows", partial(render, ours), "matplotlib", partial(render, scatter)
