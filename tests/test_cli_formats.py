"""Shards, ARFF and fingerprints on the command line."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import command_fixture, write  # noqa: F401

RUN = "--t1 0.5 --t2 0.5 --order input"
ARFF = """% A comment
@RELATION\tthe weather

@attribute 'sky cover' {sunny , 'light rain', 'wet, cold'}
@ATTRIBUTE\tdegrees\tinteger  % in Celsius
@attribute grade {1,2,30}
@attribute day date "yyyy-MM-dd"
@data
sunny,10.5,1,2024-01-01
% Another
'light rain', ?, 2, 2024-01-02

?,20.5,30,2024-01-03
"""


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("argument", ["parts", "parts/part*", "p*/**/*.{}"])
def test_shards_are_one_table(command, ending, argument):
    Path("parts").mkdir()
    shards = {2: {"x": [1, 2], "name": [*"ab"]}, 10: {"Name": ["c"], "x": [2.5]}}
    for number, columns in shards.items():
        getattr(pd.DataFrame(columns), f"to_{ending}")(f"parts/part{number}.{ending}", index=False)
    for name, content in [("_SUCCESS", "ok"), (".crc", "7"), (f"part3.{ending}", "")]:
        write(f"parts/{name}", content)
    run = f"cluster {argument.format(ending)} {RUN}"
    outcome = command(f"{run} --table")
    assert [(float(x), name) for x, name, *_ in outcome.rows[1:]] == [
        (1, "a"),
        (2, "b"),
        (2.5, "c"),
    ]
    assert "2 files" in outcome.summary
    assert "is the input" in command.refuses(f"{run} -o parts/part2.{ending}")


def test_folders_of_shards_have_one_order_on_every_system(command):
    for number, folder in enumerate(["a", "a1", "aB"]):
        Path("parts", folder).mkdir(parents=True)
        write(f"parts/{folder}/x.csv", f"x\n{number}.5\n")
    rows = command(f"cluster parts {RUN} --table").rows[1:]
    assert [row[0] for row in rows] == ["0.5", "1.5", "2.5"]


def test_a_fault_in_a_shard_is_placed(command):
    write("a1.csv", "x,y\n1.5,2\n")
    write("a2.csv.gz", gzip.compress(b"x;y\n1.5;2\n3;two\n"))
    assert "a2.csv.gz, line 3" in command.refuses(f"cluster a* {RUN}")
    write("a3.csv", "x,z\n1.5,2\n")
    assert "a3.csv has the columns x, z" in command.refuses(f"cluster a* {RUN}")


def test_partition_folders_are_columns(command):
    frame = pd.DataFrame({"x": [1.5, 2.5], "town": ["a/b", "c"]})
    frame.to_parquet("parts", partition_cols=["town"])
    assert [row[:2] for row in command(f"cluster parts {RUN} --table").rows] == [
        ["x", "town"],
        ["1.5", "a/b"],
        ["2.5", "c"],
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_arff(command, end):
    write("in.data", ARFF.replace("\n", end))
    assert [row[:4] for row in command("cluster in.data --table").rows] == [
        ["sky cover", "degrees", "grade", "day"],
        ["sunny", "10.5", "1", "2024-01-01 00:00:00"],
        ["light rain", "", "2", "2024-01-02 00:00:00"],
        ["", "20.5", "30", "2024-01-03 00:00:00"],
    ]
    pair = command(
        "pairs in.data --scale range --t1 9 --t2 9 --columns grade,day --order input"
    ).rows[1]
    assert float(pair[2]) == pytest.approx(np.hypot(1, 0.5))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sunny,10.5", "5%,10.5", "'5%' is not among"),
        ("10.5", "x", "'x'"),
        ("-01\n", "-01,7\n", "row 0 (counting from 0) has 5 cells, not 4"),
        (",2024-01-03", "", "row 2 (counting from 0) has 3 cells, not 4"),
        ("cold'}", "cold'", "nominal"),
        ("@data", "", "@data"),
        ("2024-01-03", "2024-02-30", "out of range"),
        ("?,20.5,30,2024-01-03", "{1 20.5, 2 30}", "dense rows"),
    ],
)
def test_arff_that_cannot_be_read_whole_is_refused(command, old, new, cause):
    write("in.arff", ARFF.replace(old, new))
    assert cause in command.refuses("cluster in.arff")


def test_arff_with_strings_and_any_letters(command):
    header = "@relation r\n@attribute x real\n@attribute town {Köln,Ulm}\n@attribute a STRING\n"
    rows = [r"1.5,Köln,'O\'Dea,\nAnn\\n'", '2.5,Ulm,"it\'s"', "3.5,Ulm,?"]
    write("in.arff", "\n".join([header, "@data", *rows]))
    assert [row[1:3] for row in command(f"cluster in.arff {RUN} --table").rows[1:]] == [
        ["Köln", "O'Dea,\nAnn\\n"],
        ["Ulm", "it's"],
        ["Ulm", ""],
    ]


def test_fingerprints(command):
    write("in.fps", "#FPS1\n#num_bits=12\n0f01\ta\n0f00\tb\nf008\tc\n")
    assert command(f"cluster in.fps {RUN} --id id").members == [["a", "b"], ["c"]]
    assert command(f"cluster in.fps {RUN} --table").rows[2] == ["b", "0", "false"]
    assert command("pairs in.fps in.fps --t1 0.5").rows[2] == ["0", "1", "0.2"]


@pytest.mark.parametrize("file", ["bytes.npy", "hashes.npy", "in.parquet --columns bits"])
def test_packed_bits(command, file):
    packed = np.uint8([[0xF0, 1], [0xF0, 0], [0x0F, 2]])
    np.save("bytes.npy", packed)
    np.save("hashes.npy", packed.view(np.uint16).ravel())
    pd.DataFrame({"bits": list(packed)}).to_parquet("in.parquet")
    outcome = command(f"cluster {file} {RUN} --bits")
    assert outcome.members == [[0, 1], [2]]
    assert "jaccard" in outcome.summary


def test_wide_integers_are_not_taken_for_bytes(command):
    write("in.jsonl", '{"v": [240, 1]}\n')
    assert "unsigned" in command.refuses(f"cluster in.jsonl {RUN} --columns v --bits")
