"""Awkward data beside its control, at n and 10n rows: cliffs.py [NAME ...]

A control is the same job on data without the awkward trait. Exits 1 if a case takes over three
times its control, or grows over twice as fast.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from timing import best_time  # isort: skip

import numpy as np
from scipy import sparse

import canopies

MOST_TIMES_CONTROL = 3
MOST_GROWTH_OVER_CONTROL = 2


class Case(NamedTuple):
    rows: int
    job: Callable[[Any], object]
    awkward: Callable[[int], Any]
    control: Callable[[int], Any]


def cloud(n: int, width: int = 3) -> np.ndarray:
    """About one row for each unit of volume, whatever `n`."""
    return np.random.default_rng(0).random((n, width)) * n ** (1 / width)


def clumps(n: int, width: int = 24) -> np.ndarray:
    rng = np.random.default_rng(0)
    return 4 * rng.normal(size=(n // 100, width))[rng.integers(n // 100, size=n)] + rng.normal(
        size=(n, width)
    )


def in_groups(x: np.ndarray, gap: float) -> np.ndarray:
    x[:, 0] += gap * (np.arange(len(x)) % 4)
    return x


def with_code(x: np.ndarray, code: float) -> np.ndarray:
    """A fifth of the cells in each of two columns hold a code for "missing"."""
    x[:, :2][np.random.default_rng(1).random((len(x), 2)) < 0.2] = code
    return x


def with_dates(x: np.ndarray, day: float) -> np.ndarray:
    """One more column, of thirty dates that are `day` apart."""
    return np.column_stack([x, day * (19_000 + np.arange(len(x)) % 30)])


def one_hot(n: int, last_column: Any) -> Any:
    """Three categories, each with n / 20 values, and one more column."""
    values = n // 20
    columns = np.random.default_rng(0).integers(values, size=(n, 3)) + values * np.arange(3)
    flags = sparse.csr_array((np.ones(3 * n), columns.ravel(), 3 * np.arange(n + 1)))
    return sparse.hstack([flags, sparse.csr_array(np.full((n, 1), last_column, float))], "csr")


def terms(n: int, first: int = 0, distinct: int | None = None) -> Any:
    """Rows of five terms, out of the n from `first` on."""
    rng = np.random.default_rng(0)
    entries = 1 + rng.random(5 * n), first + rng.integers(n, size=5 * n), 5 * np.arange(n + 1)
    rows = sparse.csr_array(entries, shape=(n, 2 * n))
    return rows[np.arange(n) % (distinct or n)]


def half_zero(x: Any) -> Any:
    return sparse.diags_array(np.arange(x.shape[0]) % 2.0) @ x


def run(t1: float, metric: str = "euclidean") -> Callable[[Any], object]:
    return lambda x: canopies.cluster(x, t1, t1 * 2 / 3, metric=metric)


def nearest(metric: str = "euclidean") -> Callable[[Any], object]:
    return lambda both: canopies.nearest(*both, metric=metric)


def top(metric: str = "euclidean") -> Callable[[Any], object]:
    return lambda x: canopies.neighbors(x, k=5, metric=metric)


def grid(n: int) -> np.ndarray:
    return np.floor(cloud(n))


def years(n: int) -> np.ndarray:
    return 2000 + np.random.default_rng(2).integers(25, size=(n, 1))


def matched(n: int) -> tuple[Any, Any]:
    return terms(n), terms(n)


CASES = {
    "far-groups": Case(
        20_000, run(1.5), lambda n: in_groups(cloud(n), 1e9), lambda n: in_groups(cloud(n), 1e3)
    ),
    "far-groups-wide": Case(
        10_000, run(9), lambda n: in_groups(clumps(n), 1e9), lambda n: in_groups(clumps(n), 0)
    ),
    "far-groups-top": Case(
        20_000, top(), lambda n: in_groups(cloud(n), 1e9), lambda n: in_groups(cloud(n), 1e3)
    ),
    "missing-code": Case(
        20_000,
        run(1.5),
        lambda n: with_code(cloud(n), 999_999_999),
        lambda n: with_code(cloud(n), 999),
    ),
    "far-queries": Case(
        20_000,
        nearest(),
        lambda n: (cloud(n) + 1e7, cloud(n)),
        lambda n: (cloud(n)[::-1] + 0.5, cloud(n)),
    ),
    "far-queries-wide": Case(
        5_000,
        nearest(),
        lambda n: (clumps(n)[::-1] + 1e7, clumps(n)),
        lambda n: (clumps(n)[::-1] + 10, clumps(n)),
    ),
    "date-column": Case(
        20_000,
        run(1.5),
        lambda n: with_dates(cloud(n), 86_400e9),
        lambda n: with_dates(cloud(n), 10),
    ),
    "tiny-radius": Case(20_000, run(1e-9), cloud, lambda n: cloud(n) * 1e-8),
    "tiny-cosine": Case(
        10_000, run(1e-6, "cosine"), lambda n: clumps(n) + 1e4, lambda n: clumps(n) + 1e2
    ),
    "ties": Case(20_000, top(), grid, cloud),
    "equal-rows-top": Case(20_000, top(), lambda n: np.ones((n, 3)), cloud),
    "equal-rows-sweep": Case(
        20_000, lambda x: canopies.sweep(x, [(1.5, 1)]), lambda n: np.ones((n, 3)), cloud
    ),
    "zero-rows": Case(
        5_000, run(0.1, "cosine"), lambda n: clumps(n) * (np.arange(n) % 2)[:, None], clumps
    ),
    "zero-rows-top": Case(
        2_000, top("cosine"), lambda n: clumps(n) * (np.arange(n) % 2)[:, None], clumps
    ),
    "heavy-column": Case(10_000, run(1.5), lambda n: one_hot(n, 2020), lambda n: one_hot(n, 1)),
    "heavy-years": Case(10_000, run(1.5), lambda n: one_hot(n, years(n)), lambda n: one_hot(n, 1)),
    "heavy-months": Case(
        10_000, run(1.5), lambda n: one_hot(n, years(n) % 12), lambda n: one_hot(n, 1)
    ),
    "sparse-chebyshev": Case(
        6_000,
        lambda x: run(0.9, x[1])(x[0]),
        lambda n: (terms(n), "chebyshev"),
        lambda n: (terms(n), "euclidean"),
    ),
    "no-shared-term": Case(
        6_000, nearest("cosine"), lambda n: (terms(n, first=n), terms(n)), matched
    ),
    "no-shared-term-l2": Case(6_000, nearest(), lambda n: (terms(n, first=n), terms(n)), matched),
    "sparse-zero-rows": Case(
        6_000, nearest("cosine"), lambda n: (half_zero(terms(n)), half_zero(terms(n))), matched
    ),
    "repeated-centers": Case(
        6_000, nearest("cosine"), lambda n: (terms(n), terms(n, distinct=3)), matched
    ),
}


def measure(name: str) -> bool:
    case, line, ratios = CASES[name], f"{name:18}", []
    for n in case.rows, 10 * case.rows:
        awkward, control = (best_time(partial(case.job, make(n)), 0.1)[0] for make in case[2:])
        ratios.append(awkward / control)
        line += f"  {n:7,} rows {awkward:7.4f} s, {ratios[-1]:5.1f}x its control"
        if ratios[-1] > MOST_TIMES_CONTROL:
            break
    print(line, flush=True)
    # A case that starts out quicker than its control may catch up with it.
    grows_alike = ratios[-1] <= MOST_GROWTH_OVER_CONTROL * max(ratios[0], 1)
    return max(ratios) <= MOST_TIMES_CONTROL and grows_alike


if __name__ == "__main__":
    verdicts = [measure(name) for name in sys.argv[1:] or CASES]
    sys.exit(0 if all(verdicts) else 1)
