"""From a command's FILE argument to the bytes of files of a known format."""

from __future__ import annotations

import glob
import gzip
import io
import mmap
import os
import re
import sys
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple, TypeAlias

Bytes: TypeAlias = bytes | mmap.mmap

BOM = b"\xef\xbb\xbf"
BINARY_STARTS = {"parquet": b"PAR1", "npy": b"\x93NUMPY", "npz": b"PK\3\4"}
TEXT_STARTS = {
    "jsonl": re.compile(rb'\s*(\[\s*)?\{\s*["}]'),
    "fps": re.compile(rb"#FPS1\s"),
    "arff": re.compile(rb"(\s++|%[^\r\n]*+)*+@relation\s", re.IGNORECASE),
}
TEXT_ENDINGS = {"json": "jsonl", "jsonl": "jsonl", "ndjson": "jsonl", "fps": "fps", "arff": "arff"}
# A mapped file stays open, and a folder may hold thousands of small ones.
LEAST_MAPPED = 1 << 24


class Source(NamedTuple):
    #: What messages call it.
    name: str
    #: Not compressed. Text is in UTF-8, with no byte-order mark.
    data: Bytes
    format: str
    #: The encoding that the text came in.
    encoding: str = "utf-8"


def files_of(argument: str) -> list[str]:
    """The file itself, or the shards in a folder or of a pattern, with part 2 before part 10."""
    if os.path.isdir(argument):
        found = glob.glob(os.path.join(glob.escape(argument), "**"), recursive=True)
    elif argument == "-" or os.path.lexists(argument) or glob.escape(argument) == argument:
        return [argument]
    else:
        found = glob.glob(argument, recursive=True)
    own_parts = set(Path(argument).parts)
    # Spark and Dask leave their notes in files such as _SUCCESS, and may write empty shards.
    files = [
        file
        for file in found
        if not os.path.isdir(file) and os.path.getsize(file)
        if not any(part.startswith("_") for part in set(Path(file).parts) - own_parts)
    ]
    if not files:
        raise ValueError(f"there are no files with data in {argument}")
    return sorted(files, key=lambda file: (re.sub(r"\d+", lambda n: n[0].zfill(20), file), file))


def open_source(file: str, encoding: str | None) -> Source:
    name = "standard input" if file == "-" else file
    data = _unpacked(name, sys.stdin.buffer.read() if file == "-" else _contents(file))
    if not data:
        raise ValueError(f"{name} is empty")
    for format, start in BINARY_STARTS.items():
        if data[: len(start)] == start:
            return Source(name, data, format)
    ending = Path(file.lower().removesuffix(".gz")).suffix[1:]
    if ending in BINARY_STARTS:
        raise ValueError(f"{name} is not a .{ending} file; its start is missing or wrong")
    data, encoding = _as_utf8(name, data, encoding)
    formats = (format for format, start in TEXT_STARTS.items() if start.match(data))
    return Source(name, data, next(formats, TEXT_ENDINGS.get(ending, "csv")), encoding)


def _contents(file: str) -> Bytes:
    with open(file, "rb") as stream:
        if os.path.getsize(file) < LEAST_MAPPED:
            return stream.read()
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)


def _unpacked(name: str, data: Bytes) -> Bytes:
    """What is in a gzip file, or in a zip archive of one file that is not NumPy's."""
    try:
        if data[:2] == b"\x1f\x8b":
            return gzip.GzipFile(fileobj=io.BytesIO(data)).read()
        if data[:4] == BINARY_STARTS["npz"]:
            archive = zipfile.ZipFile(io.BytesIO(data))
            files = [file for file in archive.namelist() if not re.search("^__MACOSX/|/$", file)]
            if len(files) == 1 and not files[0].endswith(".npy"):
                return archive.read(files[0])
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{name} is not a whole gzip or zip file: {error}") from None
    return data


def _as_utf8(name: str, data: Bytes, encoding: str | None) -> tuple[Bytes, str]:
    """The text in UTF-8, and the encoding to write it back in."""
    encoding = encoding or ("utf-8-sig" if data[:3] == BOM else "utf-8")
    try:
        text = str(data, encoding)
        if "\0" in text[:4]:  # UTF-16 without its mark is valid UTF-8.
            raise UnicodeError
    except UnicodeError:
        raise ValueError(
            f"{name} is not {encoding.upper().removesuffix('-SIG')} text; give its encoding, "
            "such as --encoding cp1252 or --encoding utf-16"
        ) from None
    is_ready = encoding == "utf-8" and not text.startswith("\ufeff")
    return data if is_ready else text.removeprefix("\ufeff").encode(), encoding
