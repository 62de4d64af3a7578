"""`canopies thin`, and the density order and the caps in the other commands."""

import numpy as np
import pyarrow as pa
import pytest
from command_line import command_fixture, write  # noqa: F401
from pyarrow import parquet
from scipy import sparse
from support import blobs, member_lists

import canopies

PLACES = (
    "name;lat;lon;people\nPotsdam;52.40;13.06;180\nBerlin;52.52;13.40;3600\nOslo;59.9;10.7;700\n"
)
POINTS = blobs(200, 3)


def test_the_kept_rows_come_back_as_they_were(command):
    write("places.csv", PLACES)
    header, potsdam, berlin, oslo = PLACES.splitlines()
    line = "thin places.csv --metric haversine_km --radius 50"
    assert command(line).out.splitlines() == [header, potsdam, oslo]
    by_size = command(f"{line} --order-by people")
    assert by_size.out.splitlines() == [header, berlin, oslo]
    assert "kept 2 of 3 rows (haversine_km, radius 50.0, largest people first)" in by_size.summary


def test_yesterdays_output_is_todays_existing(command):
    write("monday.jsonl", '{"t": "Red apple pie"}\n{"t": "red apple pie!"}\n{"t": "Blue car"}\n')
    write("tuesday.csv", "n,t\n1,BLUE CAR\n2,Green tea\n3,green tea\n")
    command("thin monday.jsonl --text t --radius 0.3 -o kept.jsonl")
    outcome = command("thin tuesday.csv --text t --radius 0.3 --existing kept.jsonl")
    assert outcome.rows == [["n", "t"], ["2", "Green tea"]]
    assert "1 nearest an existing row" in outcome.summary
    assert command("thin kept.jsonl --text t --radius 0.3 --existing monday.jsonl").out == "t\n"


def test_n_scales_both_tables_alike(command):
    table = pa.table({"age": 40 + POINTS[:, 0], "income": 1e4 * POINTS[:, 1]})
    parquet.write_table(table[:150], "new.parquet")
    parquet.write_table(table[150:].select(["income", "age"]), "old.parquet")
    command("thin new.parquet --n 7 --existing old.parquet -o kept.parquet")
    scaled = canopies.encode_table(table)
    kept = canopies.thin(scaled[:150], n=7, existing=scaled[150:]).kept
    assert parquet.read_table("kept.parquet") == table.take(kept)


def test_an_array_gives_row_numbers_or_its_own_rows(command):
    x = POINTS.astype(np.float32)
    np.save("x.npy", x)
    sparse.save_npz("x.npz", sparse.coo_array(x))
    kept = canopies.thin(x, 3, order="density").kept
    options = "--radius 3 --order density"
    assert command(f"thin x.npy {options}").out.split() == ["row", *map(str, kept)]
    command(f"thin x.npy {options} -o kept.npy")
    command(f"thin x.npz {options} -o kept.npz")
    assert np.load("kept.npy").tobytes() == x[kept].tobytes()
    assert sparse.load_npz("kept.npz").toarray().tobytes() == x[kept].tobytes()
    command("thin x.npy --n 5 --scale range -o kept.npy")
    assert np.isin(np.load("kept.npy"), x).all()


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--t1 4 --t2 2 --order density", {"t1": 4, "t2": 2, "order": "density"}),
        ("--max-size 9", {"max_size": 9}),
        ("--t1 3 --max-size 9 --max-core 2", {"t1": 3, "max_size": 9, "max_core": 2}),
    ],
)
def test_runs_take_the_density_order_and_caps(words, options, command):
    np.save("x.npy", POINTS)
    expected = canopies.cluster(POINTS, **options)
    assert command(f"cluster x.npy {words}").members == member_lists(expected)
    assert len(command(f"pairs x.npy {words}").rows) == 1 + expected.count_pairs()
    command(f"cluster x.npy {words} -o x.canopies --plot x.png")
    assert canopies.load("x.canopies") == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("thin x.npy", "--radius --n is required"),
        ("thin x.npy --radius 1 --n 2", "not allowed with"),
        ("thin x.npy --n 0", "--n must be 1 or more"),
        ("thin x.npy --n 201", "more than the number of rows, 200"),
        ("thin x.npy --radius -1", "radius must be 0 or more"),
        ("thin x.npy --n 2 -o kept.npz", "must end in .npy or .csv"),
        ("thin x.csv --n 2 -o kept.npy", "must end in .csv"),
        ("thin x.npy --n 2 --existing x.csv -o x.csv", "is the input"),
        ("cluster x.npy --order density", "within --t2"),
        ("cluster x.npy --max-core 2", "needs a --max-size"),
        ("cluster x.npy --max-size 2 --n-canopies 5", "goes with neither"),
        ("pairs x.npy x.npy --t1 1 --max-size 2", "not for linking"),
        ("suggest x.npy --order density", "invalid choice"),
    ],
)
def test_refusals(line, message, command):
    np.save("x.npy", POINTS)
    np.savetxt("x.csv", POINTS, delimiter=",")
    assert message in command.refuses(line)
