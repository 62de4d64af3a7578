"""Fingerprints from RDKit and from FPS files."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from rdkit import DataStructs

import canopies
from canopies import Bits
from canopies._input import read


def vectors_of(flags):
    return [DataStructs.CreateFromBitString("".join(map(str, row.astype(int)))) for row in flags]


@pytest.mark.parametrize("n_bits", [1, 167, 1024])
def test_bit_i_is_column_i(tmp_path, n_bits):
    flags = np.random.default_rng(0).random((300, n_bits)) < 0.3
    vectors = vectors_of(flags)
    assert np.array_equal(Bits.from_rdkit(iter(vectors)).unpack(), flags)
    lines = [f"{DataStructs.BitVectToFPSText(v)}\tmol {n}\tmore" for n, v in enumerate(vectors)]
    text = "\r\n".join(["#FPS1", f"#num_bits={n_bits}", *lines, "", ""]).encode()
    (tmp_path / "a.fps").write_bytes(text)
    (tmp_path / "a.fps.gz").write_bytes(gzip.compress(text))
    for path in tmp_path.iterdir():
        bits, ids = Bits.read_fps(path)
        assert np.array_equal(bits.unpack(), flags)
        assert ids == [f"mol {n}" for n in range(300)]


@pytest.mark.parametrize("holder", [list, tuple, pd.Series])
def test_vectors_are_read_as_bits(holder):
    flags = np.random.default_rng(0).random((200, 167)) < 0.1
    vectors = vectors_of(flags)
    for metric, radius in [("jaccard", 0.85), ("hamming", 0.15)]:
        found = canopies.cluster(holder(vectors), radius, radius, metric=metric)
        assert found == canopies.cluster(flags, radius, radius, metric=metric)
    assert isinstance(read(holder(vectors), None).data, Bits)


def test_fps_needs_no_header_and_no_rows():
    bits, ids = Bits.read_fps(io.BytesIO(b"0180\ta"))
    assert (np.flatnonzero(bits.unpack()).tolist(), bits.n_bits, ids) == ([0, 15], 16, ["a"])
    assert len(Bits.read_fps(io.BytesIO(b"#FPS1\n"))[0]) == len(Bits.from_rdkit([])) == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [("01\ta", "8 bits, not 12"), ("0110\ta", "past"), ("0101 a", "no tab"), ("01zz\ta", "hex")],
)
def test_a_bad_line_of_fps_is_named(line, cause):
    with pytest.raises(ValueError, match=f"line 3 .*{cause}"):
        Bits.read_fps(io.BytesIO(f"#num_bits=12\n0108\tfine\n{line}\n".encode()))


def test_an_absurd_width_is_refused_even_with_no_rows():
    with pytest.raises(ValueError, match=r"line 1 .*num_bits"):
        Bits.read_fps(io.BytesIO(b"#num_bits=66666666666666666608\n"))


@pytest.mark.parametrize(
    "other", [None, DataStructs.ExplicitBitVect(9), DataStructs.SparseBitVect(2**31)]
)
def test_a_bad_vector_is_named(other):
    with pytest.raises((TypeError, ValueError), match="row 1"):
        Bits.from_rdkit([DataStructs.ExplicitBitVect(8), other])
