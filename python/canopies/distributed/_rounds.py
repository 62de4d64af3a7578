"""The driver's loop: partitions offer, the driver settles, and partitions apply."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import _core
from .._input import as_space
from .._types import Indices
from ._chunks import Chunks
from ._partition import (
    Found,
    Job,
    Offer,
    State,
    Winners,
    apply_centers,
    keep_members,
    make_partition,
    offer_candidates,
)
from ._rows import Rows, stack
from ._scheduler import Handle

# A round costs tens of milliseconds however little it does, so blocks grow fast. No choice here
# changes the result.
FIRST_BLOCK = 1024
GROWTH = 4
LARGEST_BLOCK = 2**18
LARGEST_BLOCK_BYTES = 2**25
# The workers wait while the driver settles, so a block is a small part of one thread's rows.
BLOCKS_PER_THREAD = 8


class Round(NamedTuple):
    centers: Indices
    found: list[Handle[Found]]  # For each partition.
    candidates_left: int


def rounds(chunks: Chunks, job: Job, driver_threads: int) -> Iterator[Round]:
    scheduler, count = chunks.scheduler, len(chunks.rows)
    if not count:
        return
    homes = scheduler.locate(chunks.rows)
    facts = chunks.starts[:-1], chunks.summaries, [job] * count
    partitions = scheduler.map(make_partition, chunks.rows, *facts, homes=homes)
    size, largest = FIRST_BLOCK, _largest_block(chunks)
    left, n_centers = np.diff(chunks.starts), 0
    # The partitions now hold the rows. Were they held twice, Dask would count them twice.
    chunks.rows.clear()
    states: list[Handle[State]] | list[None] = [None] * count

    def collect_offers() -> list[Offer]:
        nonlocal homes
        limits = _limits(left, min(size, largest), job.options.seed is not None)
        offered = scheduler.map(offer_candidates, partitions, states, limits, homes=homes)
        offers = scheduler.gather(offered)
        homes = scheduler.locate(offered)
        return offers

    offers = collect_offers()
    while left.any():
        indices, block = _earliest(offers)
        won = _core.settle(as_space(block, job.metric, driver_threads), job.options)
        n_centers += len(won)
        left -= np.bincount(np.searchsorted(chunks.starts, indices, "right") - 1, minlength=count)
        at_this_rate = int(left.sum()) * len(won) // len(indices)
        winners = Winners(indices[won], block[won], min(at_this_rate, GROWTH**2 * n_centers))
        sent = [scheduler.broadcast(winners)] * count
        states = scheduler.map(apply_centers, partitions, states, sent, homes=homes)
        found = scheduler.map(keep_members, states)
        size = min(GROWTH * size, largest)
        offers = collect_offers()
        left = np.array([offer.candidates_left for offer in offers])
        yield Round(winners.indices, found, int(left.sum()))


def _largest_block(chunks: Chunks) -> int:
    nbytes = sum(summary.nbytes for summary in chunks.summaries)
    fits = LARGEST_BLOCK_BYTES * chunks.n_rows // max(nbytes, 1)
    small_part = chunks.n_rows // (BLOCKS_PER_THREAD * sum(chunks.scheduler.threads()))
    return max(1, min(max(small_part, GROWTH * FIRST_BLOCK), fits, LARGEST_BLOCK))


def _limits(left: Indices, size: int, random: bool) -> list[int]:
    """How many of its at most `left` candidates each partition offers, for a block of `size`."""
    if random:
        # The partition that runs out first ends the block, so small shares get a margin.
        share = size * left / max(left.sum(), 1)
        limits = share + 3 * np.sqrt(share) + 1
    else:
        # The round under way may take all that is left of the first partition.
        later = np.where(np.arange(len(left)) > np.argmax(left > 0), left, 0)
        limits = np.maximum(size - (np.cumsum(later) - later), 1)
    return [int(limit) for limit in limits]


def _earliest(offers: list[Offer]) -> tuple[Indices, Rows]:
    """The offered rows, in the order drawn, up to where a row that was not offered may come."""
    ranks = np.concatenate([offer.ranks for offer in offers])
    ends = [offer.ranks[-1] for offer in offers if offer.candidates_left > len(offer.ranks)]
    drawn = np.argsort(ranks)[: np.count_nonzero(ranks <= min(ends, default=ranks.max()))]
    indices = np.concatenate([offer.indices for offer in offers])
    return indices[drawn], stack([offer.rows for offer in offers])[drawn]
