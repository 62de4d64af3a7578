"""Interrupts, threads, forks, changing arrays and exhausted memory."""

import _thread
import faulthandler
import gc
import os
import signal
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from support import DENSE_SEARCHES, blobs, forced, in_subprocess

import canopies

X = blobs(30_000, 4)
DEADLINE_SECONDS = 5
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, /proc or rlimits")


@pytest.fixture(scope="module")
def expected():
    return canopies.cluster(X, 2, 1)


def noise(n, width):
    return np.random.default_rng(0).random((n, width), np.float32)


def long_strings():
    return ["".join(map(chr, row)) for row in (97 + 26 * noise(3000, 2000)).astype(int).tolist()]


# Each would take minutes. Another thread can interrupt only if the interpreter is released.
ENDLESS = {
    "dense": (lambda: noise(400_000, 64), lambda x: canopies.cluster(x, 9, 0, metric="l1")),
    "nearest": (lambda: noise(400_000, 64), lambda x: canopies.nearest(x, x, metric="l1")),
    "sparse": (
        lambda: sparse.csr_array(noise(200_000, 30)),
        lambda x: canopies.cluster(x, 0.1, 0, metric="chebyshev"),
    ),
    "strings": (long_strings, lambda x: canopies.cluster(x, 1700, 0, metric="levenshtein")),
    "callable": (lambda: range(10**6), lambda x: canopies.cluster(x, 1, 0, metric=max)),
}


def interrupt(name):
    """Exits with 0 if the call ends soon after Ctrl-C, and the next call is sound."""
    make, run = ENDLESS[name]
    data, expected = make(), canopies.cluster(X, 2, 1)
    # A job in a script's background starts with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.4, _thread.interrupt_main).start()
    # This watchdog needs no interpreter, so it ends even a call that never releases it.
    faulthandler.dump_traceback_later(DEADLINE_SECONDS, exit=True)
    with pytest.raises(KeyboardInterrupt):
        run(data)
    faulthandler.cancel_dump_traceback_later()
    assert canopies.cluster(X, 2, 1) == expected


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_ends_a_long_call(name):
    in_subprocess(f"import test_robustness; test_robustness.interrupt({name!r})")


@pytest.fixture
def ctrl_c():
    """Ctrl-C raises KeyboardInterrupt, though the tests may have been started with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c")
def test_an_interrupted_stream_goes_on_where_it_was():
    x = noise(30_000, 100)
    with forced("pairwise", block=500):
        stream = canopies.stream(x, 3.3, 3.2)
    found = [next(stream) for _ in range(65)]
    threading.Timer(0.02, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        found.extend(stream)
    found += [next(stream) for _ in range(20)]
    assert found == canopies.cluster(x, 3.3, 3.2)[: len(found)]


def test_several_threads_run_at_once(expected):
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda jobs: canopies.cluster(X, 2, 1, n_jobs=1 + jobs % 3), range(12))
        assert list(results) == [expected] * 12


def test_threads_that_share_a_stream_get_each_canopy_once(expected):
    stream = canopies.stream(X, 2, 1)
    with ThreadPoolExecutor(4) as pool:
        shares = list(pool.map(list, [stream] * 4))
    found = [canopy for share in shares for canopy in share]
    assert sorted(found, key=lambda c: expected.core_labels[c.center]) == list(expected)


@on_linux
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_start_a_run_and_go_on_with_a_stream(expected):
    stream = canopies.stream(X, 2, 1)
    first = next(stream)
    if (child := os.fork()) == 0:
        try:
            same = canopies.cluster(X, 2, 1) == expected and [first, *stream] == list(expected)
            os._exit(0 if same else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert [first, *stream] == list(expected)


def test_an_abandoned_stream_lets_go_of_the_data():
    x = X.copy()
    alive, stream = weakref.ref(x), canopies.stream(x, 2, 1)
    next(stream)
    del x, stream
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("search", DENSE_SEARCHES)
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300, 0])
def test_editing_the_array_mid_stream_still_ends_in_a_partition(search, value):
    x = blobs(1500, 4)
    with forced(search):
        stream = canopies.stream(x, 2, 1)
    first = [] if value == 1e300 else [next(stream)]
    x[::2] = value
    cores = np.concatenate([canopy.core for canopy in [*first, *stream]])
    assert np.array_equal(np.sort(cores), np.arange(len(x)))


@pytest.mark.parametrize("take_view", [False, True])
def test_resizing_the_array_mid_stream_is_refused(take_view, expected):
    x = X.copy()
    stream = canopies.stream(x[:] if take_view else x, 2, 1)
    first = next(stream)
    with pytest.raises(ValueError, match="cannot resize"):
        x.resize((10, 4), refcheck=False)
    assert [first, *stream] == list(expected)


def test_reshaping_the_array_mid_stream_is_an_error():
    x = X.copy()
    stream = canopies.stream(x, 2, 1)
    next(stream)
    x.resize((len(x) * 2, 2), refcheck=False)
    with pytest.raises(RuntimeError, match="changed during the run"):
        list(stream)


@on_linux
@pytest.mark.parametrize("options", ["distances=True", "n_jobs=1", "n_jobs=4"])
def test_a_result_too_large_for_memory_is_a_memory_error(options):
    output = in_subprocess(f"""if True:
        import resource, numpy as np, canopies
        x = np.random.default_rng(0).random((300_000, 2))
        canopies.cluster(x, 0.1, 0.1, {options})
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + 150_000_000,) * 2)
        try:
            canopies.cluster(x, 0.3, 0, {options})
        except MemoryError as error:
            print(error)
        print(len(canopies.cluster(x, 2, 2, {options})))
    """)
    assert "canopies.stream" in output
    assert output.endswith("a smaller t1\n1\n")


def test_many_runs_leak_no_references():
    x, words, metric = X[:50].copy(), ["alpha", "alpine"], lambda a, b: 1.5
    counts = [sys.getrefcount(item) for item in (x, words[0], metric)]
    for _ in range(200):
        next(canopies.stream(x, 2, 1, distances=True)).members.sum()
        canopies.cluster(words, 3, 2, metric="levenshtein", tight_metric=metric)
        canopies.nearest(words, words, metric=metric)
    assert [sys.getrefcount(item) for item in (x, words[0], metric)] == counts
