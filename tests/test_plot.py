import io

import numpy as np
import oracle
import pandas as pd
import pytest
from kinds import KINDS, words
from matplotlib import pyplot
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
        assert pdist(project(rows, check_metric("euclidean"))[0][:, :2]) == pytest.approx(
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
    assert (len(colors), len(named["centers"].get_offsets())) == (3005, 100)
    assert 2999 in named["centers"].get_offsets()[:, 0]
    assert "t1" not in named


def drawn(result, data, **options):
    ax = canopies.plot(result, data, ax=Figure().subplots(), **options)
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=20)
    return ax


def mapped(south, north, west, east, t1=300, t2=200, **caps):
    places = np.random.default_rng(0).uniform([south, west], [north, east], (300, 2))
    places[:, 1] = (places[:, 1] + 180) % 360 - 180
    return drawn(canopies.cluster(places, t1, t2, metric="haversine_km", **caps), places)


def test_a_map_stays_on_the_globe_and_keeps_its_shape():
    world = mapped(-89, 89, -180, 180)
    assert world.get_ylim() == (-90, 90)
    assert world.get_xlim() == pytest.approx((-180, 180), abs=2)
    assert world.get_aspect() == 1
    assert mapped(58, 62, 5, 15).get_aspect() == pytest.approx(2, rel=0.02)


@pytest.mark.parametrize(
    "options", [{"max_size": 20}, {"t1": None, "t2": None, "max_size": 20}, {"t1": np.inf}]
)
def test_caps_and_infinite_thresholds_give_the_same_map(options):
    ax = mapped(58, 62, 5, 15, **options)
    assert (ax.get_xlabel(), ax.get_aspect()) == ("longitude", pytest.approx(2, rel=0.02))
    assert ax.get_ylim() == pytest.approx((58, 62), abs=3)


def test_a_region_across_the_180th_meridian_stays_in_one_piece():
    ax = mapped(-20, -15, 176, 183)
    assert np.ptp(ax.get_xlim()) < 15
    assert ax.xaxis.get_major_formatter()(182, 0) == "-178"


def test_the_title_has_the_count_and_the_thresholds():
    data = [0, 1, 5, 9]
    result = canopies.cluster(data, 2.5, 2)
    assert drawn(result, data).get_title() == "3 canopies, t1=2.5, t2=2"
    assert drawn(result, data, upto=1).get_title().startswith("1 of 3 canopies")


def test_in_a_projection_near_cores_share_a_colour():
    rng = np.random.default_rng(0)
    means = 60 * np.column_stack([np.divmod(np.arange(9), 3)[0], np.arange(9) % 3])
    data = np.pad(means.repeat(40, axis=0), [(0, 0), (0, 8)]) + rng.normal(size=(360, 10))
    points = project(data, check_metric("euclidean"))[0][:, :2]
    colors = dict(draw(canopies.cluster(data, 3, 3), data)[1])
    by_cluster = [{colors[tuple(xy)] for xy in some} for some in points.reshape(9, 40, 2)]
    assert [len(own) for own in by_cluster] == [1] * 9
    assert len(set.union(*by_cluster)) == 9


def test_labels_colour_the_rows_and_stay_text():
    data = blobs(60, 2)
    names = ["$5 to $^", "_hidden", None]
    labels, result = pd.Series(names * 20), canopies.cluster(data)
    legend = drawn(result, data, labels=labels).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == [*names[:2], "missing"]
    shades = [to_hex(dot.get_color()) for dot in legend.legend_handles]
    assert dict(draw(result, data, labels=labels)[1]) == dict(
        zip(map(tuple, data), shades * 20, strict=True)
    )
    many = drawn(result, data, labels=np.arange(60) // 3).get_legend().get_texts()
    assert [text.get_text() for text in many] == [*map(str, range(14)), "6 more"]
    with pytest.raises(ValueError, match="labels has 3 entries"):
        canopies.plot(result, data, labels=names)
    with pytest.raises(TypeError, match="one number or string"):
        canopies.plot(result, data, labels=data)


@pytest.mark.parametrize("n", [0, 1, 2000])
def test_the_sizes_count_every_canopy_and_row(n):
    result = canopies.cluster(blobs(2000, 2)[:n], 1, 0.5)
    figure = result.plot_sizes()
    figure.savefig(io.BytesIO(), format="raw", dpi=20)
    totals = [sum(bar.get_height() for bar in ax.patches) for ax in figure.axes]
    assert totals == [len(result), len(result), n]
    if n:
        assert f"mean {result.n_memberships / n:.1f}," in figure.axes[2].get_title()
    pyplot.close(figure)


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
