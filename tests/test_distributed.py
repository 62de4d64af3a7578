"""A Dask run gives the local result, whatever the chunks, the scheduler and the mishaps."""

import os
import pickle
import signal
import time
import uuid

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from kinds import KINDS
from scipy import sparse

import canopies
from canopies import _core, distributed
from canopies._input import read
from canopies._util.arguments import check_metric, check_options
from canopies.distributed import _chunks, _merge, _partition, _result, _rounds, _scheduler

POINTS = np.random.default_rng(0).uniform(0, 30, (3000, 2))


def chunked(rows, sizes, wrap=lambda chunk: chunk, known=True):
    ends = np.cumsum(sizes)
    pieces = [wrap(rows[end - size : end]) for size, end in zip(sizes, ends, strict=True)]
    name = f"rows-{uuid.uuid4().hex}"
    graph = {(name, at, 0): piece for at, piece in enumerate(pieces)}
    chunks = tuple(sizes) if known else (np.nan,) * len(sizes), rows.shape[1:]
    return da.Array(graph, name, chunks, meta=wrap(rows[:0]))


def framed(table, sizes):
    ends = np.cumsum(sizes)
    spans = [(end - size, end) for size, end in zip(sizes, ends, strict=True)]
    return dd.from_map(lambda span: table.iloc[span[0] : span[1]], spans, meta=table.iloc[:0])


def table_of(result):
    lines = [
        (row, label, row in canopy.core)
        for label, canopy in enumerate(result)
        for row in canopy.members.tolist()
    ]
    frame = pd.DataFrame(lines, columns=["row", "canopy", "core"])
    return frame.astype({"row": "int64", "canopy": "int64", "core": "bool"})


def in_order(frame):
    return frame.sort_values(["canopy", "row"], ignore_index=True)


def use_blocks(patch, size):
    patch.setattr(_rounds, "LARGEST_BLOCK", size)


def deal_chunks(patch, n_workers):
    """Have the local scheduler treat the chunks as dealt out in turn to some workers."""
    patch.setattr(
        _scheduler._Local,
        "locate",
        lambda _, held: [str(at % n_workers) for at in range(len(held))],
    )


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    with (
        # By default a killed worker is given up after 15 seconds, too few on a busy machine.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "300s"}),
        LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["local", "cluster"])
def anywhere(request):
    return request.getfixturevalue("client") if request.param == "cluster" else None


THRESHOLDS = {
    "euclidean": [0, 1, 2, 3, 5],
    "manhattan": [0, 1, 2, 4],
    "chebyshev": [0, 1, 2],
    "cosine": [0, 0.1, 0.5, 1],
    "jaccard": [0, 1 / 3, 0.5, 1],
    "hamming": [0, 0.25, 0.5, 1],
    "haversine_km": [0, 120, 300],
    "levenshtein": [0, 1, 2, 3],
}


@st.composite
def jobs(draw):
    """Local rows, the same in chunks, and the arguments of a run. Ties are everywhere."""
    metric = draw(st.sampled_from(list(THRESHOLDS)))
    sizes = draw(st.lists(st.sampled_from([0, 1, 2, 7, 8, 9, 30]), min_size=1, max_size=7))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = rng.integers(-2, 3, (sum(sizes), 2 if metric == "haversine_km" else 4))
    forms = ["dense", "frame"] + ["sparse"] * ("sparse" in check_metric(metric).kinds)
    form = draw(st.sampled_from(forms))
    if metric == "levenshtein":
        rows = pd.Series(["".join("aé😀"[v] for v in row if v >= 0) for row in rows], dtype="str")
        data = framed(rows if form == "dense" else rows.to_frame("name"), sizes)
    else:
        rows = rows.astype(draw(st.sampled_from(["float64", "float32", "int64", "bool"])))
        if form == "frame":
            data = framed(pd.DataFrame(rows), sizes)
        else:
            formats = [sparse.csr_array, sparse.csr_matrix, sparse.csc_array, sparse.coo_array]
            wrap = draw(st.sampled_from(formats)) if form == "sparse" else np.asfortranarray
            data = chunked(rows, sizes, wrap, known=draw(st.booleans()))
    t2, t1 = sorted(draw(st.sampled_from(THRESHOLDS[metric])) for _ in range(2))
    arguments = {
        "order": draw(st.sampled_from(["random", "input"])),
        "seed": draw(st.integers(0, 2**64 - 1)),
        "members": draw(st.sampled_from(["all", "remaining"])),
        "inclusive": draw(st.booleans()),
    }
    return rows, data, {"t1": t1, "t2": t2, "metric": metric, **arguments}


def check_job(job, block, client, most_bytes=2**30):
    rows, data, arguments = job
    with pytest.MonkeyPatch.context() as patch:
        use_blocks(patch, block)
        patch.setattr(_merge, "LARGEST_PARTITION_BYTES", most_bytes)
        found = distributed.cluster(data, **arguments, client=client)
    expected = canopies.cluster(rows, **arguments)
    assert found.compute() == expected
    assert repr(found.compute()) == repr(expected)
    assert found.center_indices.tolist() == expected.center_indices.tolist()
    assert (len(found), found.n_rows) == (len(expected), expected.n_rows)


@given(jobs(), st.sampled_from([1, 5, 1000]), st.sampled_from([1, 300, 2**30]), st.integers(1, 3))
def test_any_chunking_gives_the_local_result(job, block, most_bytes, n_workers):
    with pytest.MonkeyPatch.context() as patch:
        deal_chunks(patch, n_workers)
        check_job(job, block, None, most_bytes)


# The scheduler's thread draws from `random`, which Hypothesis takes for a strategy's doing.
@pytest.mark.filterwarnings("ignore:Do not use the `random` module")
@settings(max_examples=15)
@given(job=jobs(), block=st.sampled_from([10, 1000]))
def test_any_chunking_gives_the_local_result_on_workers(client, job, block):
    check_job(job, block, client)


@pytest.mark.parametrize("order", ["random", "input"])
def test_blocks_grow_to_thousands(order, monkeypatch):
    deal_chunks(monkeypatch, 3)
    rows = np.arange(12_000.0)
    found = distributed.cluster(da.from_array(rows, 1500), 1.5, 0.5, order=order)
    assert found.compute() == canopies.cluster(rows, 1.5, 0.5, order=order)
    assert len(found) == 12_000
    assert 2 <= found.n_rounds <= 5


def test_hits_past_the_budget_of_one_search():
    rows = np.arange(70_000.0) % 100
    found = distributed.cluster(da.from_array(rows, -1), 200, 0.5)
    assert found.compute() == canopies.cluster(rows, 200, 0.5)


@pytest.mark.parametrize("wrap", [np.asarray, np.ma.masked_invalid, sparse.csr_array])
def test_chunks_of_columns_are_joined(wrap):
    rows = np.random.default_rng(1).integers(0, 3, (200, 7)).astype(float)
    data = da.from_array(rows, (60, 3)).map_blocks(wrap)
    assert distributed.cluster(data, 3, 2).compute() == canopies.cluster(rows, 3, 2)


def test_rows_are_numbered_by_position_after_a_filter(anywhere):
    table = pd.DataFrame(POINTS, columns=["x", "y"]).sort_values("x", ignore_index=True)
    frame = dd.from_pandas(table, 6)
    found = distributed.cluster(frame[frame.x > 12], 2, 1, client=anywhere)
    assert found.compute() == canopies.cluster(table[table.x > 12], 2, 1)


@pytest.mark.parametrize("sizes", [[0], [300], [0, 100, 0, 1, 199]])
def test_memberships_go_to_parquet(anywhere, sizes, tmp_path, monkeypatch):
    use_blocks(monkeypatch, 40)
    monkeypatch.setattr(_result, "LINES_PER_FRAME", 97)
    rows = POINTS[: sum(sizes)]
    found = distributed.cluster(chunked(rows, sizes), 4, 2, client=anywhere)
    with dask.config.set(scheduler=anywhere):
        found.memberships.to_parquet(tmp_path, write_index=False)
    expected = table_of(canopies.cluster(rows, 4, 2))
    pd.testing.assert_frame_equal(in_order(pd.read_parquet(tmp_path)), expected)


def test_the_current_client_is_used_and_keeps_only_the_memberships(client):
    with client.as_current():
        found = distributed.cluster(da.from_array(POINTS, 700), 2, 1)

    def held():
        return {dask.utils.key_split(key) for keys in client.has_what().values() for key in keys}

    deadline = time.monotonic() + 10
    while held() != {"keep_members"} and time.monotonic() < deadline:
        time.sleep(0.02)
    assert held() == {"keep_members"}
    assert found.compute() == canopies.cluster(POINTS, 2, 1)


def test_the_rows_stay_where_they_are(client):
    rows = np.random.default_rng(2).integers(0, 2, (40, 64)).repeat(1000, axis=0).astype(bool)
    data = client.persist(da.from_array(rows, (20_000, -1)))
    client.compute(data.sum()).result()

    def sent():
        return sum(
            client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values()
        )

    before = sent()
    assert len(distributed.cluster(data, 1, 1, client=client)) == 40
    assert 0 < sent() - before < rows.nbytes / 4


def kill_a_worker_in_round(client, patch, number):
    """Kill the process of a worker that holds a partition, while a round is under way."""
    calls, limits = iter(range(10**6)), _rounds._limits

    def limits_after_a_kill(*arguments):
        if next(calls) == number:
            holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
            os.kill(client.run(os.getpid)[holder], getattr(signal, "SIGKILL", signal.SIGTERM))
        return limits(*arguments)

    patch.setattr(_rounds, "_limits", limits_after_a_kill)


def test_a_killed_worker_changes_nothing(client, monkeypatch):
    use_blocks(monkeypatch, 40)
    kill_a_worker_in_round(client, monkeypatch, 4)
    processes = set(client.run(os.getpid).values())
    found = distributed.cluster(da.from_array(POINTS, 700), 2, 1, client=client)
    expected = canopies.cluster(POINTS, 2, 1)
    assert found.n_rounds > 5
    assert found.compute() == expected
    table = client.compute(found.memberships).result()
    pd.testing.assert_frame_equal(in_order(table), table_of(expected))
    client.wait_for_workers(2, timeout=300)
    assert len(processes - set(client.run(os.getpid).values())) == 1


def test_rows_that_come_out_differently_after_a_loss_are_refused(client, monkeypatch):
    use_blocks(monkeypatch, 100)
    kill_a_worker_in_round(client, monkeypatch, 2)
    data = da.from_array(POINTS, 700).map_blocks(lambda x: np.random.default_rng().permutation(x))
    with pytest.raises(RuntimeError, match="came out differently"):
        distributed.cluster(data, 2, 1, client=client)
    client.wait_for_workers(2, timeout=300)


@pytest.mark.parametrize("members", ["all", "remaining"])
def test_a_task_gives_the_same_when_it_runs_again_or_elsewhere(members):
    options = check_options("random", 5, members, False).at(4, 2)
    job = _partition.Job(check_metric("euclidean"), options, len(POINTS), None)
    layout = _partition.Layout([(1000, 1203)], [], 1)
    here, states = _partition.Partition(read(POINTS[1000:1203], job.metric), layout, job), [None]

    def step(partition, state):
        offer = _partition.offer_candidates(partition, state, 1)
        winners = _partition.Winners(offer.indices, offer.rows, 0, None)
        taken, found = _partition.apply_centers(partition, state, winners)
        return taken, [part.tolist() for part in found]

    for _ in range(6):
        states.append(step(here, states[-1]))
    assert len({taken for taken, _ in states[1:]}) == 6
    for partition in here, pickle.loads(pickle.dumps(here)):
        for at in 3, 3, 0, 5, 1:
            assert step(partition, states[at]) == states[at + 1]


def test_the_first_bad_row_is_reported_from_workers(client):
    rows = np.ones((40, 2))
    rows[[23, 37], 0] = np.nan
    with pytest.raises(ValueError, match="row 23 of data holds NaN"):
        distributed.cluster(chunked(rows, [10, 0, 10, 15, 5]), 1, 0.5, client=client)


def test_files_that_order_their_columns_differently_are_read_by_name(anywhere, tmp_path):
    table = pd.DataFrame(POINTS[:200] * [1, 3], columns=["x", "y"])
    table[:100].to_csv(tmp_path / "a.csv", index=False)
    table[100:][["y", "x"]].to_csv(tmp_path / "b.csv", index=False)
    frame = dd.read_csv(tmp_path / "*.csv")
    found = distributed.cluster(frame, 9, 5, client=anywhere)
    assert found.compute() == canopies.cluster(frame.compute(), 9, 5)


def test_partitions_with_other_columns_are_refused():
    names = {"a": ["x", "y"], "b": ["x", "z"]}
    frame = dd.from_map(
        lambda key: pd.DataFrame(POINTS, columns=names[key]), list(names), enforce_metadata=False
    )
    with pytest.raises(ValueError, match=r"\['x', 'y'\], but row 3000 .*\['x', 'z'\]"):
        distributed.cluster(frame, 2, 1)


def test_chunks_from_separate_calls_of_trigrams_are_refused():
    names = np.array([["anna"], ["lena"]])
    data = chunked(names, [1, 1], canopies.trigrams)
    with pytest.raises(ValueError, match="call of trigrams"):
        distributed.cluster(data, 0.5, 0.5, metric="cosine")


def test_memberships_compute_though_their_client_is_not_the_default(client):
    found = distributed.cluster(da.from_array(POINTS[:300], 100), 4, 2, client=client)
    expected = table_of(canopies.cluster(POINTS[:300], 4, 2))
    pd.testing.assert_frame_equal(in_order(found.memberships.compute()), expected)
    assert found.memberships.core.sum().compute() == 300
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=1, processes=False, **loopback) as other, Client(other):
        pd.testing.assert_frame_equal(in_order(found.memberships.compute()), expected)


def unreadable(rows):
    def fail():
        pytest.fail("a chunk was computed")

    return da.from_delayed(dask.delayed(fail)(), (rows, 2), float)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"t1": 0.5}, ValueError, "outer radius"),
        ({"t1": -1, "t2": None}, ValueError, "t1 must be 0 or more"),
        ({"metric": lambda a, b: 0}, TypeError, "built-in metric"),
        ({"metric": "tanimoto"}, ValueError, "jaccard"),
        ({"order": [1, 0]}, ValueError, "order must be 'random' or 'input'"),
        ({"members": "some"}, ValueError, "members must be"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
        ({"client": "127.0.0.1"}, TypeError, "client must be"),
        ({"data": POINTS}, TypeError, "canopies.cluster takes"),
        ({"data": da.ones((2, 2, 2))}, ValueError, r"shape \(2, 2, 2\)"),
        ({"data": unreadable(_core.MAX_ROWS + 1)}, ValueError, "the limit is 2,147,483,647"),
        ({"order": "density"}, ValueError, "a distributed run takes neither"),
        ({"max_size": 9}, ValueError, "a distributed run takes neither"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(change, error, message):
    with pytest.raises(error, match=message):
        distributed.cluster(**{"data": unreadable(2), "t1": 2, "t2": 1, **change})


def test_too_many_rows_of_unknown_number_are_refused():
    rows = np.broadcast_to(np.ones(2), (_core.MAX_ROWS + 1, 2))
    with pytest.raises(ValueError, match="the limit is"):
        distributed.cluster(chunked(rows, [2**30, 2**30], known=False), 2, 1)


def test_chunks_that_differ_in_kind_are_refused():
    data = chunked(POINTS, [1000, 2000], lambda x: sparse.csr_array(x) if len(x) > 1000 else x)
    with pytest.raises(ValueError, match="2 dense columns, but row 1000 has 2 sparse columns"):
        distributed.cluster(data, 2, 1)


def test_sets_are_refused_with_a_pointer():
    with pytest.raises(TypeError, match="sparse chunks"):
        distributed.cluster(da.from_array(np.array([{1}, {2}]), 1), 1, 0.5, metric="jaccard")


@pytest.mark.parametrize("run", [canopies.cluster, canopies.stream])
def test_a_local_run_refuses_a_dask_collection(run):
    frame = dd.from_pandas(pd.DataFrame({"x": [1.0]}), 1)
    for data in unreadable(2), frame, frame.x:
        with pytest.raises(TypeError, match=r"canopies\.distributed\.cluster"):
            run(data, 2, 1)


def test_a_sample_does_not_depend_on_the_chunks(anywhere):
    rows = np.arange(1000.0)[:, None]
    first, second, other = (
        distributed.sample(chunked(rows, sizes), 100, seed=seed, client=anywhere).ravel().tolist()
        for sizes, seed in [([1000], 0), ([1, 0, 600, 399], 0), ([1000], 1)]
    )
    assert first == second != other
    assert len(set(first)) == 100
    assert 400 < np.mean(first) < 600


@pytest.mark.parametrize("given", [{}, {"t1": 3}, {"t2": 1}])
@pytest.mark.parametrize("size", [0, 1, 3000])
def test_small_data_gets_the_local_thresholds(given, size):
    found = distributed.cluster(da.from_array(POINTS[:size], 700), **given)
    expected = canopies.suggest(POINTS[:size], **given)
    assert (found.t1, found.t2) == (expected.t1, expected.t2)
    assert found.compute() == canopies.cluster(POINTS[:size], found.t1, found.t2)


@pytest.mark.parametrize("given", [{}, {"t1": 0.5}, {"t2": 0.3, "members": "remaining", "seed": 5}])
@pytest.mark.parametrize("kind", ["euclidean", "sparse"])
def test_large_data_gets_the_local_thresholds(kind, given):
    data, metric = KINDS[kind](30_000)
    chunks = da.from_array(data, (7000, -1), asarray=False)
    found = distributed.cluster(chunks, metric=metric, **given)
    expected = canopies.suggest(data, metric=metric, **given)
    assert (found.t1, found.t2) == (expected.t1, expected.t2)


def test_a_fresh_seed_is_kept():
    found = distributed.cluster(da.from_array(POINTS, 700), 2, 1, seed=None)
    assert found.compute() == canopies.cluster(POINTS, 2, 1, seed=found.seed)


def merged(data, n_jobs=-1):
    metric, options = check_metric("euclidean"), check_options("input", 0, "all", False)
    chunks = _chunks.load(data, metric, _scheduler.choose_scheduler(None))
    return _merge.merge(
        chunks, _partition.Job(metric, options, chunks.n_rows, None), n_jobs
    ).handles


@pytest.mark.parametrize(
    ("n_jobs", "count", "threads"),
    [(-1, 1, 8), (-1, 2, 4), (-1, 10, 1), (-2, 1, 7), (3, 10, 3), (None, 1, 1)],
)
def test_chunks_merge_into_partitions_that_share_the_threads(n_jobs, count, threads, monkeypatch):
    monkeypatch.setattr(_merge, "LARGEST_PARTITION_BYTES", 1.01 * POINTS.nbytes / count)
    with dask.config.set(num_workers=8):
        partitions = merged(da.from_array(POINTS, 100), n_jobs)
    assert [(len(p.rows), p.layout.threads) for p in partitions] == [
        (3000 / count, threads)
    ] * count


def test_memory_mapped_chunks_are_not_copied(tmp_path):
    np.save(tmp_path / "rows.npy", POINTS)
    rows = np.load(tmp_path / "rows.npy", mmap_mode="r")
    partitions = merged(chunked(rows, [1000, 2000]))
    assert [np.shares_memory(partition.rows.data, rows) for partition in partitions] == [True, True]
