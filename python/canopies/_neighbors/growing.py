"""An index of rows that come in batches, which lasts from one call to the next."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from .. import _core
from .._input import Rows, as_spaces
from .._input.rows import SetRows, check_comparable
from .._input.spaces import Label, csr_space
from .._input.sparse import new_columns, number_elements
from .._util.arguments import Metric
from .._util.types import Distances, Indices

FIRST_ROW = np.zeros(1, np.int64)
# Sets get all the columns that there can be, since later batches bring new elements.
SET_COLUMNS = 2**32


class GrowingIndex:
    """Finds the nearest of its rows under a built-in metric. One thread at a time may use it."""

    def __init__(self, rows: Rows, queries: Rows, metric: Metric, threads: int) -> None:
        """The rows are held in the form that they have in common with `queries`, such as sparse."""
        self.metric, self.threads = metric, threads
        self._example = rows.take(FIRST_ROW)
        self._columns = new_columns()
        self._index = _core.GrowingIndex(self._beside(queries.take(FIRST_ROW), rows, self._columns))

    def as_queries(self, rows: Rows) -> _core.Space | None:
        """`rows` for `nearest`, or None if they call for an index in another form."""
        space = self._beside(self._example, rows, _PassingColumns(self._columns))
        return space if self._index.takes(space) else None

    def nearest(self, queries: _core.Space, reach: float) -> tuple[Indices, Distances]:
        """Each query's nearest row, or -1 if none is within `reach`. Ties go to the first."""
        return self._index.nearest(queries, reach)

    def add(self, rows: Rows) -> None:
        """Add some of the rows that `as_queries` has taken."""
        self._index.add(self._beside(self._example, rows, self._columns))

    def _beside(self, example: Rows, rows: Rows, columns: dict[Hashable, int]) -> _core.Space:
        """`rows` in the form that they have in common with `example`."""
        if not isinstance(rows, SetRows):
            return as_spaces({"example": example, "rows": rows}, self.metric, self.threads)[1]
        check_comparable([example, rows])
        (numbered,) = number_elements([rows.items()], columns)
        label = Label(rows.origin.name, self.metric.name, self.threads, 0)
        return csr_space(numbered._replace(width=SET_COLUMNS), label)


class _PassingColumns(dict[Hashable, int]):
    """The columns of the elements of some queries. Those that no row has are not remembered."""

    def __init__(self, lasting: dict[Hashable, int]) -> None:
        self._lasting = lasting

    def __missing__(self, element: Hashable) -> int:
        self[element] = column = self._lasting.get(element, len(self._lasting) + len(self))
        return column
