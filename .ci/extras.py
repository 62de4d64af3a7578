"""Uses one extra, named on the command line, as `check-wheels` has installed it: alone."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import numpy as np

import canopies

POINTS = np.random.default_rng(0).uniform(0, 20, (2000, 2))
RESULT = canopies.cluster(POINTS, 2, 1)


def use_none() -> None:
    assert importlib.util.find_spec("scipy") is None
    assert list(canopies.stream(POINTS, 2, 1)) == list(RESULT)
    assert len(canopies.cluster(POINTS, progress=True)) > 1
    assert len(canopies.cluster(["cat", "cart", "dog"], 2, 2, metric="levenshtein")) == 2
    assert canopies.kmeans(POINTS, 3).centers.shape == (3, 2)
    RESULT.save("saved.canopies")
    assert canopies.load("saved.canopies") == RESULT


def use_scipy() -> None:
    assert RESULT.to_sparse().sum() == RESULT.n_memberships
    names = canopies.trigrams(["Jane Smith", "Jane Smyth", "Li Wei"])
    assert len(canopies.cluster(names, 0.7, 0.7, metric="cosine")) == 2


def use_sklearn() -> None:
    from canopies.sklearn import CanopyClustering, CanopyKMeans

    assert CanopyClustering(t1=2, t2=1).fit_transform(POINTS).shape[0] == len(POINTS)
    assert set(CanopyKMeans(n_clusters=3).fit_predict(POINTS)) == {0, 1, 2}


def use_plot() -> None:
    canopies.plot(RESULT, POINTS).figure.savefig("plot.png")
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


def use_cli() -> None:
    np.savetxt("points.csv", POINTS, delimiter=",", header="x,y", comments="")
    command = "canopies cluster points.csv --t1 2 --t2 1 -o"
    for output in "out.csv", "out.parquet", "out.canopies":
        subprocess.run([*command.split(), output], check=True)
    assert canopies.load("out.canopies") == RESULT
    Path("names.csv").write_text("name\nJane Smith\nJane Smith\nLi Wei\n")
    subprocess.run(["canopies", "pairs", "names.csv", "--text", "name"], check=True)


def use_dask() -> None:
    import dask.array as da
    import dask.dataframe as dd
    from distributed import Client

    with Client(host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address=None):
        found = canopies.distributed.cluster(da.from_array(POINTS, (500, 1)), 2, 1)
        assert found.compute() == RESULT
        found.memberships.to_parquet("memberships", overwrite=True)
        assert len(dd.read_parquet("memberships")) == RESULT.n_memberships


if __name__ == "__main__":
    globals()[f"use_{sys.argv[1]}"]()
