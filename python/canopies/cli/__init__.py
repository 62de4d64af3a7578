"""The ``canopies`` command. It calls the library by its public names.

arguments   the commands and their options; `defaults` settles those that depend on each other
commands/   what each command does
read/       from FILE to the rows that the library takes
write/      tables, into files that appear whole
spelling    columns of any type as text and JSON
messages    lines for standard error
parallel    a `map` on several threads
"""

from __future__ import annotations

import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from .._util.arguments import check_n_jobs
from .._util.extras import needs_extra
from .arguments import parse
from .defaults import settle
from .messages import say

# A shell reports a program that a signal ended as 128 plus the signal's number.
SIGNALLED, PIPE_CLOSED = 128, 141
# Not every system has them all.
STOPS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class _WithoutPandas:
    """Hides pandas. PyArrow imports it wherever it can, which doubles the time of a small job."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command does not use pandas", name=name)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    if argv is None:
        sys.meta_path.insert(0, _WithoutPandas())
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
    settle(options)
    with needs_extra("cli", "the command line"):
        import pyarrow

        command = import_module(f".commands.{options.command}", __name__)
    pyarrow.set_cpu_count(check_n_jobs(options.threads))
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"canopies: warning: {message}")
        command.run(options)


@contextmanager
def _recording_signals() -> Iterator[list[int]]:
    """Stop by an exception, which removes unfinished files. A library may turn it into another."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    heeded = [
        n for n in signal.Signals if n.name in STOPS and signal.getsignal(n) != signal.SIG_IGN
    ]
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
