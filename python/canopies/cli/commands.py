"""What each command does."""

from __future__ import annotations

import itertools
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

import canopies
from canopies import Canopy

from .._util.progress import Progress
from .._util.types import Array, Indices
from .dataset import Dataset, load
from .defaults import settle
from .destination import check_streams, draft_of, open_bytes
from .duplicates import find_duplicates
from .json_lines import write_json_lines
from .messages import counted, say
from .tables_out import ENDINGS, write_back, write_batches
from .workspace import Workspace

BATCH_LINES = 2_000_000
NO_ROWS: Indices = np.empty(0, np.int64)


def run(options: Namespace) -> None:
    settle(options)
    inputs = [file for file in (options.file, options.other) if file is not None]
    endings = (*ENDINGS, ".canopies") if options.command == "cluster" else ENDINGS
    check_streams(inputs)
    with ExitStack() as stack:
        # From here on, these two are the drafts.
        output = None if options.output == "-" else options.output
        options.output = stack.enter_context(draft_of("-o", output, endings, inputs))
        pictures = (".png", ".svg", ".pdf")
        options.plot = stack.enter_context(draft_of("--plot", options.plot, pictures, inputs))
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="canopies-"))
        workspace = stack.enter_context(closing(Workspace(Path(folder))))
        command = {"cluster": _cluster, "suggest": _suggest, "pairs": _pairs, "dedupe": _dedupe}
        command[options.command](options, workspace)


def _read(options: Namespace, workspace: Workspace) -> tuple[Dataset, Any]:
    dataset = load(options.file, options, workspace)
    return dataset, dataset.data if options.text is None else canopies.trigrams(dataset.data)


def _run_arguments(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("t1", "t2", "metric", "order", "seed")}


def _sum_up(options: Namespace, t1: float, t2: float, found: str, *read: Dataset) -> None:
    """The summary comes last, so that an error is the only line."""
    for dataset in read:
        say(dataset.summary)
    order = f"seed {options.seed}" if options.order == "random" else "input order"
    say(f"{found} ({options.metric}, t1 {t1!r}, t2 {t2!r}, {order})")


def _describe(sizes: Sequence[int] | Indices, n_rows: int) -> str:
    if not n_rows:
        return "0 canopies"
    found = f"{counted(len(sizes), 'canopy', 'canopies')} of {np.min(sizes):,} to {np.max(sizes):,}"
    return f"{found} rows, {np.sum(sizes) / n_rows:.2f} memberships a row"


def _cluster(options: Namespace, workspace: Workspace) -> None:
    dataset, data = _read(options, workspace)
    output, n_rows = options.output, len(data) if isinstance(data, list) else data.shape[0]
    ending = ".jsonl" if output is None else output.suffix.lower()
    stored = ending == ".canopies" or options.plot is not None
    result: Any = (canopies.cluster if stored else canopies.stream)(data, **_run_arguments(options))
    if options.plot is not None:
        _plot(result, data, options.plot)
    if ending == ".canopies":
        result.save(output)
        sizes = result.sizes
    else:
        sizes = []
        # A bar would be torn up by canopies on the same terminal.
        with Progress(n_rows, False if output is None and sys.stdout.isatty() else None) as bar:
            found = _watched(result, sizes, bar)
            if ending == ".jsonl":
                with open_bytes(output) as file:
                    write_json_lines(file, found, n_rows, dataset.ids)
            else:
                ids = dataset.ids
                columns = {"canopy": None, "center": ids, "member": ids, "core": None}
                write_batches(output, workspace, columns, _memberships(found))
    _sum_up(options, result.t1, result.t2, _describe(sizes, n_rows), dataset)


def _plot(result: canopies.Canopies, data: Any, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 6), dpi=150, layout="constrained")
    canopies.plot(result, data, ax=figure.subplots())
    figure.savefig(path)


def _watched(found: Iterable[Canopy], sizes: list[int], bar: Progress) -> Iterator[Canopy]:
    rows_done = 0
    for canopy in found:
        yield canopy
        sizes.append(len(canopy))
        rows_done += len(canopy.core)
        bar.report(rows_done)


def _memberships(found: Iterator[Canopy]) -> Iterator[Sequence[Array]]:
    """Batches of the canopy, center, member and whether it is in the core. The last is empty."""
    first = 0
    while True:
        centers, members, cores, lines = [], [], [], 0
        for canopy in found:
            centers.append(canopy.center)
            members.append(canopy.members)
            cores.append(lines + members[-1].searchsorted(canopy.core))
            if (lines := lines + len(canopy)) >= BATCH_LINES:
                break
        in_core = np.zeros(lines, np.bool_)
        in_core[np.concatenate([NO_ROWS, *cores])] = True
        heads = np.array([range(first, first + len(centers)), centers], np.int64)
        numbers, center_rows = heads.repeat(list(map(len, members)), axis=1)
        yield numbers, center_rows, np.concatenate([NO_ROWS, *members]), in_core
        if not centers:
            return
        first += len(centers)


def _suggest(options: Namespace, workspace: Workspace) -> None:
    dataset, data = _read(options, workspace)
    aims = {name: getattr(options, name) for name in ("n_canopies", "memberships", "recall")}
    chosen = canopies.suggest(data, **_run_arguments(options), **aims)
    t1, t2, labels = chosen.t1, chosen.t2, None
    if dataset.table is not None and options.labels is not None:
        # A row without a label has no true partner.
        cells = dataset.table.texts([dataset.table.find(options.labels)])
        labels = [cell or f"\0{row}" for row, cell in enumerate(cells)]
    # Nothing looser than the choice: in high dimension, a little more takes in every row.
    middle, lower = (t1 + t2) / 2, max(t2 - (t1 - t2) / 2, t2 * 0.75) if t1 > t2 else t2 * 0.9
    grid = [(t1, t2), (middle, t2), (t2, t2), (t1, middle), (t1, lower), (t2, lower)]
    table = canopies.sweep(
        data,
        list(dict.fromkeys(grid)),
        metric=options.metric,
        labels=labels,
        order=options.order,
        seed=options.seed,
    )
    print(f"--t1 {t1!r} --t2 {t2!r}\n\n{table}", flush=True)
    say(dataset.summary)


def _pairs(options: Namespace, workspace: Workspace) -> None:
    if options.other is None:
        left, data = _read(options, workspace)
        result = canopies.cluster(data, **_run_arguments(options))
        read, batches, t1, t2, offset = [left], result.pairs(), result.t1, result.t2, 0
    else:
        read, data, offset = _read_both(options, workspace)
        batches = canopies.link(data[:offset], data[offset:], **_run_arguments(options))
        t1, t2 = options.t1, options.t2
    distance, counts = canopies.paired(data, metric=options.metric), []

    def lines() -> Iterator[Sequence[Array]]:
        for first, second in itertools.chain(batches, [(NO_ROWS, NO_ROWS)]):
            counts.append(len(first))
            yield first, second, distance(first, second + offset)

    columns = {"left": read[0].ids, "right": read[-1].ids, "distance": None}
    write_batches(options.output, workspace, columns, lines())
    _sum_up(options, t1, t2, counted(sum(counts), "pair"), *read)


def _read_both(options: Namespace, workspace: Workspace) -> tuple[list[Dataset], Any, int]:
    """The two files, their rows one after the other, and the number of rows in the first."""
    left, theirs = load(options.file, options, workspace), Namespace(**vars(options))
    theirs.id = options.other_id or options.id
    if options.other_columns is not None:
        setattr(theirs, "columns" if options.text is None else "text", options.other_columns)
    right = load(options.other, theirs, workspace, left.chosen)
    if isinstance(left.data, list):
        texts = left.data + right.data
        data = texts if options.text is None else canopies.trigrams(texts)
        return [left, right], data, len(left.data)
    from scipy import sparse

    both = [rows.reshape(-1, 1) if rows.ndim == 1 else rows for rows in (left.data, right.data)]
    if both[0].shape[1:] != both[1].shape[1:]:
        raise ValueError(f"the files differ in their columns ({left.summary} | {right.summary})")
    is_sparse = any(map(sparse.issparse, both))
    data = sparse.vstack(list(map(sparse.csr_array, both))) if is_sparse else np.concatenate(both)
    return [left, right], data, both[0].shape[0]


def _dedupe(options: Namespace, workspace: Workspace) -> None:
    dataset, data = _read(options, workspace)
    assert dataset.table is not None  # --text refuses arrays.
    blocks = None if options.t1 is None else canopies.cluster(data, **_run_arguments(options))
    labels = find_duplicates(data, options.cut, blocks)
    taken = {name.strip().casefold() for name in dataset.table.names}
    names = itertools.chain(["cluster"], (f"cluster_{number}" for number in itertools.count(2)))
    name = next(name for name in names if name not in taken)
    write_back(options.output, dataset.table, name, labels)
    sizes = np.bincount(labels)
    say(dataset.summary)
    say(
        f"{counted(len(sizes), 'cluster')} in column {name!r}; "
        f"{sizes[sizes > 1].sum():,} rows have a duplicate at --cut {options.cut}"
    )
