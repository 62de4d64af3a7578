"""How many true matches `link` keeps on the Leipzig DBLP-ACM benchmark, and in how many pairs.

python benches/dblp_acm.py FOLDER

The folder holds dblp.csv, acm.csv and matches.csv, whose D1 and D2 are rows of those two.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

import canopies


def texts(path: Path) -> list[str]:
    table = pd.read_csv(path, dtype=str, keep_default_na=False).drop(columns="id")
    return [" ".join(row) for row in table.itertuples(index=False)]


def main(folder: Path) -> None:
    dblp, acm = texts(folder / "dblp.csv"), texts(folder / "acm.csv")
    matches = set(map(tuple, pd.read_csv(folder / "matches.csv")[["D1", "D2"]].to_numpy()))
    words = TfidfVectorizer().fit_transform(dblp + acm)
    left, right = words[: len(dblp)], words[len(dblp) :]
    print(f"{len(matches):,} matches among {len(dblp) * len(acm):,} pairs")
    for t1, t2 in ((0.4, 0), (0.5, 0), (0.6, 0), (0.5, 0.3)):
        pairs = np.hstack(list(canopies.link(left, right, t1, t2, metric="cosine"))).T
        kept = len(matches.intersection(map(tuple, pairs))) / len(matches)
        print(f"t1={t1}, t2={t2}: {kept:.2%} of the matches in {len(pairs):,} pairs")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
