"""Lines for standard error."""

from __future__ import annotations

import sys
from collections.abc import Sequence

MOST_LISTED = 30
MOST_QUOTED = 60


def say(line: str) -> None:
    """Print one line. Line breaks and terminal codes that came from a file are spelled out."""
    if sys.stderr is not None:
        print("".join(c if c.isprintable() else repr(c)[1:-1] for c in line), file=sys.stderr)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Sequence[str]) -> str:
    more = len(items) - MOST_LISTED
    return ", ".join(items[:MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def quoted(text: str) -> str:
    return repr(text[:MOST_QUOTED]) + ("..." if len(text) > MOST_QUOTED else "")
