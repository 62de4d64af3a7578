"""Where tasks run: on a client's workers, or on Dask's local scheduler.

A task's result is known by a handle, which later tasks take in its place. Nothing is scattered and
there are no actors, so Dask can compute again whatever a lost worker held.
"""

from __future__ import annotations

import math
import reprlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Generic, Protocol, TypeVar, cast

import dask
from dask.base import compute, get_scheduler
from dask.delayed import Delayed, delayed
from distributed import Client, get_client, secede
from distributed.system import MEMORY_LIMIT

from .._util.arguments import check_n_jobs

T = TypeVar("T", covariant=True)


class Handle(Protocol, Generic[T]):
    """Stands for a `T`: a future on a cluster, and the value itself without one."""


Homes = Sequence[str | None]


class Scheduler(Protocol):
    def threads(self) -> Mapping[str | None, int]:
        """The threads of each worker."""

    def memory_per_thread(self) -> float:
        """A worker's memory limit, in bytes, over its threads."""

    def start(self, tasks: Sequence[Delayed]) -> list[Handle[Any]]:
        """Compute `tasks`, and leave the results where they are."""

    def map(
        self, function: Callable[..., T], *columns: Sequence[Any], homes: Homes | None = None
    ) -> list[Handle[T]]:
        """Call `function` on each row of `columns`, on the worker in `homes` if it is alive."""

    def broadcast(self, value: T) -> Handle[T]:  # type: ignore[misc]
        """Make `value` an argument that reaches each worker once."""

    def gather(self, handles: Sequence[Handle[T]]) -> list[T]:
        """Bring results to the driver."""

    def locate(self, handles: Sequence[Handle[Any]]) -> Homes:
        """A worker that holds each result."""

    def defer(self, function: Callable[[Any], Any], argument: Any) -> Delayed:
        """A lazy call, with handles in its `argument`, that any scheduler can compute."""


def choose_scheduler(client: object) -> Scheduler:
    if client is None:
        try:
            client = get_client()
        except ValueError:
            return _Local()
    if not isinstance(client, Client) or client.asynchronous:
        raise TypeError(f"client must be a synchronous Dask Client, got {reprlib.repr(client)}")
    return _Cluster(client)


class _Local:
    def threads(self) -> Mapping[str | None, int]:
        return {None: dask.config.get("num_workers", None) or check_n_jobs(-1)}

    def memory_per_thread(self) -> float:
        return MEMORY_LIMIT / self.threads()[None]

    def start(self, tasks: Sequence[Delayed]) -> list[Any]:
        return list(compute(*tasks))  # type: ignore[no-untyped-call]

    def map(
        self, function: Callable[..., T], *columns: Sequence[Any], homes: Homes | None = None
    ) -> list[Any]:
        # Inside a `partial`, Dask does not search the arguments for tasks.
        calls = (partial(function, *row) for row in zip(*columns, strict=True))
        return self.start([delayed(call, pure=False)() for call in calls])

    def broadcast(self, value: Any) -> Any:
        return value

    def gather(self, handles: Sequence[Any]) -> list[Any]:
        return list(handles)

    def locate(self, handles: Sequence[Any]) -> Homes:
        return [None] * len(handles)

    def defer(self, function: Callable[[Any], Any], argument: Any) -> Delayed:
        return cast(Delayed, delayed(function)(argument))


class _Cluster:
    def __init__(self, client: Client) -> None:
        self._client: Any = client

    def threads(self) -> Mapping[str | None, int]:
        return dict(self._client.nthreads())

    def memory_per_thread(self) -> float:
        workers = self._client.scheduler_info()["workers"].values()
        limited = (w["memory_limit"] / w["nthreads"] for w in workers if w["memory_limit"])
        return min(limited, default=math.inf)

    def start(self, tasks: Sequence[Delayed]) -> list[Any]:
        return list(self._client.compute(list(tasks)))

    def map(
        self, function: Callable[..., T], *columns: Sequence[Any], homes: Homes | None = None
    ) -> list[Any]:
        # Left to itself, Dask may bring a partition to the worker that holds the centers.
        tasks_at = defaultdict(list)
        for task, home in enumerate(homes or [None] * len(columns[0])):
            tasks_at[home].append(task)
        futures: dict[int, Any] = {}
        for home, tasks in tasks_at.items():
            arguments = ([column[task] for task in tasks] for column in columns)
            place = {"workers": home, "allow_other_workers": True} if home else {}
            submitted = self._client.map(function, *arguments, pure=False, **place)
            futures.update(zip(tasks, submitted, strict=True))
        return [futures[task] for task in range(len(futures))]

    def broadcast(self, value: Any) -> Any:
        # Dask's advice against large tasks is to scatter, which a lost worker would not survive.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            return self._client.submit(broadcast_value, value, pure=False)

    def gather(self, handles: Sequence[Any]) -> list[Any]:
        return list(self._client.gather(list(handles)))

    def locate(self, handles: Sequence[Any]) -> Homes:
        holders = self._client.who_has(list(handles))
        return [min(holders.get(future.key, ()), default=None) for future in handles]

    def defer(self, function: Callable[[Any], Any], argument: Any) -> Delayed:
        if get_scheduler() == self._client.get:  # type: ignore[no-untyped-call]
            return cast(Delayed, delayed(function)(argument))
        return cast(Delayed, delayed(_RemoteCall(self._client, function, argument), pure=False)())


class _RemoteCall:
    """Runs a task on a client's cluster, from any scheduler. No other could resolve its futures."""

    def __init__(self, client: Any, function: Callable[[Any], Any], argument: Any) -> None:
        self._client, self._address = client, client.scheduler.address
        self._function, self._argument = function, argument

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_client": None}

    def __call__(self) -> Any:
        if self._client is not None:
            return self._run_on(self._client)
        # If this is one of the cluster's own threads, the task may need it.
        with suppress(ValueError):
            secede()  # type: ignore[no-untyped-call]
        with Client(self._address, set_as_default=False) as client:  # type: ignore[no-untyped-call]
            return self._run_on(client)

    def _run_on(self, client: Any) -> Any:
        return client.submit(self._function, self._argument, pure=False).result()


def broadcast_value(value: Any) -> Any:
    """The task that holds a broadcast value. Dask shows its name."""
    return value
