"""``canopies dedupe``."""

from __future__ import annotations

from argparse import Namespace

import numpy as np

import canopies

from ..duplicates import find_duplicates
from ..messages import counted, say
from ..read import load
from ..write import TABLE_ENDINGS, create, write_back
from . import caps, run_arguments


def run(options: Namespace) -> None:
    with create(options, "output", TABLE_ENDINGS) as output:
        dataset, blocks = load(options), None
        if options.t1 is not None:
            arguments = run_arguments(options, dataset) | caps(options)
            blocks = canopies.cluster(dataset.data, options.t1, options.t2, **arguments)
        labels = find_duplicates(dataset.data, options.cut, blocks)
        (name,) = write_back(output, dataset.table, {"cluster": labels})
    sizes = np.bincount(labels)
    say(dataset.summary)
    say(
        f"{counted(len(sizes), 'cluster')} in column {name!r}; "
        f"{sizes[sizes > 1].sum():,} rows have a duplicate at --cut {options.cut}"
    )
