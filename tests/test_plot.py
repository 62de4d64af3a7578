import io

import numpy as np
import oracle
import pandas as pd
import pytest
from kinds import KINDS, words
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist
from support import blobs

import canopies
from canopies._plot import PALE
from canopies._plot.projection import project
from canopies._util.arguments import check_metric


def draw(result, data, **options):
    """The labelled collections, and the colour of each row that is drawn in one."""
    ax = canopies.plot(result, data, ax=Figure().subplots(), **options)
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=20)
    named = {part.get_label(): part for part in ax.collections}
    rows = [part for label, part in named.items() if label not in ("t1", "t2", "centers")]
    colors = [(tuple(xy), to_hex(p.get_facecolor()[0])) for p in rows for xy in p.get_offsets()]
    return named, colors


@pytest.mark.parametrize("upto", [0, 1, 3, None, 10**6])
def test_rows_take_their_centers_colour_and_candidates_are_pale(upto):
    data = blobs(300, 2)
    result = canopies.cluster(data, 3, 2)
    named, colors = draw(result, data, upto=upto)
    centers = result.center_indices[:upto]
    assert np.array_equal(named["centers"].get_offsets(), data[centers])
    shades = [to_hex(color) for color in named["centers"].get_facecolor()][: len(centers)]
    assert PALE not in shades
    shades += [PALE] * len(result)
    expected = [
        (tuple(xy), shades[core]) for xy, core in zip(data, result.core_labels, strict=True)
    ]
    assert sorted(colors) == sorted(expected)


@pytest.mark.parametrize(
    ("metric", "scale"),
    [("euclidean", 1), ("manhattan", 1), ("chebyshev", 1), ("haversine_km", 900)],
)
def test_circles_are_at_the_thresholds(metric, scale):
    data = KINDS["globe"](100)[0] if scale > 1 else blobs(100, 2)
    result = canopies.cluster(data, 4 * scale, 2 * scale, metric=metric)
    named = draw(result, data)[0]
    for name in ("t1", "t2"):
        for center, ring in zip(result.center_indices, named[name].get_segments(), strict=True):
            points = ring[:, ::-1] if scale > 1 else ring
            distances = [getattr(oracle, metric)(data[center], point) for point in points]
            assert distances == pytest.approx([getattr(result, name)] * len(ring))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_draws_and_only_true_circles_appear(kind):
    data, metric = KINDS[kind](120)
    named, colors = draw(canopies.cluster(data, metric=metric), data)
    assert len(colors) == 120
    assert ("t1" in named) == ("t2" in named) == (kind in ("euclidean", "globe"))


def test_no_circles_on_other_coordinates_or_for_the_tight_metric():
    data = blobs(200, 3)
    result = canopies.cluster(data, 3, 2)
    assert "t1" not in draw(result, data[:, :2])[0]
    assert "t1" not in draw(canopies.cluster(data[:, :2], 3, 2), data[:, :2] * 10)[0]
    named = draw(canopies.cluster(data[:, :2], 3, 2, tight_data=data), data[:, :2])[0]
    assert "t1" in named
    assert "t2" not in named


def test_a_projection_keeps_the_distances_of_flat_data():
    flat = blobs(300, 2)
    data = flat @ np.linalg.qr(blobs(30, 2))[0].T + 5
    for rows in (data, pd.DataFrame(data), csr_array(data)):
        assert pdist(project(rows, check_metric("euclidean"))[0]) == pytest.approx(
            pdist(flat), abs=1e-6
        )


@pytest.mark.parametrize(
    "data", [[], np.zeros((0, 5)), [[1, 2, 3]], np.ones((9, 4)), [3, 1, 2], ["a"], ["a", "a"]]
)
def test_degenerate_data(data):
    metric = "levenshtein" if len(data) and isinstance(data[0], str) else "euclidean"
    colors = draw(canopies.cluster(data, metric=metric), data)[1]
    assert len(colors) == len(data)


def test_a_column_of_strings():
    table = pd.DataFrame({"name": words(50)})
    result = canopies.cluster(table, metric="levenshtein")
    assert draw(result, table)[1] == draw(result, table["name"])[1] == draw(result, words(50))[1]


def test_many_canopies_mark_only_the_largest_cores():
    data = np.append(np.arange(3000), [2999] * 5)
    named, colors = draw(canopies.cluster(data, 0.5, 0.5), data)
    assert (len(colors), len(named["centers"].get_offsets())) == (3005, 1000)
    assert 2999 in named["centers"].get_offsets()[:, 0]
    assert "t1" not in named


def test_panels_may_share_axes():
    data, figure = blobs(50, 2), Figure()
    for upto, ax in enumerate(figure.subplots(1, 2, sharex=True, sharey=True)):
        assert canopies.plot(canopies.cluster(data), data, upto=upto, ax=ax) is ax
    figure.savefig(io.BytesIO(), format="raw", dpi=20)


def test_bad_arguments():
    data = blobs(20, 2)
    result = canopies.cluster(data)
    with pytest.raises(TypeError, match="result must come from"):
        canopies.plot(data, result)
    with pytest.raises(ValueError, match="data has 5 rows, but the result has 20"):
        canopies.plot(result, data[:5])
    with pytest.raises(ValueError, match="upto"):
        canopies.plot(result, data, upto=-1)
    with pytest.raises(TypeError, match="ax must be one"):
        canopies.plot(result, data, ax=Figure().subplots(2))
    with pytest.raises(ValueError, match="row 0"):
        canopies.plot(result, data * np.nan)
