"""``canopies match``."""

from __future__ import annotations

from argparse import Namespace

import canopies

from ..messages import counted, listed, say
from ..read.records import Records, load_records
from ..read.table import fold_name
from ..write import TABLE_ENDINGS, create, write_side_by_side


def run(options: Namespace) -> None:
    with create(options, "output", TABLE_ENDINGS) as output:
        left = load_records(options.file, options, options.text, options.id)
        named = options.other_columns or options.text
        right = load_records(options.other, options, named, options.other_id or options.id)
        _share_names(left, right, in_order=named is not None)
        found = canopies.match(left.texts(), right.texts(), n_jobs=options.threads)
        write_side_by_side(
            output, [left, right], found.columns, (found.left, found.right, found.scores)
        )
    say(left.summary(found.columns))
    say(right.summary(found.columns))
    say(counted(len(found.left), "match", "matches"))


def _share_names(left: Records, right: Records, in_order: bool) -> None:
    """Give the right table's columns the left one's names."""
    ours, theirs = list(left.columns), list(right.columns)
    if in_order or len(ours) == len(theirs) == 1:
        if len(ours) != len(theirs):
            raise ValueError(
                f"--other-columns needs a name for each of the columns compared, {listed(ours)}"
            )
        right.columns = dict(zip(ours, right.columns.values(), strict=True))
        return
    folded = {fold_name(name): at for name, at in right.columns.items()}
    right.columns = {name: folded[fold_name(name)] for name in ours if fold_name(name) in folded}
    if not right.columns:
        raise ValueError(
            f"the files have no column in common ({listed(ours)} | {listed(theirs)}); "
            "name those to compare with --text and --other-columns"
        )
