"""`encode_table` gives Weka's distance, whatever library holds the table."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.spatial.distance import pdist
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import canopies
from canopies import encode_table

NULLABLE = {
    pa.int8(): pd.Int8Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.float64(): pd.Float64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
    pa.string(): pd.StringDtype(),
}
HOLDERS = {
    "pyarrow": lambda table: table,
    "pyarrow in chunks": lambda table: pa.concat_tables([table[:1], table[1:]]),
    "polars": pl.from_arrow,
    "pandas": lambda table: table.to_pandas(integer_object_nulls=True),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas nullable": lambda table: table.to_pandas(types_mapper=NULLABLE.get),
}
STEPS = [0, 1, None, 8]


def stepped(start, step, kind=None):
    return pa.array([None if n is None else start + n * step for n in STEPS], kind)


QUANTITIES = {
    "floats": stepped(-2.5, 0.5),
    "float32": stepped(-2.5, 0.5, pa.float32()),
    "NaN": pa.array([0, 1, np.nan, 8]),
    "int8": stepped(-120, 30, pa.int8()),
    "large integers": stepped(2**62, 1),
    "the whole of int64": stepped(-(2**63), 2**61 - 1),
    "decimals": stepped(Decimal("1.10"), Decimal("0.25")),
    "dates": stepped(dt.date(1969, 12, 30), dt.timedelta(1)),
    "instants": stepped(dt.datetime(2024, 1, 1), dt.timedelta(hours=1)),
    "across a clock change": stepped(1711843200, 3600, pa.timestamp("s", "Europe/Berlin")),
    "nanoseconds": stepped(1_700_000_000 * 10**9, 1, pa.timestamp("ns")),
    "durations": stepped(dt.timedelta(0), dt.timedelta(minutes=5)),
    "times": stepped(0, 10**6, pa.time64("us")),
}


@pytest.fixture(params=HOLDERS)
def frame(request):
    return lambda **columns: HOLDERS[request.param](pa.table(columns))


@pytest.mark.parametrize("kind", QUANTITIES)
def test_quantities_span_their_range_and_a_gap_is_the_mean(frame, kind):
    assert np.allclose(encode_table(frame(a=QUANTITIES[kind])).ravel(), [0, 1 / 8, 3 / 8, 1])


@pytest.mark.parametrize(
    ("scale", "scaler"),
    [("range", MinMaxScaler), ("standard", StandardScaler), ("robust", RobustScaler)],
)
def test_scales_are_those_of_scikit_learn(frame, scale, scaler):
    old, new = np.random.default_rng(0).lognormal(size=(2, 3000, 1))
    old[::7] = new[::5] = np.nan
    expected = scaler().fit(old).transform(np.nan_to_num(new, nan=np.nanmean(old)))
    found = encode_table(frame(a=new.ravel()), scale=scale, like=frame(a=old.ravel()))
    assert np.allclose(found, expected)


def test_the_distance_is_wekas(frame):
    rng, n = np.random.default_rng(0), 1100
    size, flag = rng.normal(size=n), rng.random(n) < 0.3
    color, town = rng.choice(["r", "g", "b"], n), rng.integers(70, size=n)
    towns = pa.array(town.astype(str)).dictionary_encode()
    rows = encode_table(frame(color=color, size=size, flag=flag, town=towns))
    i, j = np.triu_indices(n, 1)
    unequal = sum((column[i] != column[j]).astype(int) for column in (color, flag, town))
    assert np.allclose(pdist(rows) ** 2, ((size[i] - size[j]) / np.ptp(size)) ** 2 + unequal)


@pytest.mark.parametrize("cells", [["b", "a"], ["c", "b", "a"], [True, False]])
def test_a_gap_is_the_commonest_category_and_a_tie_goes_to_the_first(frame, cells):
    rows = encode_table(frame(a=[*cells, None]))
    assert canopies.paired(rows)([0, -2 % len(rows)], [len(cells)] * 2).tolist() == [1, 0]
    rows = encode_table(frame(a=[None, *cells, cells[0]]))
    assert rows[0].tolist() == rows[1].tolist()


@pytest.mark.parametrize("scale", ["range", "standard", "robust"])
def test_constant_and_empty_columns_are_zero(frame, scale):
    table = frame(a=[0.1] * 3, b=["x", None, "x"], c=pa.nulls(3), d=[np.nan] * 3)
    assert encode_table(table, scale=scale).tolist() == [[0] * 4] * 3


def test_equal_quartiles_fall_back_on_the_range(frame):
    assert encode_table(frame(a=[5] * 9 + [1005]), scale="robust")[-2:].tolist() == [[0], [1]]


def test_like_lends_its_ranges_means_and_categories(frame):
    days = pa.array([0, 86400, 86400, 172800], pa.timestamp("s"))
    old = pa.table({"n": [10, 20, 20, 30], "c": ["x", "y", "y", "z"], "day": days, "one": [1] * 4})
    new = frame(
        c=["z", "new"], one=[1, 9], n=[50.0, None], day=[dt.date(1970, 1, 3), dt.date(1970, 1, 2)]
    )
    known, rows = encode_table(old), encode_table(new, like=old)
    assert rows.tolist() == [[2, *known[3, 1:]], known[1].tolist()]
    gaps = frame(**dict.fromkeys(old.column_names, pa.nulls(1)))
    assert encode_table(gaps, like=old).tolist() == [known[1].tolist()]
    assert encode_table(old[:0], like=old).shape == (0, 6)


def test_pandas_categoricals_and_objects():
    unused = pd.Categorical([30, 10, 20], categories=range(1000))
    assert pdist(encode_table(pd.DataFrame({0: unused}))).tolist() == [1, 1, 1]
    assert pdist(encode_table(pd.DataFrame({"a": ["x", 1, 2.5]}))).tolist() == [1, 1, 1]


def test_refusals(frame):
    names = [str(n) for n in range(257)]
    assert encode_table(frame(name=names[1:])).shape == (256, 256)
    for table, more, message in [
        (frame(name=names), {}, "'name'.* 257 categories"),
        (frame(a=[1, np.inf]), {}, "row 1 of column 'a'"),
        (frame(a=[-1e308, 1e308]), {}, "too large"),
        (frame(a=[[1], [2]]), {}, "column 'a'"),
        (frame(a=[1, 2]), {"like": frame(b=[1, 2])}, "'a', 'b'"),
        (frame(a=[1, 2]), {"like": frame(a=["x", "y"])}, "numbers, but .* categories"),
        (frame(a=[1, 2]), {"scale": "unit"}, "'robust'"),
        (np.zeros((2, 2)), {}, "data frame"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            encode_table(table, **more)


@pytest.mark.parametrize("cells", [[1.5, None], [1.5, np.nan], ["x", "y"], [dt.date.min] * 2])
def test_a_frame_that_a_run_refuses_points_here(frame, cells):
    with pytest.raises((ValueError, TypeError), match=r"column 'b'.*canopies\.encode_table"):
        canopies.cluster(frame(a=[1, 2], b=cells), 1, 1)


def test_a_pandas_index_is_no_column_in_arrow_either():
    frame = pd.DataFrame({"x": [0, 1, 4]}, index=[900, 3, 5])
    assert encode_table(pa.Table.from_pandas(frame)).tolist() == [[0], [0.25], [1]]


def test_periods_are_dates():
    months = pd.PeriodIndex(["2023-07", "2023-08", "2023-09"], freq="M")
    assert encode_table(pd.DataFrame({"month": months})).tolist() == [[0], [0.5], [1]]


@pytest.mark.parametrize("cells", [[1.5, 2, 30], [dt.date(2024, 1, day) for day in (1, 2, 9)]])
def test_a_word_does_not_turn_quantities_into_categories(cells):
    frame = pd.DataFrame({"x": [*cells, "n/a"]})
    with pytest.raises(TypeError, match="column 'x' of table holds 'n/a' among"):
        encode_table(frame)
    assert encode_table(frame.astype("category")).shape == (4, 4)
