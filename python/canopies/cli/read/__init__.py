"""From a command's FILE to the rows that the library takes. Commands call `load`.

dataset     ties the steps below together; `records` does so for `dedupe` and `match`
source      FILE as the bytes of one or more files, each of a known format
formats     those bytes as a `Table` or an array; `delimited` and `json_lines` do a format each
layout      where the table lies in a delimited file, whose `dialect` says how cells are marked
table       named columns, from one file or from shards
features    which columns are used, and whether they are scaled
numbers     cells as numbers; `dates` reads them as times, and `roles` finds ids and coordinates
"""

from .dataset import Dataset, load, load_both
from .table import Cells, Table

__all__ = ["Cells", "Dataset", "Table", "load", "load_both"]
