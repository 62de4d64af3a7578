"""Files that appear whole or not at all."""

from __future__ import annotations

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to. It replaces `path` if the block ends without an error.

    The path has the target's name, in a private folder beside the target. A link is written
    through, and a file that is replaced keeps its permissions. A device or a pipe cannot be
    replaced, so it is yielded as it is.
    """
    given = Path(path)
    if given.is_dir():
        raise _error(errno.EISDIR, given)
    if given.exists() and not given.is_file():
        yield given
        return
    target = Path(os.path.realpath(given))
    if target.exists() and not os.access(target, os.W_OK):
        raise _error(errno.EACCES, given)
    try:
        folder = tempfile.TemporaryDirectory(prefix=".canopies-", dir=target.parent)
    except OSError as error:
        raise _error(error.errno or errno.EIO, given) from None
    with folder:
        draft = Path(folder.name, target.name)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def _error(number: int, path: Path) -> OSError:
    return OSError(number, os.strerror(number), str(path))
