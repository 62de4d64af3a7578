"""``canopies dedupe``."""

from __future__ import annotations

from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import canopies

from ..._util.types import Array
from ..messages import counted, say
from ..read.records import Records, load_records
from ..read.reserved import read_known
from ..write import TABLE_ENDINGS, create, write_back, write_side_by_side


def run(options: Namespace) -> None:
    with ExitStack() as stack:
        output = stack.enter_context(create(options, "output", TABLE_ENDINGS))
        if options.review is not None:
            if Path(options.review).resolve() == Path(options.output or "-").resolve():
                raise ValueError("--review needs another file than the table's")
            review = stack.enter_context(create(options, "review", TABLE_ENDINGS))
        records = load_records(options.file, options, options.text, options.id, [options.known])
        found = _find(records, options)
        is_representative = found.representatives == np.arange(len(found.labels))
        rows = np.flatnonzero(is_representative) if options.keep_one else None
        added = _details(records, found) if options.details else {}
        *_, name = write_back(output, records.table, added | {"cluster": found.labels}, rows)
        if options.review is not None:
            write_side_by_side(review, [records, records], found.columns, found.doubtful)
    sizes = np.bincount(found.representatives)
    doubtful = len(found.doubtful.i)
    say(records.summary(found.columns))
    say(
        f"{counted(is_representative.sum(), 'cluster')} in column {name!r}; "
        f"{sizes[sizes > 1].sum():,} rows have a duplicate; {counted(doubtful, 'doubtful pair')}"
        + (" (--review FILE lists them)" if doubtful and options.review is None else "")
    )


def _find(records: Records, options: Namespace) -> canopies.Duplicates:
    table = records.table
    pinned = [] if options.must_agree is None else table.find_all(options.must_agree)
    must_agree = list(map(records.name_of, pinned))
    known = None if options.known is None else read_known(table, options.known)
    return canopies.dedupe(
        records.texts(), must_agree=must_agree, known=known, n_jobs=options.threads
    )


def _details(records: Records, found: canopies.Duplicates) -> dict[str, Array]:
    representatives = found.representatives
    if records.ids is not None:
        representatives = records.ids.values.to_numpy(zero_copy_only=False)[representatives]
    return {"score": found.scores.round(3), "representative": representatives}
