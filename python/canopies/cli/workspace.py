"""The scratch folder and the DuckDB connection of one command."""

from __future__ import annotations

import glob
import itertools
from functools import cached_property
from pathlib import Path

import duckdb


class Workspace:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._numbers = itertools.count()

    def new_name(self) -> str:
        """A name for a table that no other has."""
        return f"scratch{next(self._numbers)}"

    def new_path(self) -> Path:
        return self._folder / self.new_name()

    @cached_property
    def db(self) -> duckdb.DuckDBPyConnection:
        db = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(self.new_path()),
            }
        )
        return db.execute("SET enable_progress_bar = false")

    def close(self) -> None:
        if "db" in vars(self):
            self.db.close()


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_arguments(path: Path) -> str:
    """Make DuckDB read just this file, not a pattern, and take no columns from folder names."""
    return f"{literal(glob.escape(str(path.absolute())))}, hive_partitioning = false"
