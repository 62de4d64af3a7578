"""Imports of optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Make a failed import inside the block say what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{feature} needs {error.name}; install canopies with its '{extra}' extra "
            f'(in a clone: pip install ".[{extra}]")',
            name=error.name,
        ) from error
