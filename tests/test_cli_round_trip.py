"""A table that is written back has every cell that it came with."""

import csv
import datetime as dt
import io
import json
import os
import random
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command_line import command_fixture, csv_rows, posix_only, write  # noqa: F401

from canopies.cli.read import delimited, json_lines
from canopies.cli.read.table import Table
from canopies.cli.spelling import knows_zone
from canopies.cli.write import Output, write_back

BACK = "--columns x --t1 1 --t2 1 --table"
PIECES = [
    *"\",;|\t #\n\r\0'\\=",
    "\r\n",
    '""',
    ', "',
    "a",
    "Bo",
    "é",
    "名",
    "😀",
    "1",
    "NA",
    "\u2028",
]
ENCODINGS = {"utf-8": "", "utf-8-sig": "", "utf-16": "--encoding utf-16"}


def random_file(rng, n_rows):
    """The text, its rows, its delimiter and the options that it needs. One column is `x`."""
    delimiter = rng.choice(",;\t|: ")
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC, csv.QUOTE_NONE])
    line_ends = rng.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r"]])
    pieces = PIECES
    options = ["--delimiter", delimiter] if delimiter in ": " else []
    if quoting == csv.QUOTE_NONE:
        pieces = [piece for piece in PIECES if not set(piece) & set(f"\r\n{delimiter}")]
        options = ["--no-quotes", "--delimiter", delimiter]

    def cell():
        return "".join(rng.choices(pieces, k=rng.choice([0, 1, 3, 12])))

    def line(row):
        # With this terminator, the writer quotes a cell for either kind of line break.
        out, quote = io.StringIO(), None if quoting == csv.QUOTE_NONE else '"'
        csv.writer(out, delimiter=delimiter, quoting=quoting, quotechar=quote).writerow(row)
        return out.getvalue().removesuffix("\r\n") + rng.choice(line_ends)

    width = rng.randint(1, 5)
    rows = [[f"name{cell()}" for _ in range(width)]]
    rows += [[cell() for _ in range(width)] for _ in range(n_rows)]
    at = rng.randint(0, width)
    for row in rows:
        row.insert(at, "x" if row is rows[0] else rng.randrange(3) + 0.5)
    titles = [line([f"Title{cell()}"]) for _ in range(rng.choice([0, 0, 1, 2]))]
    text = "".join([*titles, *map(line, rows)])
    if rng.random() < 0.3:
        text = text.removesuffix("\n").removesuffix("\r")
    return text, [list(map(str, row)) for row in rows], delimiter, options


# The last two have a NUL that hides a quote from PyArrow, and a # on the second line of a cell.
@pytest.mark.parametrize("seed", [*range(150), 833, 5876])
def test_random_tables(command, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(delimited, "MOST_ROW_BYTES", 600)
    text, rows, delimiter, options = random_file(rng, rng.choice([3, 10, 300]))
    encoding = rng.choice(list(ENCODINGS))
    write("in.csv", text.encode(encoding))
    command(f"cluster in.csv {BACK} {ENCODINGS[encoding]} -o out.csv", *options)
    written = Path("out.csv").read_bytes().decode(encoding)
    if delimiter in "\t ":
        found = csv_rows(written)
    elif "--no-quotes" in options:
        found = [line.split(delimiter) for line in written.split("\n")[:-1]]
    else:
        found = csv_rows(written, delimiter)
    assert [row[:-2] for row in found] == rows


@pytest.mark.parametrize(
    ("note", "n_rows", "end"),
    [
        ("n" * 200 + "\nSpringfield, IL", 50_000, "\n"),
        ("1 Long Road\nFlat 2\nSpringfield, IL", 400_000, "\n"),
        *(("a" * shift + "\r\n" * 200, 25_000, "\r\n") for shift in (1, 2, 3)),
    ],
    ids=range(5),
)
def test_files_of_several_blocks(command, note, n_rows, end):
    write("in.csv", f"x,note{end}" + f'1.5,"{note}"{end}' * n_rows)
    assert Path("in.csv").stat().st_size > delimited.MOST_ROW_BYTES
    command(f"cluster in.csv {BACK} -o out.parquet")
    counts = pq.read_table("out.parquet")["note"].value_counts().to_pylist()
    assert counts == [{"values": note, "counts": n_rows}]


@pytest.mark.parametrize("other", "\t;|")
def test_a_delimiter_in_every_rows_quotes_is_text(command, other):
    text = f'x,"a{other}b"\n1.5,"c{other}d"\n2.5,"{other}"\n'
    write("in.csv", text)
    assert [row[:-2] for row in command(f"cluster in.csv {BACK}").rows] == csv_rows(text)


def test_commas_on_the_later_lines_of_cells_are_no_delimiter(command):
    for shift in range(3):
        write("in.csv", "x;address\n" + f'1.5;"{"n" * shift} Road\nA, B\nC, D"\n' * 20_000)
        assert "20,000 rows" in command(f"cluster in.csv {BACK} -o out.csv").summary


def test_parquet_keeps_its_schema_and_metadata(command):
    columns = {
        "name": ["Ann", "Bo"],
        "Name": ["same", "same"],
        "wide": [Decimal("1" * 42), None],
        "took": [dt.timedelta(seconds=90), None],
        "at": pa.array([1, 2], pa.timestamp("ns", "Asia/Tokyo")),
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "a.b": pa.array([[1.5], [2.5]], pa.list_(pa.float32(), 1)),
        "a": [{"b": b"\xff"}, None],
        "key": pa.array([uuid.UUID(int=1).bytes, None], pa.uuid()),
        "map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())),
        "none": pa.nulls(2),
    }
    table = pa.table(columns, metadata={"source": "survey"})
    table = table.append_column(
        pa.field("n", pa.uint8(), False, {"unit": "kg"}), pa.array([1, 2], pa.uint8())
    )
    pq.write_table(table, "in.parquet")
    for name, clusters in [("name", [0, 1]), ("Name", [0, 0])]:
        command(f"dedupe in.parquet --text {name} -o out.parquet")
        written = pq.read_table("out.parquet")
        assert written["cluster"].to_pylist() == clusters
        assert written.drop("cluster").equals(pq.read_table("in.parquet"), check_metadata=True)
    command("cluster in.parquet --t1 1 --t2 1 --columns n --table --order input -o out.jsonl")
    at = "09:00:00.000000001+0900" if knows_zone("Asia/Tokyo") else "00:00:00.000000001Z"
    assert json.loads(Path("out.jsonl").read_text().splitlines()[0]) == {
        **{"name": "Ann", "Name": "same", "wide": int("1" * 42), "took": "90000000us"},
        **{"at": f"1970-01-01 {at}", "kind": "a", "a.b": [1.5]},
        **{"a": {"b": "\\xff"}, "key": str(uuid.UUID(int=1)), "map": [{"key": "k", "value": 1}]},
        **{"none": None, "n": 1, "canopy": 0, "is_center": True},
    }
    assert "used Name, wide, took, at, n;" in command("cluster in.parquet").summary


def test_times_in_an_unknown_zone_are_written_in_utc(command):
    times = pa.array([1500, None], pa.timestamp("ms", "Nowhere/Town"))
    pq.write_table(pa.table({"x": [1.5, 2.5], "at": times}), "in.parquet")
    rows = command("cluster in.parquet --t1 1 --t2 1 --table").rows[1:]
    assert [row[1] for row in rows] == ["1970-01-01 00:00:01.500Z", ""]


def test_a_pandas_index_is_still_the_index(command):
    frame = pd.DataFrame({"x": [1.5, 9.5]}, pd.Index(["p", "q"], name="key"))
    frame.to_parquet("in.parquet")
    command(f"cluster in.parquet {BACK} -o out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet")[["x"]], frame)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ([12345678901234567891, 12345678901234567892], None),
        ([-1, 10**30 + 1], None),
        ([10**40, 1], [str(10**40), "1"]),
        ([2**53 + 1, 0.5], [str(2**53 + 1), "0.5"]),
        ([{"day": "12-10-11", "n": [2**63]}, {"day": "2024-01-01", "n": None}], None),
        (["2024-01-01T10:00:00Z", None], None),
        ([True, 1.5], ["true", "1.5"]),
        ([{}, {}], ["{}", "{}"]),
        ([[], [1, 2.5]], None),
    ],
)
def test_json_values_reach_parquet_as_given(command, given, kept):
    write("in.json", json.dumps([{"x": 1.5, "value": value} for value in given], indent=1))
    command(f"cluster in.json {BACK} -o out.parquet")
    assert pq.read_table("out.parquet")["value"].to_pylist() == (kept or given)


JSON_VALUES = [
    *[None, True, 1, -1, 1.5, 2**53 + 1, 2**63, 10**30, float("nan"), "12", "2024-01-01", "é\n"],
    *[[], [None], [1], [0.5], [2**53 + 1], ["a"], [[1]], {}, {"a": 1}, {"a": 0.5}, {"b": None}],
    {"a": 2**53 + 1},
]


@pytest.mark.parametrize("early", JSON_VALUES, ids=repr)
def test_the_first_lines_of_json_do_not_bend_later_values(monkeypatch, early):
    for late in JSON_VALUES:
        data = "\n".join(json.dumps({"v": value}) for value in (early, early, late)).encode()
        readings = set()
        for head_bytes in (1, len(data)):
            monkeypatch.setattr(json_lines, "HEAD_BYTES", head_bytes)
            cells = json_lines.JsonTable("in", data).whole()
            cells.validate(full=True)
            readings.add(repr((cells.schema, cells.to_pylist())))
        assert len(readings) == 1


def test_json_lines_are_valid_json(command):
    pq.write_table(pa.table({"x": [1.5], "y": [np.nan], "z": [[np.inf, 1.0]]}), "in.parquet")
    command(f"cluster in.parquet {BACK} -o out.jsonl")
    assert Path("out.jsonl").read_text().startswith('{"x":1.5,"y":null,"z":[null,1.0],')


def test_repeated_and_empty_names_lose_no_column(command):
    write("in.csv", "x,a,a,,canopy\n1.5,p,q,r,s\n")
    command(f"cluster in.csv {BACK} -o out.jsonl")
    assert list(json.loads(Path("out.jsonl").read_text()).items())[1:-1] == [
        *zip(["a", "a_2", "column4", "canopy", "canopy_2"], [*"pqrs", 0], strict=True)
    ]


@pytest.mark.parametrize(
    ("cell", "inert"),
    [
        ("\uff1d1+1", "'\uff1d1+1"),
        ("x;=1+1", "x;'=1+1"),
        ('x;"@a";+b', "x;'\"@a\";'+b"),
        ("x\n=1\t-a", "x\n'=1\t'-a"),
        ("-1.5", "-1.5"),
        ("a=b; c-d", "a=b; c-d"),
    ],
)
def test_no_spreadsheet_finds_a_formula(command, cell, inert):
    pq.write_table(pa.table({"x": [1.5], "note": [cell]}), "in.parquet")
    assert command(f"cluster in.parquet {BACK}").rows[1][1] == inert


@posix_only
def test_the_name_that_was_given_sets_the_format(command):
    write("in.csv", "x\n1.5\n")
    os.symlink("blob", "out.parquet")
    command(f"cluster in.csv {BACK} -o out.parquet")
    assert pq.read_table("blob")["x"].to_pylist() == ["1.5"]


def test_some_rows_are_written_back(tmp_path):
    table, output = Table("in", pa.table({"a": [*"pqr"]})), Output(tmp_path / "out", ".csv")
    write_back(output, table, {"n": np.arange(3) * 10}, rows=np.array([0, 2]))
    assert output.path.read_text() == "a,n\np,0\nr,20\n"
