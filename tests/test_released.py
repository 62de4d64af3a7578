"""What users stored with release 0.1.0 opens whole, and works.

That release wrote fixtures/0.1.0, by the calls that are repeated here. Never write them again.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
from support import listed

import canopies
from canopies.sklearn import CanopyClustering, CanopyKMeans

FOLDER = Path(__file__).parent / "fixtures" / "0.1.0"
POINTS = (np.arange(600).reshape(300, 2) ** 2 % 101).astype(float)
BITS = canopies.Bits((np.arange(400).reshape(100, 4) ** 3 % 251).astype(np.uint8))

# scikit-learn warns of any estimator that another version of itself pickled.
pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle")


@pytest.fixture
def things():
    return pickle.loads((FOLDER / "things.pickle").read_bytes())


@pytest.mark.parametrize(
    ("name", "file", "options"),
    [
        ("result", "result.canopies", {}),
        ("with distances", "distances.canopies", {"members": "remaining", "distances": True}),
    ],
)
def test_results(name, file, options, things, tmp_path):
    expected, loaded = canopies.cluster(POINTS, 20, 12, **options), canopies.load(FOLDER / file)
    loaded.save(tmp_path / file)
    for old in things[name], loaded, canopies.load(tmp_path / file):
        assert old == expected
        assert repr(old) == repr(expected)
        assert (old.order, old.members, old.inclusive) == (None, None, None)
        assert listed(old) == listed(expected)
        assert old.count_pairs() == expected.count_pairs()


def test_small_things(things):
    assert things["canopy"] == canopies.cluster(POINTS, 20, 12)[0]
    assert things["seeding function"] is canopies.kmeans_init
    assert len(canopies.cluster(POINTS, *things["thresholds"])) > 1
    found = things["k-means result"]
    assert np.array_equal(found.labels, canopies.nearest(POINTS, found.centers)[0])


@pytest.mark.parametrize(
    ("name", "make", "data", "more"),
    [
        ("fitted", lambda: CanopyClustering(20, 12).fit(POINTS), POINTS, POINTS + 50),
        ("half fitted", lambda: CanopyClustering(20, 12).partial_fit(POINTS[:20]), POINTS, POINTS),
        (
            "fitted on bits",
            lambda: CanopyClustering(0.6, 0.5, metric="jaccard").fit(BITS),
            BITS,
            canopies.Bits(~BITS.packed),
        ),
    ],
)
def test_clusterings_predict_and_go_on(name, make, data, more, things):
    old, new = things[name], make()
    assert old.get_params() == new.get_params()
    assert getattr(old, "canopies_", None) == getattr(new, "canopies_", None)
    assert np.array_equal(old.predict(data), new.predict(data))
    assert (old.transform(data) != new.transform(data)).nnz == 0
    before = len(old.center_indices_)
    assert np.array_equal(old.partial_fit(more).labels_, new.partial_fit(more).labels_)
    assert np.array_equal(old.center_indices_, new.center_indices_)
    assert len(old.center_indices_) > before


def test_k_means_predicts_and_fits_again(things):
    old = things["k-means"]
    assert np.array_equal(old.predict(POINTS), old.labels_)
    assert np.array_equal(old.transform(POINTS).argmin(axis=1), old.labels_)
    assert old.score(POINTS) == pytest.approx(-old.inertia_)
    assert np.array_equal(old.fit(POINTS).labels_, CanopyKMeans(5).fit(POINTS).labels_)
