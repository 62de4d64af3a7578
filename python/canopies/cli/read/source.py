"""From a command's FILE argument to the bytes of files of a known format."""

from __future__ import annotations

import errno
import glob
import gzip
import io
import mmap
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple, TypeAlias

import pyarrow as pa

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
    if file == "-":
        data = _spool(sys.stdin.buffer)
    else:
        with open(file, "rb") as stream:
            data = _contents(stream) if os.path.isfile(file) else _spool(stream)
    data = _unpacked(name, data)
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


def as_stream(data: Bytes) -> BinaryIO:
    return io.BufferedReader(pa.BufferReader(data))


def _unpacked(name: str, data: Bytes) -> Bytes:
    """What is in a gzip file, or in a zip archive of one file that is not NumPy's."""
    kind = "gzip" if data[:2] == b"\x1f\x8b" else "zip"
    try:
        if kind == "gzip":
            return _spool(gzip.GzipFile(fileobj=as_stream(data), mode="rb"))
        if data[:4] == BINARY_STARTS["npz"]:
            archive = zipfile.ZipFile(as_stream(data))
            files = [file for file in archive.namelist() if not re.search("^__MACOSX/|/$", file)]
            if len(files) == 1 and not files[0].endswith(".npy"):
                return _spool(archive.open(files[0]))
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{name} is not a whole {kind} file: {error}") from None
    return data


def _contents(file: IO[bytes]) -> Bytes:
    if os.fstat(file.fileno()).st_size < LEAST_MAPPED:
        return file.read()
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _spool(stream: IO[bytes] | gzip.GzipFile) -> Bytes:
    """Copy to a file with no name, which leaves nothing behind however the command ends."""
    try:
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            return _contents(copy)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise ValueError(
            f"the temporary folder {tempfile.gettempdir()} has no room for a copy of the input "
            f"({error.strerror}); set TMPDIR to another"
        ) from None


def _as_utf8(name: str, data: Bytes, encoding: str | None) -> tuple[Bytes, str]:
    """The text in UTF-8, and the encoding to write it back in."""
    encoding = encoding or ("utf-8-sig" if data[:3] == BOM else "utf-8")
    try:
        text = str(data, encoding)
    except UnicodeError:
        text = "\0"
    if "\0" in text[:4]:  # UTF-16 without its mark is valid UTF-8.
        raise ValueError(
            f"{name} is not {encoding.upper().removesuffix('-SIG')} text; give its encoding, "
            "such as --encoding cp1252 or --encoding utf-16"
        )
    is_ready = encoding == "utf-8" and not text.startswith("\ufeff")
    return data if is_ready else text.removeprefix("\ufeff").encode(), encoding
