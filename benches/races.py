"""The options and the table of the scripts that time named jobs beside a peer."""

from __future__ import annotations

import argparse
from pathlib import Path

HEADING = "| job | rows | seconds | best peer | its seconds | ratio |\n|---|--:|--:|---|--:|--:|"


def show(job: str, rows: int, ours: float, peer: str, theirs: float, agrees: bool) -> bool:
    print(
        f"| {job} | {rows:,} | {ours:.3g} | {peer} | {theirs:.3g} | {theirs / ours:.1f}x |"
        f"{'' if agrees else ' DISAGREES'}",
        flush=True,
    )
    return agrees


def parse(description: str | None, jobs: list[str], on_molecules: set[str]) -> argparse.Namespace:
    """With no names, every job that has its data."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help=", ".join(jobs))
    parser.add_argument("--molecules", type=Path, help="packed fingerprints, as .npy or .npz")
    parser.add_argument("--fraction", type=float, default=1.0, help="of the rows, for a quick look")
    parser.add_argument("--budget", type=float, default=3.0, help="seconds to repeat each run for")
    arguments = parser.parse_args()
    possible = [job for job in jobs if arguments.molecules or job not in on_molecules]
    if others := set(arguments.names) - set(possible):
        parser.error(f"unknown, or in need of --molecules: {', '.join(others)}")
    arguments.names = arguments.names or possible
    return arguments
