"""Rows in a form that can be indexed, stacked and sent: a NumPy array or a CSR matrix."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._input import as_strings, dense, frames, sparse
from .._util.arguments import Metric

Rows: TypeAlias = Any


class Summary(NamedTuple):
    """What the driver knows of a chunk's rows."""

    form: str
    nbytes: int
    checksum: int
    is_mapped: bool


def read(chunk: Any, metric: Metric, first_row: int) -> Rows:
    """The rows of one chunk. `as_space` has the last word on them."""
    if "strings" in metric.kinds:
        strings = as_strings(chunk, "data")
        return np.fromiter(strings, object, len(strings))
    if sparse.is_sparse(chunk):
        if chunk.format == "csr" and chunk.ndim == 2:
            return chunk
        from scipy.sparse import csr_array

        csr = sparse.read(chunk, "data", first_row)
        return csr_array((csr.values, csr.columns, csr.starts), (len(csr), csr.width))
    if (table := frames.recognise(chunk)) is not None:
        chunk = frames.cells(table, "data", first_row)
    if sparse.holds_sets(chunk):
        raise TypeError("data holds sets; give them as sparse chunks, a column for each element")
    array = dense.read(chunk, "data", first_row)
    return np.ascontiguousarray(array) if array.dtype == np.bool_ else dense.as_floats(array)


def stack(pieces: Sequence[Rows]) -> Rows:
    if len(pieces) == 1:
        return pieces[0]
    if not sparse.is_sparse(pieces[0]):
        return np.concatenate(pieces)
    from scipy.sparse import vstack

    return vstack(pieces, format="csr")


def summarise(rows: Rows) -> Summary:
    if sparse.is_sparse(rows):
        form = f"{rows.shape[1]} sparse columns"
        parts = [np.ascontiguousarray(part) for part in (rows.indptr, rows.indices, rows.data)]
    elif rows.dtype == object:
        form = "strings"
        parts = [np.frombuffer("\0".join(rows).encode(errors="surrogatepass"), np.uint8)]
    else:
        form = f"{rows.shape[1]} {'boolean' if rows.dtype == np.bool_ else 'dense'} columns"
        parts = [rows]
    checksum = rows.shape[0]
    for part in parts:
        checksum = zlib.crc32(part.data, checksum)
    return Summary(form, sum(part.nbytes for part in parts), checksum, _is_mapped(rows))


def _is_mapped(rows: object) -> bool:
    return isinstance(rows, np.memmap) or (isinstance(rows, np.ndarray) and _is_mapped(rows.base))
