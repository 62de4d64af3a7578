"""The progress bar."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from types import TracebackType
from typing import Any, Self, TypeAlias

from .arguments import check_flag

QUIET_SECONDS = 1.0

#: Is told, now and then, how many rows are done.
Report: TypeAlias = Callable[[int], None]


def unreported(rows_done: int) -> None:
    """The `Report` of work that shows no bar."""


def check_progress(progress: object) -> bool | None:
    return None if progress is None else check_flag(progress, "progress")


class Progress:
    """Shows how many rows are done. With `show=None`, only on a terminal, after a second."""

    def __init__(self, rows: int, show: bool | None, name: str = "canopies") -> None:
        self._rows, self._show, self._name = rows, show, name
        self._started = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        if self._show:
            self._open(0)
        return self

    def report(self, rows_done: int) -> None:
        if self._bar is not None:
            self._bar.update(rows_done - self._bar.n)
        elif self._show is None and time.monotonic() - self._started >= QUIET_SECONDS:
            self._show = sys.stderr is not None and sys.stderr.isatty()
            if self._show:
                self._open(rows_done)

    def after(self, rows_done: int) -> Report:
        """`report`, for a later pass over the rows."""
        return lambda more: self.report(rows_done + more)

    def _open(self, rows_done: int) -> None:
        from tqdm import tqdm

        self._bar = tqdm(
            desc=self._name, total=self._rows, initial=rows_done, unit=" rows", unit_scale=True
        )

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        if self._bar is not None:
            if kind is None:
                self.report(self._rows)
            self._bar.close()
