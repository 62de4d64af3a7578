"""Any bytes are refused with a ValueError, or are read whole: files.py saved|fps [OPTIONS]"""

import io
import struct
import sys
import tempfile
import zlib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["canopies"]):
    import canopies

FOLDER = tempfile.TemporaryDirectory()


def saved(body):
    """The preamble is made to fit, or the checksum would refuse everything."""
    path = Path(FOLDER.name, "saved")
    path.write_bytes(struct.pack("<8sIIQ", b"CANOPIES", 2, zlib.crc32(body), len(body)) + body)
    try:
        result = canopies.load(path)
    except ValueError:
        return
    result.save(path)
    again = canopies.load(path)
    assert (again, repr(again)) == (result, repr(result))
    assert sum(len(canopy.core) for canopy in result) == result.n_rows


def fps(text):
    try:
        bits, ids = canopies.Bits.read_fps(io.BytesIO(text))
    except ValueError:
        return
    assert bits.unpack().shape == (len(ids), bits.n_bits)


atheris.Setup([sys.argv[0], *sys.argv[2:]], {"saved": saved, "fps": fps}[sys.argv[1]])
atheris.Fuzz()
