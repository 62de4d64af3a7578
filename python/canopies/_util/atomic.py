"""Files that appear whole or not at all."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to. It replaces `path` if the block ends without an error.

    The path is a hidden file beside the target, so it gets the rights of any new file there. A
    link is written through, and on POSIX a file that is replaced keeps its owner and permissions.
    A device or a pipe cannot be replaced, so it is yielded as it is.
    """
    given = Path(path)
    if given.is_dir():
        raise _error(errno.EISDIR, path)
    if given.exists() and not given.is_file():
        yield given
        return
    target = Path(os.path.realpath(given))
    old = target.stat() if target.exists() else None
    if old and not _is_writable(target):
        raise _error(errno.EACCES, path)
    draft = target.with_name(f".canopies-{os.urandom(8).hex()}")
    try:
        # The file that is replaced may be private, so its draft is.
        draft.touch(0o600 if old else 0o666, exist_ok=False)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        if old:
            _copy_rights(old, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno and str(error.filename) == str(draft):
            raise _error(error.errno, path) from None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def _is_writable(path: Path) -> bool:
    if os.name != "nt":
        return os.access(path, os.W_OK)
    # There, `access` sees neither the file's rights nor that a spreadsheet has it open.
    try:
        path.open("r+b").close()
    except PermissionError:
        return False
    return True


def _copy_rights(old: os.stat_result, path: Path) -> None:
    if hasattr(os, "chown"):
        # Any member of a group may give it a file, but only root may change the owner.
        with suppress(OSError):
            os.chown(path, -1, old.st_gid)
            os.chown(path, old.st_uid, -1)
    path.chmod(stat.S_IMODE(old.st_mode))


def _error(number: int, path: str | os.PathLike[str]) -> OSError:
    cause = os.strerror(number)
    if number == errno.EACCES and os.name == "nt" and os.path.exists(path):
        cause += ", or the file is open in a program"
    return OSError(number, cause, os.fspath(path))
