"""From a command's FILE argument to a plain file of a known format."""

from __future__ import annotations

import gzip
import os
import re
import shutil
import sys
import zlib
from pathlib import Path
from typing import IO, Literal, NamedTuple

from .workspace import Workspace

Format = Literal["csv", "jsonl", "parquet", "npy", "npz"]

SIGNATURES: dict[bytes, Format] = {b"PAR1": "parquet", b"\x93NUMPY": "npy", b"PK\3\4": "npz"}
JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*["}]')
BOM = b"\xef\xbb\xbf"


class Source(NamedTuple):
    #: What messages call it.
    name: str
    #: A regular file, not compressed; UTF-8 if it is text.
    path: Path
    format: Format
    #: The encoding that the text came in.
    encoding: str = "utf-8"


def open_source(argument: str, encoding: str | None, workspace: Workspace) -> Source:
    name, path = argument, Path(argument)
    if argument == "-":
        name, path = "standard input", _copy(sys.stdin.buffer, workspace)
    elif not path.is_file() or not _suits_duckdb(path):
        with path.open("rb") as file:
            path = _copy(file, workspace)
    if _start(path).startswith(b"\x1f\x8b"):
        try:
            with gzip.open(path) as unpacked:
                path = _copy(unpacked, workspace)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{name} is not a whole gzip file: {error}") from None
    if not _start(path):
        raise ValueError(f"{name} is empty")
    for signature, format in SIGNATURES.items():
        if _start(path).startswith(signature):
            return Source(name, path, format)
    if argument.lower().endswith((".parquet", ".npy", ".npz")):
        raise ValueError(
            f"{name} is not a {Path(argument).suffix} file; its start is missing or wrong"
        )
    if encoding is not None:
        path = _decode(name, path, encoding, workspace)
    else:
        encoding = "utf-8-sig" if _start(path).startswith(BOM) else "utf-8"
    if not (JSON_START.match(_start(path)) or re.search(r"(?i)\.(nd)?jsonl?(\.gz)?$", argument)):
        return Source(name, path, "csv", encoding)
    if _start(path).startswith(BOM):  # DuckDB takes one in CSV, but not in JSON.
        path = _decode(name, path, "utf-8-sig", workspace)
    return Source(name, path, "jsonl")


def wrong_encoding(name: str, encoding: str = "UTF-8") -> ValueError:
    return ValueError(
        f"{name} is not {encoding} text; give its encoding, "
        "such as --encoding cp1252 or --encoding utf-16"
    )


def _suits_duckdb(path: Path) -> bool:
    """It needs a name that is valid Unicode, and splits patterns at backslashes everywhere."""
    whole = str(path.absolute())
    return whole.isprintable() and (os.sep == "\\" or "\\" not in whole)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(256)


def _copy(file: IO[bytes] | gzip.GzipFile, workspace: Workspace) -> Path:
    path = workspace.new_path()
    with path.open("wb") as copy:
        shutil.copyfileobj(file, copy)
    return path


def _decode(name: str, path: Path, encoding: str, workspace: Workspace) -> Path:
    decoded = workspace.new_path()
    try:
        with (
            path.open(encoding=encoding, newline="") as text,
            decoded.open("w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(text, copy)
    except UnicodeError:
        raise wrong_encoding(name, encoding) from None
    return decoded
