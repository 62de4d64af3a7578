"""What commands write. A command opens its output with `create`, and then calls one writer.

output      a file that appears whole or not at all, or standard output
tables      new lines (`write_lines`), or the input table with new columns (`write_back`)
pairs       pairs of records, side by side
formats     Arrow tables as CSV, TSV, Parquet and JSON Lines
"""

from .formats import TABLE_ENDINGS
from .output import Output, create
from .pairs import write_side_by_side
from .tables import write_back, write_lines

__all__ = ["TABLE_ENDINGS", "Output", "create", "write_back", "write_lines", "write_side_by_side"]
