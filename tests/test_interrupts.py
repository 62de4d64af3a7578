"""No iterator loses or repeats output, wherever an exception arrives."""

import itertools
import operator
import signal
import sys

import numpy as np
import pytest
from kinds import KINDS
from support import blobs, forced

import canopies
from canopies import _core

X = blobs(400, 3)


def stream_of(kind, **options):
    data, metric = KINDS[kind](150)
    t1, t2 = canopies.suggest(data, metric=metric, n_canopies=40)
    return lambda: canopies.stream(data, t1, t2, metric=metric, **options)


ITERATORS = {
    **{kind: lambda kind=kind: stream_of(kind) for kind in ("wide", "sparse", "bits", "strings")},
    "distances": lambda: stream_of("euclidean", distances=True, members="remaining"),
    "two metrics": lambda: stream_of("manhattan", tight_metric="euclidean"),
    "caps": lambda: stream_of("euclidean", max_size=6),
    "density": lambda: stream_of("bits", order="density"),
    "link": lambda: lambda: canopies.link(X[:60], X, 2, distances=True, batch_size=99),
    "link cores": lambda: lambda: canopies.link(X[:90], X, 3, 2, k=3, batch_size=50),
    "pairs": lambda: canopies.cluster(X, 2, 1).pairs,
}


def plain(item):
    arrays = item if isinstance(item, tuple) else (item.members, item.core, item.distances)
    return [np.asarray(array).tolist() for array in arrays]


@pytest.mark.filterwarnings("ignore:.*canopies")
@pytest.mark.parametrize("search", ["", "index"])
@pytest.mark.parametrize("name", ITERATORS)
def test_an_interrupt_at_each_checkpoint_in_turn(name, search):
    start = ITERATORS[name]()
    with forced(search):
        expected = list(map(plain, start()))
        for checkpoint in itertools.count(1):
            iterator, found = start(), []
            _core.interrupt_at(checkpoint)
            try:
                found.extend(iterator)
            except KeyboardInterrupt:
                found.extend(iterator)
            finally:
                was_never_reached = _core.interrupt_at(0)
            assert list(map(plain, found)) == expected, checkpoint
            if was_never_reached:
                break
    assert checkpoint > 2


@pytest.mark.skipif(sys.platform == "win32", reason="uses an interval timer")
@pytest.mark.parametrize("name", ["link", "pairs"])
def test_a_signal_handler_that_raises_while_a_large_batch_is_made(name):
    x, size = np.zeros(9000), 30_000_000
    if name == "link":
        batches, total = canopies.link(x, x, 1, 1, batch_size=size), 9000**2
    else:
        batches, total = canopies.cluster(x, 1, 1).pairs(size), 9000 * 8999 // 2
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.002)
    # No Python code runs in here, so the handler can only be called by the core or afterwards.
    counts = []
    counting = map(len, map(operator.itemgetter(0), batches))
    with pytest.raises(KeyboardInterrupt):
        counts.extend(counting)
    signal.signal(signal.SIGALRM, previous)
    assert sum(counts) + sum(counting) == total
