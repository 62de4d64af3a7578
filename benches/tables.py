"""`encode_table` and `trigrams` beside scikit-learn, and RDKit's vectors beside `Bits`."""

from __future__ import annotations

from functools import partial

from timing import best_time

# isort: split
import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from rdkit import DataStructs
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

import canopies


def mixed_table(n_rows: int) -> pd.DataFrame:
    """Six columns of numbers and four of categories. A twentieth of the cells are missing."""
    rng = np.random.default_rng(0)
    columns = {f"number{at}": rng.lognormal(at, size=n_rows) for at in range(6)}
    for count in (2, 3, 8, 20):
        words = np.array([f"kind {at}" for at in range(count)], object)
        columns[f"of{count}"] = rng.choice(words, n_rows)
    table = pd.DataFrame(columns)
    return table.mask(rng.random(table.shape) < 0.05)


def column_transformer(table: pd.DataFrame) -> ColumnTransformer:
    """For a `mixed_table`."""
    numbers, words = list(table.columns[:6]), list(table.columns[6:])
    scaled = make_pipeline(SimpleImputer(), MinMaxScaler())
    one_hot = make_pipeline(
        SimpleImputer(strategy="most_frequent"),
        OneHotEncoder(drop="if_binary", sparse_output=False),
    )
    return ColumnTransformer([("numbers", scaled, numbers), ("words", one_hot, words)])


def time_encode(n_rows: int) -> None:
    table = mixed_table(n_rows)
    peer = column_transformer(table)
    theirs = best_time(lambda: peer.fit_transform(table).shape)[0]
    print(f"{n_rows:,} mixed rows: ColumnTransformer {theirs:.4f} s")
    arrow = pa.Table.from_pandas(table)
    for name, frame in {"pandas": table, "Polars": pl.from_arrow(arrow), "PyArrow": arrow}.items():
        ours = best_time(lambda frame=frame: canopies.encode_table(frame).shape, 1.5)[0]
        print(f"  {name}: {ours:.4f} s ({theirs / ours:.1f}x)")


def time_rdkit() -> None:
    rng = np.random.default_rng(0)
    vectors = [DataStructs.ExplicitBitVect(2048) for _ in range(41_120)]
    scaffolds = rng.integers(2048, size=(4000, 35))
    for vector in vectors:
        vector.SetBitsFromList(
            [*rng.choice(scaffolds).tolist(), *rng.integers(2048, size=8).tolist()]
        )
    run = partial(canopies.cluster, t1=0.6, t2=0.4, metric="jaccard")
    plain = best_time(lambda: run(vectors))[0]
    converted = best_time(lambda: run(canopies.Bits.from_rdkit(vectors)))[0]
    print(
        f"{len(vectors):,} RDKit vectors: {plain:.2f} s as a list, {converted:.2f} s through Bits"
    )


def time_trigrams() -> None:
    names = datasets.place_names()
    ours = best_time(lambda: canopies.trigrams(names), 1)[0]
    theirs = best_time(lambda: datasets.tfidf(lambda: names, trigrams=True))[0]
    print(f"trigrams of {len(names):,} names: {ours:.3f} s, scikit-learn {theirs:.2f} s")


if __name__ == "__main__":
    time_encode(1000)
    time_encode(1_000_000)
    time_rdkit()
    time_trigrams()
