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
    "one-pair": (
        lambda: ["ab" * 1_500_000, "cde" * 1_000_000],
        lambda x: canopies.paired(x, metric="levenshtein")([0], [1]),
    ),
    "callable": (lambda: range(10**6), lambda x: canopies.cluster(x, 1, 0, metric=max)),
}


def interrupt(name):
    """Exits with 0 if the call ends soon after Ctrl-C, and the next call is sound."""
    make, run = ENDLESS[name]
    data, expected = make(), canopies.cluster(X, 2, 1)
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


@on_linux
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_stream_that_another_thread_held_at_a_fork_is_an_error():
    has_started, may_finish = threading.Event(), threading.Event()

    def metric(a, b):
        has_started.set()
        return float(may_finish.wait())

    stream = canopies.stream([0, 1], 2, 2, metric=metric)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(next, stream)
        has_started.wait()
        if (child := os.fork()) == 0:
            signal.alarm(20)
            try:
                next(stream)
            except RuntimeError as error:
                os._exit(0 if "forked" in str(error) else 1)
            finally:
                os._exit(2)
        may_finish.set()
        assert len(first.result()) == 2
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("call", ["cluster(range(9999), 0, 0", "nearest(range(9999), range(9999)"])
def test_exit_while_a_daemon_thread_is_in_a_callable(call):
    output = in_subprocess(f"""if True:
        import sys, threading, time, canopies
        has_started = threading.Event()
        def metric(a, b):
            has_started.set()
            time.sleep(0.001)
            return 1
        class SlowToExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)
        threading.Thread(target=lambda: canopies.{call}, metric=metric), daemon=True).start()
        has_started.wait()
        sys.slow = SlowToExit()
        print("leaving")
    """)
    assert output == "leaving\n"


@pytest.mark.parametrize(
    "hold",
    [
        lambda metric: canopies.paired([0, 1], metric=metric),
        lambda metric: canopies.stream([0, 1], 1, 1, metric=metric),
        lambda metric: canopies.stream([0, 1], 1, 1, tight_metric=metric),
        lambda metric: canopies.link([0], [1], 1, metric=metric),
    ],
)
def test_a_cycle_through_a_callable_metric_is_collected(hold):
    class Owner:
        def metric(self, a, b):
            return 0

    owner = Owner()
    owner.held = hold(owner.metric)
    del owner
    gc.collect()
    assert not any(isinstance(item, Owner) for item in gc.get_objects())


@on_linux
@pytest.mark.parametrize(("limit", "n_jobs"), [("1", -1), ("", 10**9)])
def test_the_number_of_threads(limit, n_jobs, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    output = in_subprocess(f"""if True:
        import glob, numpy as np, canopies
        canopies.cluster(np.arange(50_000), 9, 9, n_jobs={n_jobs})
        print(sum("canopies" in open(name).read() for name in glob.glob("/proc/self/task/*/comm")))
    """)
    assert int(output) == (1 if limit else 2 * canopies._core.usable_cores())


@on_linux
def test_a_first_run_takes_little_address_space():
    output = in_subprocess("""if True:
        import resource, numpy
        size = lambda: int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        before = size()
        import canopies
        canopies.cluster([0, 1], 1, 1)
        print(size() - before)
    """)
    assert int(output) < 200_000_000


def test_an_abandoned_stream_lets_go_of_the_data():
    x = X.copy()
    alive, stream = weakref.ref(x), canopies.stream(x, 2, 1)
    next(stream)
    del x, stream
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("search", DENSE_SEARCHES)
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300, 0])
@pytest.mark.parametrize("width", [4, 70])
def test_editing_the_array_mid_stream_still_ends_in_a_partition(search, value, width):
    x = blobs(1500, width, latent=4)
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
