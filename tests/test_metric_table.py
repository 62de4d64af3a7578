"""What the table says of each metric is true."""

import numpy as np
import pytest
from kinds import words

import canopies
from canopies._util.arguments import built_in_metrics

N = 40
NUMBERS = np.random.default_rng(0).integers(-2, 3, (N, 2)) * 1.3
each_metric = pytest.mark.parametrize("metric", built_in_metrics().values(), ids=lambda m: m.name)


def distances(data, metric):
    measure = canopies.paired(data, metric=metric.name)
    return measure(*np.divmod(np.arange(N * N), N)).reshape(N, N)


@each_metric
def test_the_facts_about_distances(metric):
    table = distances(words(N) if "strings" in metric.kinds else NUMBERS, metric)
    assert table.max() <= metric.largest


@pytest.mark.parametrize(
    "metric", [m for m in built_in_metrics().values() if "dense" in m.kinds], ids=lambda m: m.name
)
def test_the_facts_about_cells(metric):
    def is_blind_to(changed):
        return np.allclose(distances(changed, metric), distances(NUMBERS, metric))

    assert metric.presence_only == is_blind_to(NUMBERS != 0)
    assert metric.equality_only == is_blind_to(NUMBERS**3 + 1)
    scaled = NUMBERS * np.linspace(1, 2, N)[:, None]
    assert metric.direction_only == (is_blind_to(scaled) and not metric.presence_only)
    if metric.norm is not None:
        norms = np.linalg.norm(NUMBERS[:, None] - NUMBERS, metric.norm, axis=2)
        assert np.allclose(distances(NUMBERS, metric), norms)


@pytest.mark.parametrize("percent", [1, 35, 55, 70, 80, 85, 90, 95, 100])
def test_the_advice_for_tanimoto_keeps_exactly_the_pairs_at_or_over_the_cutoff(percent):
    with pytest.raises(ValueError, match=r"'jaccard', with 1 - cutoff \+ 1e-9"):
        canopies.link([], [], 0.5, metric="tanimoto")
    cutoff = percent / 100
    # Right row j has a similarity of exactly j / 200 to the left one.
    right = np.arange(200) < np.arange(201)[:, None]
    batches = canopies.link(right[-1:], right, 1 - cutoff + 1e-9, metric="jaccard")
    assert np.concatenate([j for _, j in batches]).tolist() == list(range(2 * percent, 201))
