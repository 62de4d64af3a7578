"""What a user of `recordlinkage` would write in place of `dedupe` and `match`."""

from __future__ import annotations

import pandas as pd
import recordlinkage


def link_records(*tables: pd.DataFrame) -> pd.MultiIndex:
    """Block on three of FEBRL's fields, compare all, and classify the pairs without labels."""
    index, compare = recordlinkage.Index(), recordlinkage.Compare()
    for name in "given_name", "surname", "postcode":
        index.block(name)
    for name in tables[0].columns:
        compare.string(name, name, method="jarowinkler", threshold=0.85)
    tables = tuple(table.mask(table == "") for table in tables)
    return recordlinkage.ECMClassifier().fit_predict(compare.compute(index.index(*tables), *tables))
