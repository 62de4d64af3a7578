"""Text, tables, fingerprints and records."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import datasets
import numpy as np
from rdkit import DataStructs
from record_peers import link_records
from records import febrl
from sklearn.feature_extraction.text import HashingVectorizer
from tables import column_transformer, mixed_table

import canopies

from . import Race

rng = np.random.default_rng(7)


def races() -> Iterator[Race]:
    hashing = HashingVectorizer(ngram_range=(3, 3), binary=True, norm=None)
    for n_rows in 200, 20_000:
        size, texts = f"{n_rows:,} rows", datasets.glosses()[:n_rows]
        theirs = partial(datasets.tfidf, texts.copy, trigrams=True)
        yield f"trigrams, {size}", partial(canopies.trigrams, texts), "scikit-learn", theirs
        theirs = partial(hashing.transform, texts)
        yield f"shingles, {size}", partial(canopies.shingles, texts, 3), "scikit-learn", theirs
        table = mixed_table(n_rows)
        ours = partial(canopies.encode_table, table)
        theirs = partial(column_transformer(table).fit_transform, table)
        yield f"encode_table, {size}", ours, "scikit-learn", theirs
        yield from _fingerprints(np.packbits(rng.random((n_rows, 1024)) < 0.05, axis=1))
    people = febrl(3).drop(columns="truth").reset_index(drop=True)
    for table in people[:300], people:
        size, halves = f"{len(table):,} rows", (table[::2], table[1::2])
        ours, theirs = partial(canopies.dedupe, table), partial(link_records, table)
        yield f"dedupe, {size}", ours, "recordlinkage", theirs
        ours, theirs = partial(canopies.match, *halves), partial(link_records, *halves)
        yield f"match, {size}", ours, "recordlinkage", theirs


def _fingerprints(packed: np.ndarray) -> Iterator[Race]:
    size, digits = f"{len(packed):,} rows", [row.tobytes().hex() for row in packed]
    vectors = [DataStructs.CreateFromFPSText(row) for row in digits]

    def convert() -> np.ndarray:
        flags = np.zeros((len(vectors), 1024), np.int8)
        for vector, row in zip(vectors, flags, strict=True):
            DataStructs.ConvertToNumpyArray(vector, row)
        return np.packbits(flags, axis=1)

    yield (
        f"Bits.from_rdkit, {size}",
        partial(canopies.Bits.from_rdkit, vectors),
        "RDKit",
        convert,
    )
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "molecules.fps")
        file.write_text("#FPS1\n" + "".join(f"{row}\t{at}\n" for at, row in enumerate(digits)))

        def read() -> list[object]:
            lines = (line.split("\t") for line in file.read_text().splitlines()[1:])
            return [(DataStructs.CreateFromFPSText(row), name) for row, name in lines]

        yield f"Bits.read_fps, {size}", partial(canopies.Bits.read_fps, file), "RDKit", read
