"""Named columns, from one file or from several."""

from __future__ import annotations

import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..messages import listed, quoted
from ..spelling import as_text, joined

MOST_COLUMNS = 20_000
#: How a missing cell is written, in lower case.
GAPS = ("", "na", "n/a", "nan", "null")


class Style(NamedTuple):
    """How delimited text was written, or is to be."""

    delimiter: str = ","
    quotes: bool = True
    header: bool = True
    encoding: str = "utf-8"


class Cells(NamedTuple):
    """A column to look rows up in when they are written."""

    values: pa.Array
    #: Whether they came from delimited text, and so go back into it unchanged.
    are_verbatim: bool


class Table:
    """Columns count by position, since their names may be empty or repeated."""

    def __init__(self, name: str, cells: pa.Table, style: Style | None = None) -> None:
        self.name, self._cells = name, cells
        self.schema: pa.Schema = cells.schema
        self.names: list[str] = cells.schema.names
        self.n_rows: int = cells.num_rows
        #: Set for delimited text.
        self.style = style
        self.has_names = style is None or style.header
        #: What the summary says about how the file was read.
        self.remarks: list[str] = []

    def select(self, columns: Sequence[int]) -> pa.Table:
        """Those columns, with the file's types and metadata."""
        return self._cells.select(columns)

    def whole(self) -> pa.Table:
        return self.select(range(len(self.names)))

    def column(self, at: int) -> pa.ChunkedArray:
        return self.select([at]).column(0)

    def cells(self, at: int) -> Cells:
        return Cells(self.column(at).combine_chunks(), self.style is not None)

    def row(self, row: int, columns: Sequence[int]) -> list[str]:
        return [as_text(cell)[0].as_py() or "" for cell in self.select(columns).slice(row, 1)]

    def texts(self, columns: Sequence[int]) -> list[str]:
        """Each row's cells in `columns`, with spaces between them."""
        cells = [pc.fill_null(as_text(column), "") for column in self.select(columns)]
        return list(joined(*cells, separator=" ").to_numpy(zero_copy_only=False))

    def place(self, row: int) -> str:
        return f"{self.name}, row {row} (counting from 0)"

    def refusal(self, row: int, at: int, fault: str) -> ValueError:
        return ValueError(f"{self.place(row)}: column {self.labels[at]!r} {fault}")

    @cached_property
    def labels(self) -> list[str]:
        """What options and messages call the columns."""
        return [name.strip() or f"column{at + 1}" for at, name in enumerate(self.names)]

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for at, label in enumerate(self.labels):
            positions.setdefault(fold_name(label), []).append(at)
        return positions

    def find(self, name: str) -> int:
        """The column of that name; failing that, of that name in another case."""
        alike = self._positions.get(fold_name(name), [])
        found = [at for at in alike if self.labels[at] == name.strip()] or alike
        if not found:
            raise ValueError(
                f"{self.name} has no column {quoted(name)}; it has {listed(self.labels)}"
                + "".join(f" ({remark})" for remark in self.remarks)
            )
        if len(found) > 1:
            raise ValueError(f"{self.name} has {len(found)} columns named {name!r}")
        return found[0]

    def find_all(self, names: str) -> list[int]:
        """The columns in a list with commas, unless it is itself a name."""
        whole = fold_name(names) in map(fold_name, self.names)
        columns = [self.find(name) for name in ([names] if whole else names.split(","))]
        if len(set(columns)) < len(columns):
            raise ValueError(f"{quoted(names)} names a column twice")
        return columns


class Shards(Table):
    """Tables with the same columns, in any order, one after the other."""

    def __init__(self, name: str, shards: list[Table]) -> None:
        first, styles = shards[0], {shard.style for shard in shards}
        style = None if None in styles else first.style
        if style and len(styles) > 1:
            style = Style(header=first.has_names)
        self._shards = [(shard, _order(shard, first)) for shard in shards]
        empty = [shard.schema.empty_table().select(order) for shard, order in self._shards]
        super().__init__(name, concatenate(name, empty), style)
        *self._starts, self.n_rows = accumulate((shard.n_rows for shard in shards), initial=0)
        remarks = dict.fromkeys(remark for shard in shards for remark in shard.remarks)
        self.remarks = [f"{len(shards):,} files", *list(remarks)[:3]]

    def select(self, columns: Sequence[int]) -> pa.Table:
        parts = [shard.select([order[at] for at in columns]) for shard, order in self._shards]
        return concatenate(self.name, parts)

    def place(self, row: int) -> str:
        at = bisect_right(self._starts, row) - 1
        shard, _ = self._shards[at]
        return shard.place(row - self._starts[at])


def concatenate(name: str, parts: list[pa.Table]) -> pa.Table:
    """Under the names and metadata of the first part, and types that hold the cells of all."""
    numbers = list(map(str, range(parts[0].num_columns)))  # Names may repeat.
    with reading(name, "one table"):
        numbered = [part.rename_columns(numbers) for part in parts]
        whole = pa.concat_tables(numbered, promote_options="permissive")
    first = parts[0].schema
    return whole.rename_columns(first.names).replace_schema_metadata(first.metadata)


def _order(shard: Table, first: Table) -> Sequence[int]:
    """Where `shard` has each of the first shard's columns."""
    if shard.names == first.names:
        return range(len(first.names))
    if sorted(map(fold_name, shard.labels)) != sorted(map(fold_name, first.labels)):
        raise ValueError(
            f"{shard.name} has the columns {listed(shard.labels)}, but {first.name} has "
            f"{listed(first.labels)}; a pattern such as 'folder/*.csv' picks some of the files"
        )
    return list(map(shard.find, first.labels))


@contextmanager
def reading(name: str, kind: str, *more: type[Exception]) -> Iterator[None]:
    """Put the file's name into a library's error."""
    errors: tuple[type[Exception], ...] = (ValueError, TypeError, OSError, NotImplementedError)
    try:
        yield
    except errors + more as error:
        raise ValueError(f"cannot read {name} as {kind}: {error}") from None


def check_width(name: str, width: int) -> None:
    if width > MOST_COLUMNS:
        raise ValueError(
            f"{name} has {width:,} columns; the limit is {MOST_COLUMNS:,}, "
            "but a .npy or .npz file has none"
        )


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def fold_name(name: str) -> str:
    """A name in any case, and with or without the mark of a header that is a comment."""
    return fold(name).removeprefix("#").strip() or fold(name)
