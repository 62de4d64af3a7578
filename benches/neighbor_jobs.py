"""Time the jobs that are built on runs and top-k searches, each beside a control of our own."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from timing import best_time  # isort: skip

import datasets
import numpy as np
from footprint import in_fresh_process, memory, reset_peak
from neighbors import cluster_as_butina
from races import parse

import canopies
from canopies.sklearn import CanopyClustering, CanopyKMeans

BATCH = 500


class Race(NamedTuple):
    job: str
    run: Callable[[], Any]
    control: str
    run_control: Callable[[], Any]


def cut(data: Any, fraction: float) -> Any:
    return data[: int(data.shape[0] * fraction)]


def caps(arguments: Namespace) -> Iterator[Race]:
    inputs = [
        ("embeddings", datasets.embeddings, "cosine"),
        ("trigrams", datasets.name_trigrams, "cosine"),
        ("3 columns", partial(datasets.mixture, 1_000_000, 3, 300, 3), "euclidean"),
        ("equal rows", partial(np.ones, (1_000_000, 3)), "euclidean"),
    ]
    for name, load, metric in inputs:
        data = cut(load(), arguments.fraction)
        run = partial(canopies.cluster, data, metric=metric, max_size=50, progress=False)
        centers = data[run().center_indices]
        search = partial(canopies.neighbors, data, centers, k=50, metric=metric, progress=False)
        yield Race(f"max_size=50, {name}", run, "top-50 for its centers", search)


def thinning(
    job: str, data: Any, existing: Any = None, order: Any = "input", **options: Any
) -> Race:
    thin = partial(canopies.thin, data, existing=existing, order=order, progress=False, **options)
    radius = thin().radius
    run = partial(canopies.cluster, data, radius, radius, metric=options["metric"], order=order)
    return Race(f"thin, {job}", thin, "a run at its radius", partial(run, progress=False))


def thin(arguments: Namespace) -> Iterator[Race]:
    vectors = cut(datasets.embeddings(), arguments.fraction)
    tenth = len(vectors) // 10
    near = {"radius": 0.1, "metric": "cosine"}
    yield thinning("near-duplicate embeddings", vectors, **near)
    yield thinning(
        "the same, beside a tenth as a test set", vectors[tenth:], vectors[:tenth], **near
    )
    places = cut(datasets.cities(), arguments.fraction)
    by_size = np.argsort(-datasets.populations()[: len(places)], kind="stable")
    yield thinning("places by population", places, order=by_size, radius=25, metric="haversine_km")


def pick(arguments: Namespace) -> Iterator[Race]:
    bits = canopies.Bits(cut(datasets.molecules(arguments.molecules), arguments.fraction))
    n = len(bits) // 1000
    diverse = {"n": n, "metric": "jaccard"}
    yield thinning(f"{n:,} of {len(bits):,} molecules", bits, **diverse)
    yield thinning(f"the same, beside {10 * n:,} owned", bits[10 * n :], bits[: 10 * n], **diverse)


def in_batches(points: np.ndarray, radius: float) -> CanopyClustering:
    model = CanopyClustering(radius, radius)
    for start in range(0, len(points), BATCH):
        model.partial_fit(points[start : start + BATCH])
    return model


def estimator(arguments: Namespace) -> Iterator[Race]:
    vectors = cut(datasets.embeddings(), arguments.fraction)
    for radius in (0.1, 0.45):
        fit = partial(CanopyClustering(radius, radius, metric="cosine").fit, vectors)
        run = partial(canopies.cluster, vectors, radius, radius, metric="cosine", progress=False)
        yield Race(f"fit, embeddings at {radius}", fit, "cluster", run)

    points = cut(np.random.default_rng(0).random((800_000, 2)), arguments.fraction)
    tenth = points[points[:, 0] < 0.1]
    yield Race(
        f"partial_fit, {len(points):,} rows in batches of {BATCH}",
        partial(in_batches, points, 0.001),
        "a tenth of them, ten times",
        lambda: [in_batches(tenth, 0.001) for _ in range(10)],
    )

    centers = cut(points, 30_000 / 800_000)
    ours = CanopyClustering(1e-9, 1e-9).fit(centers)
    kmeans = CanopyKMeans(len(centers), init=centers, max_iter=1).fit(centers)
    yield Race(
        f"predict, one row among {len(centers):,} centers",
        partial(ours.predict, points[-1:]),
        "CanopyKMeans.predict",
        partial(kmeans.predict, points[-1:]),
    )


def butina_once(path: Path, fraction: float, cutoff: float) -> str:
    bits = cut(datasets.molecules(path), fraction)
    before = reset_peak()
    seconds, result = best_time(partial(cluster_as_butina, bits, cutoff), 0)
    working = memory("VmHWM") - before - result.nbytes
    return (
        f"Butina, {len(bits):,} molecules at {cutoff}: {len(result):,} clusters "
        f"in {seconds:.3g} s, with {working / len(bits):.0f} bytes a row of working memory"
    )


def main() -> None:
    races = {"caps": caps, "thin": thin, "pick": pick, "estimator": estimator}
    cutoffs = {"butina-0.65": 0.65, "butina-0.35": 0.35}
    arguments = parse(__doc__, [*races, *cutoffs], {"pick", *cutoffs})
    print("| job | seconds | control | its seconds | times the control |\n|---|--:|---|--:|--:|")
    for name in filter(races.__contains__, arguments.names):
        for race in races[name](arguments):
            ours, _ = best_time(race.run, arguments.budget)
            control, _ = best_time(race.run_control, arguments.budget)
            cells = [
                race.job,
                f"{ours:.3g}",
                race.control,
                f"{control:.3g}",
                f"{ours / control:.2f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
    for name in filter(cutoffs.__contains__, arguments.names):
        line = in_fresh_process(butina_once, arguments.molecules, arguments.fraction, cutoffs[name])
        print(line, flush=True)


if __name__ == "__main__":
    main()
