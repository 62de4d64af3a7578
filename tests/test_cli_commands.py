"""What the commands write, and how they end."""

import gzip
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pandas as pd
import pytest
from command_line import command_fixture, csv_rows, posix_only, write  # noqa: F401
from scipy import sparse

import canopies
from canopies.cli import main
from canopies.cli.commands import cluster

POINTS = np.random.default_rng(0).normal(size=(1200, 2))
RUN = "points.csv --t1 0.5 --t2 0.25 --seed 3"
PROGRAM = [sys.executable, "-m", "canopies"]
PEOPLE = (
    "Name,Note,,note\n"
    'José García,"a, ""b""\nc",007,=1+1\n'
    "Ann Lee, 1.50 ,NA,\n"
    ",blank,,-2\n"
    "GARCIA  jose,+44,1e3,@x\n"
    " ,blank,,\n"
)
CLUSTERS = ["cluster", "0", "1", "2", "0", "3"]


@pytest.fixture
def expected(command):
    frame = pd.DataFrame(POINTS, columns=["x", "y"])
    frame.assign(code=[f"{row:04}" for row in frame.index]).to_csv("points.csv", index=False)
    return canopies.cluster(POINTS, 0.5, 0.25, seed=3)


def as_json(result):
    return [
        {"canopy": at, "center": c.center, "members": c.members.tolist(), "core": c.core.tolist()}
        for at, c in enumerate(result)
    ]


def test_json_lines_are_the_canopies_of_the_library(command, expected):
    outcome = command(f"cluster {RUN}")
    assert outcome.canopies == as_json(expected)
    assert "1,200 rows; used x, y; left out code (an id)" in outcome.summary
    assert f"{len(expected)} canopies" in outcome.summary
    assert command("cluster points.csv").canopies == as_json(canopies.cluster(POINTS))


@pytest.mark.parametrize("n_rows", [0, 1, 10, 11, 100, 100_001])
def test_every_row_number_is_spelled_right(command, n_rows):
    np.save("in.npy", np.zeros((n_rows, 1)))
    assert command("cluster in.npy --t1 1 --t2 1").members == [list(range(n_rows))][:n_rows]


@pytest.mark.parametrize("ending", ["csv", "tsv", "parquet"])
@pytest.mark.parametrize("ids", ["", "--id code"])
def test_a_line_a_membership(command, expected, monkeypatch, ending, ids):
    monkeypatch.setattr(cluster, "BATCH_LINES", 2000)
    assert command(f"cluster {RUN} {ids} -o out.{ending}").out == ""
    if ending == "parquet":
        found = pd.read_parquet("out.parquet")
    else:
        types = {"center": str, "member": str} if ids else None
        found = pd.read_csv(f"out.{ending}", sep="\t" if ending == "tsv" else ",", dtype=types)
    name = "{:04}".format if ids else int
    assert found.to_dict("records") == [
        {"canopy": at, "center": name(c.center), "member": name(row), "core": row in c.core}
        for at, c in enumerate(expected)
        for row in c.members
    ]


def test_a_saved_result_and_a_plot(command, expected):
    command(f"cluster {RUN} -o out.canopies --plot out.png")
    assert canopies.load("out.canopies") == expected
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_the_table_gets_the_nearest_canopy(command, expected):
    header, *rows = command(f"cluster {RUN} --table").rows
    nearest, _ = canopies.nearest(POINTS, POINTS[expected.center_indices])
    assert header == ["x", "y", "code", "canopy", "is_center"]
    assert [row[:3] for row in rows] == csv_rows(Path("points.csv").read_text())[1:]
    assert [int(row[3]) for row in rows] == nearest.tolist()
    centers = [at for at, row in enumerate(rows) if row[4] == "true"]
    assert centers == sorted(expected.center_indices)


@pytest.mark.parametrize(
    ("run", "labels"),
    [
        ("in.csv --text name", "01203"),
        ("in.csv --metric levenshtein --columns name --t1 3 --t2 3", "01232"),
        ("in.npy --t1 1 --t2 1", "010"),
        ("in.npz --t1 1 --t2 1", "010"),
    ],
)
def test_the_table_of_any_kind_of_data(command, run, labels):
    write("in.csv", PEOPLE)
    np.save("in.npy", [0, 5, 0])
    sparse.save_npz("in.npz", sparse.coo_matrix([[0], [5], [0]]))
    rows = command(f"cluster {run} --table --order input").rows[1:]
    assert [row[-2] for row in rows] == list(labels)


def test_a_number_of_canopies_and_threads(command, expected):
    wanted = canopies.cluster(POINTS, *canopies.suggest(POINTS, n_canopies=40))
    assert command("cluster points.csv --n-canopies 40 --threads 1").canopies == as_json(wanted)


@pytest.mark.parametrize(
    "ranks",
    [
        ["9", "NA", "10", "10"],
        ["2024-01-09", "", "2024-02-01", "2024-02-01"],
        [str(2**60 + n) for n in (1, 0, 2, 2)],
    ],
)
def test_order_by_draws_the_largest_first(command, ranks):
    write("in.csv", "x,rank\n" + "".join(f"{at}.5,{rank}\n" for at, rank in enumerate(ranks)))
    outcome = command("cluster in.csv --t1 0.5 --t2 0.5 --order-by rank")
    assert [canopy["center"] for canopy in outcome.canopies] == [2, 3, 0, 1]
    assert "used x\n" in outcome.summary


def test_inclusive_takes_in_the_boundary(command):
    write("in.csv", "x\n0.5\n1.5\n")
    assert len(command("cluster in.csv --t1 1 --t2 1").members) == 2
    assert command("cluster in.csv --t1 1 --t2 1 --inclusive").members == [[0, 1]]


def test_text_and_edit_distance(command):
    write("in.csv", PEOPLE)
    outcome = command("cluster in.csv --text name --order input")
    assert outcome.members == [[0, 3], [1], [2], [4]]
    assert "cosine, t1 0.7, t2 0.4" in outcome.summary
    write("in.csv", "word\ncat\ndog\ncut\n")
    run = "cluster in.csv --metric levenshtein --columns word --t1 2 --t2 2 --order input"
    assert command(run).members == [[0, 2], [1]]


def test_suggest_prints_options_and_a_sweep(command, expected):
    chosen = canopies.suggest(POINTS, n_canopies=40)
    first, _, table = command("suggest points.csv --n-canopies 40").out.partition("\n\n")
    assert first == f"--t1 {chosen.t1} --t2 {chosen.t2}"
    assert "canopies" in table
    assert len(table.splitlines()) > 5


def test_pairs_share_a_canopy(command, expected):
    header, *rows = command(f"pairs {RUN} --id code").rows
    pairs = {(i, j) for c in expected for i in c.members for j in c.members if i < j}
    assert header == ["left", "right", "distance"]
    assert sorted((i, j) for i, j, _ in rows) == sorted((f"{i:04}", f"{j:04}") for i, j in pairs)
    i, j, distance = np.array(rows, float).T
    assert np.allclose(distance, np.hypot(*(POINTS[i.astype(int)] - POINTS[j.astype(int)]).T))


def test_two_tables_are_linked_by_column_name(command):
    write("a.csv", "id,x,y,name\na,0.5,7,Ann Lee\nb,3,4.5,Bo Diddley\n")
    write("b.csv", "key,Y,extra,X,who\np,4.5,9.5,3,\nq,90,9.5,90,LEE ann\n")
    assert command("pairs a.csv b.csv --t1 1").rows[1:] == [["1", "0", "0.0"]]
    run = "pairs a.csv b.csv --text name --other-columns who --id id --other-id key"
    assert command(run).rows[1:] == [["a", "q", "0.0"]]
    assert "--t1" in command.refuses("pairs a.csv b.csv")


def test_arrays_of_other_widths_are_not_linked(command):
    np.save("a.npy", [[0, 1]])
    np.save("b.npy", [[0, 1, 2]])
    assert "b.npy has 3" in command.refuses("pairs a.npy b.npy --t1 1")


def test_two_arrays_are_linked(command):
    np.save("a.npy", [[0, 1], [5, 5]])
    sparse.save_npz("b.npz", sparse.csr_array([[5.0, 5.5]]))
    assert command("pairs a.npy b.npz --t1 1").rows[1:] == [["1", "0", "0.5"]]
    assert command("pairs a.npy b.npz --t1 0.1").rows == [["left", "right", "distance"]]


@pytest.mark.parametrize(
    ("delimiter", "encoding", "option"),
    [(",", "utf-8", ""), (";", "utf-8-sig", ""), (",", "utf-16", "--encoding utf-16")],
)
def test_dedupe_keeps_every_cell(command, delimiter, encoding, option):
    text = PEOPLE.replace(",", delimiter)
    write("in.csv", text.encode(encoding))
    command(f"dedupe in.csv --text Name -o out.csv {option}")
    written = Path("out.csv").read_bytes()
    assert written[:4] == text.encode(encoding)[:4]
    rows = csv_rows(written.decode(encoding), delimiter)
    assert [row[:-1] for row in rows] == csv_rows(text, delimiter)
    assert [row[-1] for row in rows] == CLUSTERS


@pytest.mark.parametrize(
    ("content", "options", "written"),
    [
        ("name,Cluster\nAnn,7\n", "--text name", "name,Cluster,cluster_2\nAnn,7,0\n"),
        ("name\n", "--text name", "name,cluster\n"),
        ("Ann,7\nAnn,8\n", "--text column1", "Ann,7,0\nAnn,8,0\n"),
        ("A,,\nB,c,d\n", "--text column1 --no-header", "A,,,0\nB,c,d,1\n"),
        ("name,7\nAnn,8\n", "--text name", "name,7,cluster\nAnn,8,0\n"),
        ('a\tb\n"x" y\t"\n', "--text a --no-quotes", 'a\tb\tcluster\n"x" y\t"\t0\n'),
    ],
)
def test_dedupe_keeps_the_shape(command, content, options, written):
    write("in.csv", content)
    assert command(f"dedupe in.csv {options}").out == written


def test_dedupe_keeps_types(command):
    frame = pd.DataFrame({"name": ["=Ann", None, "=ann"], "n": [1, 2, 3], "v": [[1.5], [], [2.0]]})
    frame.to_parquet("in.parquet")
    command("dedupe in.parquet --text name -o out.parquet")
    written = pd.read_parquet("in.parquet").assign(cluster=[0, 1, 0])
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), written)
    write("in.jsonl", '{"name": "Ann", "n": 1}\r\n\n{}\n{"n": 1.50, "name": "ann"}')
    command("dedupe in.jsonl --text name -o out.jsonl")
    assert Path("out.jsonl").read_text().splitlines() == [
        '{"name": "Ann", "n": 1, "cluster": 0}',
        '{"cluster": 1}',
        '{"n": 1.50, "name": "ann", "cluster": 0}',
    ]
    assert command("dedupe in.jsonl --text name").rows[1] == ["Ann", "1", "0"]


def test_dedupe_takes_any_number_of_copies(command):
    write("in.csv", "name,x\n" + "Ann Lee,a\n" * 100_000 + ",a\n" * 2)
    assert [row[2] for row in command("dedupe in.csv --text name").rows[-4:]] == list("0012")


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
def test_text_from_other_formats_is_no_formula(command, ending):
    cells = ["=1+1", "+a", "-b", "@c", "\td", " =e"]
    frame = pd.DataFrame({"=name": [*cells, "f"], "x": -1.5})
    frame.to_json("in.jsonl", orient="records", lines=True)
    frame.to_parquet("in.parquet")
    inert = [f"'{cell}" for cell in cells] + ["f"]
    header, *rows = command(f"dedupe in.{ending} --text", "=name").rows
    assert header[0] == "'=name"
    assert [row[:2] for row in rows] == [[cell, "-1.5"] for cell in inert]
    command(f"cluster in.{ending} --t1 1 --t2 1 -o out.csv --id", "=name")
    assert [row[2] for row in csv_rows(Path("out.csv").read_text())[1:]] == inert


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "required"),
        ("cluster missing.csv", "missing.csv: No such file"),
        ("cluster *.tsv", "no files"),
        ("cluster points.csv --t1 wide", "'wide'"),
        ("cluster points.csv --t1 1 --t2 2 -o out.csv", "outer radius"),
        ("cluster points.csv --metric tanimoto", "jaccard"),
        ("cluster points.csv --text code --t1 1.5", "between 0 and 1"),
        ("cluster points.csv --text code --metric levenshtein", "--columns"),
        ("cluster points.csv --encoding klingon", "klingon"),
        ("cluster points.csv -o out.xlsx", ".parquet"),
        ("cluster points.csv -o nowhere/out.csv", "nowhere/out.csv"),
        ("cluster points.csv --threads 0", "--threads"),
        ("cluster points.csv --t2 1 --n-canopies 3", "not both"),
        ("cluster points.csv --order input --order-by x", "not allowed"),
        ("cluster points.csv --table -o out.canopies", ".parquet"),
        ("cluster points.csv --bits", "integers"),
        ("cluster points.csv --text code --scale range", "--scale"),
        ("cluster points.csv points.csv", "pattern in quotes"),
    ],
)
def test_errors_are_one_line(command, expected, line, cause):
    assert cause in command.refuses(line)


def test_the_input_is_never_overwritten(command, expected):
    before = Path("points.csv").read_bytes()
    os.link("points.csv", "hard.csv")
    # On Windows a symbolic link takes a privilege, and any case names the same file.
    if os.name == "posix":
        os.symlink("points.csv", "soft.csv")
    for name in ("./points.csv", "hard.csv", "soft.csv" if os.name == "posix" else "POINTS.CSV"):
        assert "is the input" in command.refuses(f"dedupe points.csv --text code -o {name}")
    with open("points.csv", "rb") as read, open("points.csv", "ab") as append:
        for more in (["-o", "points.csv"], []):
            run = [*PROGRAM, "cluster", "-", *more]
            done = subprocess.run(run, stdin=read, stdout=PIPE if more else append, stderr=PIPE)
            assert b"is the input" in done.stderr
    assert Path("points.csv").read_bytes() == before


def test_a_failure_leaves_the_old_output(command, expected, monkeypatch):
    def fail_midway(batch):
        if len(batch.numbers):
            return [np.zeros(1, np.int64)] * 4
        raise OSError(28, "No space left on device")

    write("out.csv", "old")
    monkeypatch.setattr(cluster, "_line_a_membership", fail_midway)
    assert "No space" in command.refuses(f"cluster {RUN} -o out.csv")
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize("name", ["SIGINT", "SIGBREAK" if os.name == "nt" else "SIGTERM"])
def test_an_interrupt_removes_the_draft_that_is_open(command, expected, monkeypatch, name):
    number, spell = getattr(signal, name), cluster._line_a_membership

    def interrupt_at_the_end(batch):
        return spell(batch) if len(batch.numbers) else signal.raise_signal(number)

    monkeypatch.setattr(cluster, "_line_a_membership", interrupt_at_the_end)
    assert main(f"cluster {RUN} -o out.parquet".split()) == 128 + number
    assert os.listdir() == ["points.csv"]


@pytest.mark.skipif(os.name != "nt", reason="only Windows locks a file that is open")
def test_an_output_that_is_open_elsewhere_is_refused_and_kept(command, expected):
    import _winapi

    write("out.csv", "old")
    # As a spreadsheet opens it, others may only read. That shows before the columns are sought.
    share_reading = 1
    handle = _winapi.CreateFile(
        "out.csv", _winapi.GENERIC_READ, share_reading, 0, _winapi.OPEN_EXISTING, 0, 0
    )
    assert "open in a program" in command.refuses(f"cluster {RUN} --columns none -o out.csv")
    _winapi.CloseHandle(handle)
    with open("out.csv") as reader:
        assert "open in a program" in command.refuses(f"cluster {RUN} -o out.csv")
        assert reader.read() == "old"


def test_an_interrupt_that_the_reader_disguises_ends_quietly(command, monkeypatch, capfd):
    def query(*_, **__):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise RuntimeError("Query interrupted") from None

    monkeypatch.setattr(cluster, "load", query)
    assert main(["cluster", "in.csv"]) == 130
    assert capfd.readouterr() == ("", "")


def run_without(modules, *arguments, **how):
    hide = f"import sys; sys.modules.update(dict.fromkeys({modules}))"
    code = f"{hide}; from canopies.cli import main; sys.exit(main())"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, **how)


def test_standard_input_with_only_the_extra():
    arguments = ["dedupe", "-", "--text", "Name"]
    done = run_without(["polars", "sklearn"], *arguments, input=gzip.compress(PEOPLE.encode()))
    assert [row[-1] for row in csv_rows(done.stdout.decode())] == CLUSTERS


def test_standard_streams_carry_utf8_and_line_feeds_in_any_locale():
    text, locale = "name\r\n李\x1aé\r\n", {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = run_without([], "dedupe", "-", input=text.encode(), env=locale)
    assert done.stdout.decode() == "name,cluster\n李\x1aé,0\n"


def test_without_the_extra():
    assert b"canopies dedupe people.csv" in run_without(["pyarrow", "scipy"], "--help").stdout
    done = run_without(["pyarrow"], "cluster", "in.csv")
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)
    assert b"[cli]" in done.stderr


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    np.save(tmp_path / "in.npy", np.arange(200_000.0))
    run = [*PROGRAM, "cluster", "in.npy", "--t1", "1", "--t2", "1", "--order", "input"]
    with subprocess.Popen(run, cwd=tmp_path, stdout=PIPE, stderr=PIPE) as process:
        assert json.loads(process.stdout.readline())["members"] == [0]
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def heed_signals():
    """A shell's background job ignores SIGINT, and one under nohup SIGHUP."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@posix_only
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_signal_while_writing_leaves_nothing(tmp_path, name, status):
    np.save(tmp_path / "in.npy", np.arange(200_000.0))
    run = [*PROGRAM, "cluster", "in.npy", "--t1", "1000", "--t2", "1", "-o", "out.csv"]
    with subprocess.Popen(run, cwd=tmp_path, stderr=PIPE, preexec_fn=heed_signals) as process:
        while process.poll() is None and not any(f.stat().st_size for f in tmp_path.glob(".c*")):
            time.sleep(0.005)
        process.send_signal(getattr(signal, name))
        assert process.communicate(timeout=30)[1] == b""
    assert process.returncode == status
    assert [file.name for file in tmp_path.iterdir()] == ["in.npy"]


@pytest.mark.parametrize(
    ("start", "is_quiet"),
    [(["-m", "canopies"], True), (["bin/canopies"], True), (["own.py"], False)],
)
def test_ctrl_c_while_numpy_loads(tmp_path, start, is_quiet):
    (tmp_path / "bin").mkdir()
    for script in ("bin/canopies", "own.py"):
        (tmp_path / script).write_text("import canopies.cli")
    (tmp_path / "numpy.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    done = subprocess.run(
        [sys.executable, *start, "cluster", "in.csv"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])},
        capture_output=True,
    )
    assert (done.returncode == 130, b"KeyboardInterrupt" not in done.stderr) == (is_quiet, is_quiet)


def test_no_temporary_folder_is_needed(command, monkeypatch):
    write("in.csv.gz", gzip.compress(PEOPLE.encode()))
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", "missing")
        assert "5 rows" in command("cluster in.csv.gz --text Name").summary


@pytest.mark.parametrize("arguments", ["['-m', *'abcdefghij']", "[]"])
def test_an_import_leaves_another_programs_signals_alone(arguments):
    code = (
        f"import signal, sys; sys.argv = {arguments}; before = signal.getsignal(signal.SIGINT); "
        "import canopies; assert signal.getsignal(signal.SIGINT) is before"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
