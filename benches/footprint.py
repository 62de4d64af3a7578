"""Memory measurements, for Linux."""

from __future__ import annotations

import multiprocessing
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def memory(field: str) -> int:
    """Bytes, from this process's status: `VmRSS` is resident, `VmHWM` its peak, and so on."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[field].split()[0]) * 1024


def reset_peak() -> int:
    """Start `VmHWM` again from the memory that is resident now, and return that."""
    Path("/proc/self/clear_refs").write_text("5")
    return memory("VmRSS")


class AnonymousPeak:
    """Watches anonymous memory from now on, so that the pages of a mapped file do not count."""

    def __init__(self) -> None:
        self.before = self.most = memory("RssAnon")
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            self.most = max(self.most, memory("RssAnon"))
            time.sleep(0.01)


def in_fresh_process(job: Callable[..., T], *arguments: Any) -> T:
    """So that memory which an earlier job has freed does not hide what this one takes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(job, *arguments).result()
