"""Tables with gaps, dates, categories and different units."""

import numpy as np
import pandas as pd
import pytest
from command_line import command_fixture, write  # noqa: F401
from scipy.spatial.distance import pdist

import canopies

ALL_PAIRS = "--t1 99 --t2 99"


def distances(command, line, *more):
    rows = command(f"pairs {line} {ALL_PAIRS}", *more).rows[1:]
    return [distance for *_, distance in sorted(tuple(map(float, row)) for row in rows)]


@pytest.fixture
def incomes(command):
    """Two groups that are plain in three small columns."""
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=1000)
    frame = pd.DataFrame(rng.normal(size=(1000, 3)) + 6 * groups[:, None], columns=[*"abc"])
    frame.assign(income=rng.normal(50_000, 15_000, 1000).round()).to_csv("in.csv", index=False)
    return groups


def test_different_units_are_scaled_unasked(command, incomes):
    outcome = command("cluster in.csv --table")
    counts = pd.crosstab(np.array([row[-2] for row in outcome.rows[1:]]), incomes)
    assert counts.max(axis=1).sum() >= 950
    assert "--scale range, since their units differ" in outcome.summary


def test_suggest_prints_the_scale_with_the_thresholds(command, incomes):
    options = command("suggest in.csv").out.partition("\n")[0]
    assert options.endswith(" --scale range")
    assert command(f"cluster in.csv {options}").out == command("cluster in.csv").out


@pytest.mark.parametrize("options", ["--t1 900", "--t2 90", "--scale none", "--metric cosine"])
def test_given_thresholds_stay_in_the_files_units(command, incomes, options):
    assert "scaled" not in command(f"cluster in.csv {options}").summary


def test_vectors_arrays_and_outliers_are_not_scaled_unasked(command):
    rows = np.random.default_rng(0).normal(size=(100, 2)) * [1, 1000]
    np.save("in.npy", rows)
    pd.DataFrame({"v": list(rows)}).to_parquet("in.parquet")
    np.savetxt("in.csv", np.vstack([rows / [1, 1000], [0, 1e6]]), delimiter=",")
    for file in ("in.npy", "in.parquet --columns v", "in.csv"):
        assert "scaled" not in command(f"cluster {file}").summary
    expected = pdist((rows - rows.mean(axis=0)) / rows.std(axis=0))
    for file in ("in.npy", "in.parquet --columns v"):
        assert np.allclose(distances(command, f"{file} --scale standard"), expected)


@pytest.mark.parametrize("gap", ["", " ", "NA", "n/a", "NaN", "NULL"])
def test_gaps_are_filled_only_by_scaling(command, gap):
    write("in.csv", f"x,y\n{gap},0.5\n0,0.5\n1,0.5\n5,0.5\n")
    assert "since they have gaps" in command("cluster in.csv").summary
    assert distances(command, "in.csv --scale range")[:3] == pytest.approx([0.4, 0.2, 0.6])
    for options in ("--t1 1", "--scale none"):
        assert "--scale range" in command.refuses(f"cluster in.csv {options}")


@pytest.mark.parametrize(
    ("cell", "cause"), [("inf", "'inf'"), ("?", "'?'"), ('"1,5"', "--decimal")]
)
def test_scaling_hides_no_stray_cell(command, cell, cause):
    write("in.csv", f"x,y\n1.5,1\nNA,2\n2.5,{cell}\n3.5,4\n")
    assert cause in command.refuses("cluster in.csv")


def test_a_row_of_units_is_named(command):
    write("in.csv", "x,y\nkg,cm\n1.5,2\n2.5,300\n")
    assert "line 2 (row 0, counting from 0): column 'x'" in command.refuses("cluster in.csv")


@pytest.mark.parametrize("scale", ["range", "standard", "robust"])
@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl"])
def test_the_rows_are_those_of_encode_table(command, ending, scale):
    frame = pd.DataFrame(
        {
            "size": [1.5, None, 4, 9, 2],
            "color": ["red", "blue", None, "green", "red"],
            "day": pd.to_datetime(["2024-01-01", "2024-03-01", None, "2023-01-01", "2024-01-02"]),
            "flag": [True, False, True, True, False],
        }
    )
    file = frame.assign(name=[*"abcde"], shop_id=[*"ppqqr"], note=[None] * 4 + ["x"])
    file.to_csv("in.csv", index=False)
    file.to_parquet("in.parquet")
    file.to_json("in.jsonl", orient="records", lines=True, date_format="iso")
    expected = pdist(canopies.encode_table(frame, scale=scale))
    assert np.allclose(distances(command, f"in.{ending} --scale {scale}"), expected)


def test_a_category_may_be_typed_in_several_ways(command):
    write("in.csv", "town\nKöln\n KÖLN\nKo\u0308ln.\nUlm\n")
    assert distances(command, "in.csv --scale range") == [0, 0, 1, 0, 1, 1]
    assert "took 'KÖLN' for 'Köln'" in command("cluster in.csv").summary


def test_a_footnote_is_not_a_row_of_gaps(command):
    table = "name,x,y\na,1.5,2\nb,2.5,3\nc,3.5,7\n"
    for more in ("", "Revised,,\n"):
        write("in.csv", f"{table}Source: our survey,,\n{more}")
        assert "line 5 (row 3, counting from 0) is a note" in command.refuses("cluster in.csv")
    write("in.csv", f"{table}Dee Dorn,,\n")
    assert "4 rows" in command("cluster in.csv").summary


def test_too_many_categories_are_left_out(command):
    rows = [f"{n % 7}.5,w{n % 257},{n if n % 4 else f'A/{n}'}\n" for n in range(600)]
    write("in.csv", "x,word,ticket\n" + "".join(rows))
    summary = command("cluster in.csv --scale range").summary
    assert "left out word (over 256 categories), ticket (over 256 categories)" in summary


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%Y-%m-%dT%H:%M+02:00", "%d/%m/%Y", "%m/%d/%y %H:%M", "%d-%b-%Y"]
)
def test_dates_in_any_plain_spelling(command, spelling):
    days = pd.to_datetime(["2024-01-30", "2024-02-01", "2024-02-09"]).strftime(spelling)
    write("in.csv", "\n".join(["day", *days]))
    assert distances(command, "in.csv --scale range") == pytest.approx([0.2, 1, 0.8])


def test_dates_are_not_guessed(command):
    write("in.csv", "day\n01/01/2024\n02/01/2024\n11/01/2024\n")
    message = command.refuses("cluster in.csv")
    assert "line 3" in message
    assert "--date-format '%d/%m/%Y' or '%m/%d/%Y'" in message
    found = distances(command, "in.csv --scale range --date-format %d/%m/%Y")
    assert found == pytest.approx([0.1, 1, 0.9])
    write("in.csv", "day\n2024-01-01\n2024-02-30\n2024-03-01\n")
    assert "'2024-02-30', not a date" in command.refuses("cluster in.csv")


def test_two_files_are_scaled_together(command):
    write("a.csv", "x,color\n0.5,red\n2.5,red\n")
    write("b.csv", "color,x\nblue,4.5\n")
    rows = command("pairs a.csv b.csv --scale range --t1 9").rows[1:]
    assert [float(row[2]) for row in rows] == pytest.approx([np.hypot(1, 1), np.hypot(0.5, 1)])


@pytest.mark.parametrize(("theirs", "same"), [("red", "0"), ("1", "2")])
def test_two_files_share_their_categories(command, theirs, same):
    write("a.csv", "x,color\n0.5,Red\n2.5,Red\n0.5,1\n")
    write("b.csv", f"x,color\n0.5,{theirs}\n")
    outcome = command("pairs a.csv b.csv --scale range --t1 0.1 --columns x,color")
    assert outcome.rows[1:] == [[same, "0", "0.0"]]
    assert ("took 'red' for 'Red'" in outcome.summary) == (theirs == "red")


@pytest.mark.parametrize(("cell", "kind"), [("low", "words"), ("2024-01-31", "dates")])
def test_numbers_in_one_file_meet_no_other_cells_in_the_second(command, cell, kind):
    write("a.csv", "x\n0.5\n2.5\n")
    write("b.csv", f"x\n{cell}\n")
    assert f"'x' holds {kind} in b.csv" in command.refuses("pairs a.csv b.csv --scale range --t1 1")


@pytest.mark.parametrize(
    ("files", "kept"), [("a.csv --existing b.csv", 2), ("b.csv --existing a.csv", 0)]
)
def test_a_file_with_no_rows_is_scaled_with_any_other(command, files, kept):
    write("a.csv", "x,color,day\n0.5,red,2024-01-31\n2.5,red,2024-02-01\n")
    write("b.csv", "x,color,day\n")
    assert len(command(f"thin {files} --scale range --radius 0.1").rows[1:]) == kept


def test_coordinates_are_not_mixed_with_other_numbers_unasked(command):
    write("in.csv", "latitude,longitude,population\n10.5,20.5,500\n11.5,21.5,90000\n")
    message = command.refuses("cluster in.csv")
    assert "--metric haversine_km" in message
    assert "--columns" in message
    for options in ("--metric haversine_km", "--columns latitude,population", "--t1 5 --t2 5"):
        assert command(f"cluster in.csv {options}").members


def test_a_column_that_is_seldom_large_is_in_another_unit(command):
    rows = [f"{n % 7}.5,{n % 5}.5,{0 if n % 50 else 9000 + n}\n" for n in range(200)]
    write("in.csv", "a,b,gain\n" + "".join(rows))
    assert "their units differ" in command("cluster in.csv").summary


def test_measures_and_names_are_no_categories_unasked(command):
    rows = [f"{n % 7}.5,{50 + n % 30} kg,Ann {n % 95},{n % 3} doors\n" for n in range(100)]
    write("in.csv", "x,weight,name,car\n" + "".join(rows))
    summary = command("cluster in.csv --scale range").summary
    assert "used x, car; left out weight (numbers mixed with text), name (few values" in summary
    assert "used weight;" in command("cluster in.csv --scale range --columns weight").summary


def test_bounds_among_numbers_are_no_codes(command):
    write("in.csv", "x,dose\n" + "".join(f"0.5,{n}\n0.5,{n}\n1.5,<{n}\n" for n in range(5, 30)))
    assert "'<5', not a finite number" in command.refuses("cluster in.csv")


def test_months_are_dates_but_seasons_are_not(command):
    write("in.csv", "when\n2023-07\n2023-08\n2023-09\n")
    assert distances(command, "in.csv --scale range") == [0.5, 1, 0.5]
    write("in.csv", "when\n2010-11\n2011-12\n2012-13\n")
    assert distances(command, "in.csv --scale range --columns when") == pytest.approx([1, 1, 1])


@pytest.mark.parametrize(
    "index", [[7, 300, 7], pd.Index([7, 300, 9], name="who"), pd.date_range("2024", periods=3)]
)
def test_a_pandas_index_is_no_feature(command, index):
    pd.DataFrame({"x": [0.5, 1.5, 4.5]}, index).to_parquet("in.parquet")
    assert distances(command, "in.parquet") == [1, 4, 3]
    assert distances(command, "in.parquet --scale range") == [0.25, 1, 0.75]


def test_a_table_that_was_written_back_gives_the_same_canopies(command, incomes):
    command("cluster in.csv --table -o once.csv")
    command("cluster once.csv --table -o twice.csv")
    assert command("cluster twice.csv").out == command("cluster in.csv").out
