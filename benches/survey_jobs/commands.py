"""Each command as a whole process, beside the script that a user would write for it.

Imports take much of the time, so the packages need their compiled bytecode, as pip leaves it.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from records import febrl

from . import Race, mixture

READ_POINTS = """
import numpy as np, pandas as pd
table = pd.read_csv("points.csv", engine="pyarrow")
x = table.to_numpy()
"""
READ_PEOPLE = """
import pandas as pd
from record_peers import link_records
left, right = (pd.read_csv(name, dtype=str) for name in ("left.csv", "right.csv"))
"""
# For each command: its arguments, the peer, and the script.
JOBS = {
    "cluster": (
        "points.csv --t1 0.6 --t2 0.5",
        "cKDTree",
        f"""{READ_POINTS}
from peers import scipy_tree
centers, members = scipy_tree(x, 0.6, 0.5, np.random.permutation(len(x)))
pd.DataFrame({{"center": centers, "member": members}}).explode("member").to_csv("out.csv")
""",
    ),
    "suggest": (
        "points.csv",
        "cKDTree",
        f"""{READ_POINTS}
from scipy.spatial import cKDTree
print(np.percentile(cKDTree(x).query(x, [11], workers=-1)[0], range(100)))
""",
    ),
    "pairs": (
        "points.csv --t1 0.1 --t2 0",
        "cKDTree",
        f"""{READ_POINTS}
from scipy.spatial import cKDTree
i, j = cKDTree(x).query_pairs(0.1, output_type="ndarray").T
pd.DataFrame({{"i": i, "j": j, "d": np.linalg.norm(x[i] - x[j], axis=1)}}).to_csv("out.csv")
""",
    ),
    "thin": (
        "points.csv --radius 0.5",
        "cKDTree",
        f"""{READ_POINTS}
from peers import scipy_tree
table.iloc[scipy_tree(x, 0, 0.5, np.arange(len(x)))[0]].to_csv("out.csv")
""",
    ),
    "dbscan": (
        "points.csv --eps 0.3",
        "scikit-learn",
        f"""{READ_POINTS}
from sklearn.cluster import DBSCAN
table.assign(cluster=DBSCAN(0.3, n_jobs=-1).fit_predict(x)).to_csv("out.csv")
""",
    ),
    "kmeans": (
        "points.csv --n-clusters 12",
        "scikit-learn",
        f"""{READ_POINTS}
from sklearn.cluster import KMeans
table.assign(cluster=KMeans(12).fit_predict(x)).to_csv("out.csv")
""",
    ),
    "dedupe": (
        "left.csv",
        "recordlinkage",
        f'{READ_PEOPLE}link_records(left).to_frame().to_csv("out.csv")',
    ),
    "match": (
        "left.csv right.csv",
        "recordlinkage",
        f'{READ_PEOPLE}link_records(left, right).to_frame().to_csv("out.csv")',
    ),
}


def races() -> Iterator[Race]:
    people = febrl(3).drop(columns="truth")
    for size, n_points, n_people in ("small", 500, 300), ("larger", 100_000, 5000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            points = pd.DataFrame(mixture(n_points, 3, 20, 3), columns=list("xyz"))
            points.to_csv(folder / "points.csv", index=False)
            people[:n_people:2].to_csv(folder / "left.csv", index=False)
            people[1:n_people:2].to_csv(folder / "right.csv", index=False)
            for command, (arguments, peer, script) in JOBS.items():
                output = [] if command == "suggest" else ["-o", "out.csv"]
                ours = partial(
                    _python, folder, "-m", "canopies", command, *arguments.split(), *output
                )
                yield (
                    f"canopies {command}, {size}",
                    ours,
                    peer,
                    partial(_python, folder, "-c", script),
                )


def _python(folder: Path, *arguments: str) -> None:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
