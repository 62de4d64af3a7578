"""Checks of every argument but the data."""

from __future__ import annotations

import math
import os
import reprlib
from collections.abc import Callable, Sequence
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .threads import count_threads
from .types import Distances, Indices

# The orders that can be drawn before t2 is known, and without the data.
PLAIN_ORDERS = ("random", "input")
LEAST_WEIGHT, MOST_WEIGHT = 1e-60, 1e60
DENSITY_NEEDS_T2 = "order='density' counts the rows within t2, so it needs a given, finite t2"


class Metric(NamedTuple):
    """An entry of the core's table of metrics, or the caller's `function`.

    Code asks for the fact that it needs, and never compares `name`, so new metrics need no Python.
    """

    name: str
    #: Of "dense", "sparse", "bits", "sets" and "strings". A function takes anything.
    kinds: Sequence[str] = ()
    #: No distance is larger.
    largest: float = math.inf
    #: The p of the norm, if the distance is the p-norm of the difference of two rows.
    norm: float | None = None
    #: All that matters is which cells are not zero; which are equal; or the direction of a row.
    presence_only: bool = False
    equality_only: bool = False
    direction_only: bool = False
    takes_latitude_longitude: bool = False
    function: Callable[[Any, Any], float] | None = None

    @property
    def takes_means(self) -> bool:
        """Whether a mean is the best center, of the rows or of their directions."""
        return self.norm == 2 or self.direction_only


class Options(NamedTuple):
    """The checked arguments of a run, as the core reads them."""

    t1: float
    t2: float
    inclusive: bool
    remaining: bool
    distances: bool
    seed: int | None
    permutation: Indices | None
    by_density: bool = False
    max_size: int | None = None
    max_core: int | None = None
    #: The recall that is asked for, and the seed of its tuning, whatever the order.
    search_recall: float | None = None
    search_seed: int = 0
    #: Once the search is known to be approximate.
    measured_recall: float | None = None

    @property
    def seed_in_use(self) -> int | None:
        return self.seed if self.measured_recall is None else self.search_seed

    def at(self, t1: float, t2: float) -> Options:
        if self.by_density and t2 == math.inf:
            raise ValueError(DENSITY_NEEDS_T2)
        return self._replace(t1=t1, t2=t2)

    def capped(self, max_size: object, max_core: object) -> Options:
        if max_size is None:
            if max_core is not None:
                raise ValueError("max_core needs max_size, the most rows in a canopy")
            return self
        size = check_count(max_size, "max_size")
        core = (size + 1) // 2 if max_core is None else check_count(max_core, "max_core")
        if core > size:
            raise ValueError(
                f"max_core={max_core} exceeds max_size={max_size}, of which it is a part"
            )
        return self._replace(max_size=size, max_core=core)

    def recorded(self) -> dict[str, Any]:
        """The fields of `Canopies` that these give."""
        fixed_order = "input" if self.permutation is None else "given"
        if self.by_density:
            fixed_order = "density"
        return {
            "t1": self.t1,
            "t2": self.t2,
            "seed": self.seed_in_use,
            "order": fixed_order if self.seed is None else "random",
            "members": "remaining" if self.remaining else "all",
            "inclusive": self.inclusive,
            "max_size": self.max_size,
            "max_core": self.max_core,
            "search_recall": 1.0 if self.measured_recall is None else self.measured_recall,
        }


def check_metric(metric: object, argument: str = "metric") -> Metric:
    if isinstance(metric, str):
        return _look_up(metric, argument)
    if callable(metric):
        return Metric("callable", function=metric)
    raise TypeError(f"{argument} must be a name or a callable, got {reprlib.repr(metric)}")


@cache
def _look_up(name: str, argument: str) -> Metric:
    return Metric(**_core.describe_metric(argument, name))


def built_in_metrics() -> dict[str, Metric]:
    """Every entry of the table, by name."""
    return {name: check_metric(name) for name in _core.metric_names()}


def check_number(value: object, name: str, least: float = 0, most: float = math.inf) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {reprlib.repr(value)}")
    try:
        number = float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float: {reprlib.repr(value)}") from None
    if not least <= number <= most:
        allowed = f"{least:g} or more" if most == math.inf else f"between {least:g} and {most:g}"
        raise ValueError(f"{name} must be {allowed}, got {value}")
    return number


def check_integer(value: object, name: str, least: float = 0, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, got {reprlib.repr(value)}")
    if not least <= int(value) <= most:
        allowed = f"{least} or more" if most == math.inf else f"between {least} and {most}"
        raise ValueError(f"{name} must be {allowed}, got {value}")
    return int(value)


def check_count(value: object, name: str) -> int:
    """A limit on a number of rows. Any that is past twice the most rows means the same as that."""
    return min(check_integer(value, name, 1), 2 * _core.MAX_ROWS)


def check_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {reprlib.repr(value)}")
    return bool(value)


def check_choice(value: object, name: str, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices[:-1])) + f" or {choices[-1]!r}"
        raise ValueError(f"{name} must be {listed}, got {reprlib.repr(value)}")
    return value


def check_threshold(value: object, name: str, metric: Metric) -> float:
    threshold = check_number(value, name)
    if 0 < threshold < _core.SMALLEST:
        raise ValueError(f"{name} must be 0 or at least {_core.SMALLEST:g}, got {value}")
    if metric.largest < threshold < math.inf:
        hint = "; for a count of positions, use 'manhattan'" if metric.equality_only else ""
        raise ValueError(
            f"{name}={value} is past the range of {metric.name} distances, "
            f"0 to {metric.largest:.9g}{hint}"
        )
    return threshold


def check_thresholds(t1: object, t2: object, metric: Metric) -> tuple[float, float]:
    outer, inner = check_threshold(t1, "t1", metric), check_threshold(t2, "t2", metric)
    if outer < inner:
        raise ValueError(
            f"t1={t1} is less than t2={t2}; t1 is the outer radius, within which rows join a "
            "canopy, and t2 the inner one, within which they stop being candidates"
        )
    return outer, inner


def reach_of(radius: float, inclusive: bool) -> float:
    """The largest distance that is within `radius`."""
    return radius if inclusive else math.nextafter(radius, -math.inf)


def check_search_recall(value: object) -> float | None:
    if value is None:
        return None
    recall = check_number(value, "search_recall", -math.inf)
    if not 0.5 <= recall < 1:
        raise ValueError(
            f"search_recall must be at least 0.5 and under 1, got {value}; "
            "leave it out for an exact search"
        )
    return recall


def check_seed(seed: object) -> int:
    if seed is None:
        return int.from_bytes(os.urandom(8)) >> 1
    return check_integer(seed, "seed", 0, 2**64 - 1)


def check_indices(rows: object, name: str) -> Indices:
    array = np.asarray(rows)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be a 1-d array of row numbers, got {reprlib.repr(rows)}")
    return np.require(array, np.int64, ["C", "A", "E"])


def check_weights(weights: object, n_rows: int, name: str = "weights") -> Distances | None:
    """A number for each row, 0 or more, in an array of our own."""
    if weights is None:
        return None
    values = np.asarray(weights)
    if values.dtype.kind not in "biuf" or np.ma.is_masked(weights):
        raise TypeError(f"{name} must be numbers, got {reprlib.repr(weights)}")
    if values.shape != (n_rows,):
        raise ValueError(f"{name} has shape {values.shape}, but data has {n_rows:,} rows")
    if len(bad := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        raise ValueError(f"{name}[{bad[0]}] is {values[bad[0]]}; a weight is finite, 0 or more")
    return values.astype(np.float64)


def check_weight_range(weights: Distances, name: str) -> None:
    """For weights that multiply squared distances, which must neither overflow nor vanish."""
    least, most = LEAST_WEIGHT, MOST_WEIGHT
    if len(bad := np.flatnonzero((weights < least) | (weights > most))):
        raise ValueError(
            f"{name}[{bad[0]}] is {weights[bad[0]]:g}; it must be between {least:g} and {most:g}"
        )


def check_options(
    order: object,
    seed: object,
    members: object,
    inclusive: object,
    distances: object = False,
    search_recall: object = None,
    *,
    orders: Sequence[str] = (*PLAIN_ORDERS, "density"),
) -> Options:
    """Everything but the thresholds, which `Options.at` fills in."""
    checked_seed, permutation = check_seed(seed), None
    if isinstance(order, str):
        name = check_choice(order, "order", *orders)
    else:
        name, permutation = "given", check_indices(order, "order")
    return Options(
        t1=0.0,
        t2=0.0,
        inclusive=check_flag(inclusive, "inclusive"),
        remaining=check_choice(members, "members", "all", "remaining") == "remaining",
        distances=check_flag(distances, "distances"),
        seed=checked_seed if name == "random" else None,
        permutation=permutation,
        by_density=name == "density",
        search_recall=check_search_recall(search_recall),
        search_seed=checked_seed,
    )


def check_n_jobs(n_jobs: object) -> int:
    """The number of threads. As in scikit-learn, None is 1, -1 is all cores and -2 all but one."""
    jobs = 1 if n_jobs is None else check_integer(n_jobs, "n_jobs", -math.inf)
    if jobs == 0:
        raise ValueError("n_jobs must not be 0; use 1 for one thread, or -1 for every core")
    return count_threads(jobs)
