"""From a command's FILE to the rows that the library takes. Commands call `load`.

dataset     ties the steps below together; `records` does so for `dedupe` and `match`
table       what every file is read into
formats     a file as a `Table`; `delimited`, `json_lines` and `arff` do a format each
shards      a folder or a pattern as one table
layout      where the table lies in a delimited file, whose `dialect` says how cells are marked
features    which columns are used; `roles` finds ids and coordinates
numbers     cells as numbers
reserved    the columns of --id, --order-by, --weights and --known
scaling     whether columns are scaled, and the categories and `dates` that then count too
"""

from .dataset import Dataset, load, load_both
from .table import Cells, Table

__all__ = ["Cells", "Dataset", "Table", "load", "load_both"]
