"""The one way from a caller's data to the core. Every entry point comes through here.

    data --read--> Rows --as_spaces--> _core.Space

`read` accepts or refuses the container, and the core then checks the values, such as for NaN. Most
callers need only `as_space`, or `as_spaces` for several arguments; both call `read` themselves.
Those that keep rows, or cut and join them, hold `Rows`, which any public function takes as data.

spaces   `as_spaces`: makes several arguments comparable, and hands them to the core
reader   `read`: tells the kind of data, and calls `dense`, `sparse` or `frames`
rows     the typed `Rows`, with `take` and `stack`
encode   `encode_table`: a frame of mixed columns, as an array
text     `shingles`, and `trigrams`, whose result is a `trigram_array`
"""

from .reader import read
from .rows import Rows, stack
from .spaces import as_space, as_spaces

__all__ = ["Rows", "as_space", "as_spaces", "read", "stack"]
