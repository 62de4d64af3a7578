"""The ``canopies`` command."""

from __future__ import annotations

import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._util.extras import needs_extra
from .arguments import parse
from .messages import say

# A shell reports a program that a signal ended as 128 plus the signal's number.
SIGNALLED, PIPE_CLOSED = 128, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    with _recording_signals() as received:
        try:
            _run(argv)
            return 0
        except (Exception, KeyboardInterrupt) as error:
            _drop_pending_output()
            if received:
                return SIGNALLED + received[0]
            if isinstance(error, BrokenPipeError):
                return PIPE_CLOSED
            say(f"canopies: error: {_describe(error)}")
            return 1


def _run(argv: Sequence[str] | None) -> None:
    options = parse(argv)
    with needs_extra("cli", "the command line"):
        from .commands import run
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"canopies: warning: {message}")
        run(options)


@contextmanager
def _recording_signals() -> Iterator[list[int]]:
    """Stop by an exception, which removes unfinished files. DuckDB may turn it into another."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    heeded = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _drop_pending_output() -> None:
    """At exit Python would flush it, and complain of a closed pipe or a full disk."""
    if sys.stdout is sys.__stdout__ and sys.stdout is not None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory; smaller thresholds need less"
    return str(error).partition("\n")[0] or type(error).__name__
