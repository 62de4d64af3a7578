"""Running the command inside the test's process, in a folder of its own."""

import csv
import io
import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest

from canopies.cli import main

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends signals or makes symbolic links")


class Outcome(NamedTuple):
    out: str
    summary: str

    @property
    def canopies(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def members(self):
        return [canopy["members"] for canopy in self.canopies]

    @property
    def rows(self):
        return csv_rows(self.out)


class Command:
    def __init__(self, capture):
        self._capture = capture

    def __call__(self, line, *more):
        status, out, err = self._run(line, *more)
        assert status == 0, err
        return Outcome(out, err)

    def refuses(self, line, *more):
        """The error, which must be one line, with no output and no new file."""
        before = sorted(Path().iterdir())
        status, out, err = self._run(line, *more)
        assert (status != 0, out, err.count("\n")) == (True, "", 1), err
        assert err.startswith("canopies: error: ")
        assert sorted(Path().iterdir()) == before
        return err

    def _run(self, line, *more):
        try:
            status = main([*line.split(), *more])
        except SystemExit as stop:
            status = stop.code
        return status, *self._capture.readouterr()


@pytest.fixture(name="command")
def command_fixture(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    return Command(capfd)


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def csv_rows(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
