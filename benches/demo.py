"""Stream the canopies of the world's places through the command line, and sum them up."""

from __future__ import annotations

import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import datasets

COMMAND = "canopies cluster places.csv --metric haversine_km --t1 50 --t2 25"
COLUMNS = ["geonameid", "name", "countrycode", "latitude", "longitude"]
SHOWN = 5


def describe(canopy: dict[str, Any], places: list[dict[str, Any]]) -> str:
    center = places[canopy["center"]]
    largest = max((places[row] for row in canopy["members"]), key=lambda place: place["population"])
    where = f"{center['name']}, {center['countrycode']}"
    return (
        f"{canopy['canopy']:8,}  {where:32.32} {len(canopy['members']):7,} {len(canopy['core']):5,}"
        f"  {largest['name']}"
    )


def main() -> None:
    places = datasets.places()
    heading = f"{'canopy':>8}  {'center':32} members  core  most populous member"
    print(f"{len(places):,} places from GeoNames (geonames.org, CC BY 4.0). A place joins the")
    print("canopy of each center within 50 km; within 25 km of one, it cannot become a center.")
    print(f"\n$ {COMMAND}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "places.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(places)
        command, start = [sys.executable, "-m", *COMMAND.split()], time.perf_counter()
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as process:
            assert process.stdout is not None
            assert process.stderr is not None
            lines = []
            for line in process.stdout:
                if not lines:
                    print(f"\nThe first canopies, after {time.perf_counter() - start:.2f} s:")
                    print(heading)
                if len(lines) < SHOWN:
                    print(describe(json.loads(line), places), flush=True)
                lines.append(line)
            summary = process.stderr.read()
        seconds = time.perf_counter() - start
    if process.returncode:
        raise SystemExit(summary)
    found = sorted(map(json.loads, lines), key=lambda canopy: -len(canopy["members"]))
    print(f"\nThe largest:\n{heading}")
    print("\n".join(describe(canopy, places) for canopy in found[:SHOWN]))
    print(f"\nDone in {seconds:.2f} s:\n{summary}", end="")


if __name__ == "__main__":
    main()
