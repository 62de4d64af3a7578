"""Random rows."""

from .. import _core
from .types import Indices


def sample_rows(n_rows: int, size: int, seed: int = 0) -> Indices:
    """Up to `size` distinct row numbers: the start of the random order that `seed` gives a run.

    It takes time for `size` alone, and is the same on every platform and in every release.
    """
    return _core.draw_order(n_rows, seed, 0, min(size, n_rows))


def sample_last_rows(n_rows: int, size: int, seed: int = 0) -> Indices:
    """The same, from the end of that order."""
    return _core.draw_order(n_rows, seed, max(0, n_rows - size), n_rows)
