"""Seeded runs large enough to reach what small ones never do: the automatic choice of index, many
tiles and cells, parallel parts, settling, and blocks that overrun their budget."""

import numpy as np
import pytest
from scipy import sparse
from support import DENSE_SEARCHES, OTHER_SEARCHES, SIMD_LEVELS, blobs, forced, traced

import canopies


def numpy_canopies(x, t1, t2, order):
    """The oracle for euclidean, one center at a time, with the same order of sums."""
    columns, candidate = np.ascontiguousarray(x.T, float), np.ones(len(x), bool)
    for center in order:
        if candidate[center]:
            distances = np.sqrt(sum((column - column[center]) ** 2 for column in columns))
            core = np.flatnonzero(candidate & (distances < t2))
            candidate[core] = False
            yield canopies.Canopy(center, np.flatnonzero(distances < t1), core)


def with_outliers(x):
    x[::97] *= 1e6
    return x


def places(n):
    x = blobs(n, 2) * [6, 20]
    x[:, 0] = x[:, 0].clip(-90, 90)
    return x


def documents(n, vocabulary=3000, length=12):
    rng = np.random.default_rng(0)
    terms = (vocabulary * rng.random((n, length)) ** 3).astype(int)
    copied = rng.random(terms.shape) < rng.random((n, 1)) ** 0.3
    terms = np.where(copied, terms[rng.integers(n // 20, size=n)], terms)
    entries = np.log(2 + terms.ravel()) / 20, terms.ravel(), np.arange(0, terms.size + 1, length)
    return sparse.csr_array(entries, shape=(n, vocabulary))


def with_years(x):
    return sparse.hstack([x, 2000 + np.arange(x.shape[0])[:, None] % 3 / 2], format="csr")


def noisy_bits(n, width, density, noise):
    rng = np.random.default_rng(0)
    originals = rng.random((n // 30, width)) < density
    return originals[rng.integers(len(originals), size=n)] ^ (rng.random((n, width)) < noise)


def misspelt(n, longest):
    rng = np.random.default_rng(0)
    lengths = (longest * rng.random(n // 40) ** 2).astype(int)
    originals = [rng.integers(97, 115, length) for length in lengths]
    words = [originals[at] for at in rng.integers(len(originals), size=n)]
    edited = (np.repeat(w, rng.choice(3, len(w), p=[0.07, 0.86, 0.07])) for w in words)
    return ["".join(map(chr, word)) for word in edited]


DENSE = {
    "plane": (lambda: blobs(40_000, 2).astype("f4"), "euclidean", 0.7, 0.4),
    "sorted": (lambda: np.sort(blobs(30_000, 3), axis=0), "chebyshev", 0.05, 0.02),
    "grid": (lambda: np.round(blobs(20_000, 5)), "euclidean", 4, 3),
    "outliers": (lambda: with_outliers(blobs(20_000, 12)), "euclidean", 6, 5),
    "uneven": (lambda: blobs(20_000, 20) * [1e6, *[1] * 19], "euclidean", 2e5, 5e4),
    "low-rank": (lambda: blobs(12_000, 70, latent=6).astype("f4"), "euclidean", 4, 2.5),
    "angles": (
        lambda: blobs(12_000, 40) * (np.arange(12_000) % 50 > 0)[:, None],
        "cosine",
        0.2,
        0.1,
    ),
    "manhattan": (lambda: blobs(15_000, 18), "manhattan", 26, 22),
    "categories": (lambda: np.round(blobs(10_000, 10) / 4), "hamming", 0.4, 0.3),
    "places": (lambda: places(20_000), "haversine_km", 1500, 800),
}
OTHER = {
    "text": (lambda: documents(5000), "cosine", 0.6, 0.4),
    "sparse-euclidean": (lambda: documents(5000), "euclidean", 1.2, 0.9),
    "sparse-jaccard": (lambda: documents(5000), "jaccard", 0.75, 0.6),
    "sparse-chebyshev": (lambda: documents(5000), "chebyshev", 0.39, 0.385),
    "years": (lambda: with_years(documents(5000)), "euclidean", 1.2, 0.9),
    "fingerprints": (lambda: noisy_bits(10_000, 700, 0.06, 0.01), "jaccard", 0.5, 0.3),
    "hashes": (lambda: noisy_bits(20_000, 64, 0.5, 0.03), "manhattan", 9, 6),
    "long-hashes": (lambda: noisy_bits(10_000, 203, 0.5, 0.02), "hamming", 0.06, 0.05),
    "words": (lambda: misspelt(8000, 14), "levenshtein", 3, 2),
    "sentences": (lambda: misspelt(3000, 150), "levenshtein", 21, 14),
    "names": (lambda: misspelt(4000, 20), "jaro_winkler", 0.2, 0.1),
}
# What the planner should build unasked.
INDEXES = {
    "text": "inverted",
    "sparse-euclidean": "inverted",
    "sparse-jaccard": "inverted",
    "sparse-chebyshev": "by-value",
    "years": "inverted",
    "fingerprints": "sliced",
    "hashes": "sliced",
    "long-hashes": "sliced",
    "words": "banded",
    "sentences": "banded",
    "names": "bags",
}


@pytest.mark.parametrize("name", [*DENSE, *OTHER])
def test_every_search_equals_measuring_every_pair(name):
    make, metric, t1, t2 = (DENSE | OTHER)[name]
    data, order = make(), "input" if name == "sorted" else "random"
    centers = data[:: 1 + data.shape[0] // 150] if hasattr(data, "shape") else data[::20]

    def answers(n_jobs):
        result = canopies.cluster(data, t1, t2, metric=metric, order=order, n_jobs=n_jobs)
        labels, distances = canopies.nearest(data, centers, metric=metric, n_jobs=n_jobs)
        top = canopies.neighbors(data, centers, k=12, metric=metric, n_jobs=n_jobs)
        return result, labels.tolist(), distances.tolist(), top.indices.tolist()

    with forced("pairwise"):
        expected = answers(2)
    assert 20 < len(expected[0]) < expected[0].n_rows / 2
    assert expected[0].n_memberships > expected[0].n_rows
    searches = ["", *(DENSE_SEARCHES if name in DENSE else OTHER_SEARCHES)]
    for number, search in enumerate(searches):
        for level in {SIMD_LEVELS[-1], SIMD_LEVELS[(number + len(name)) % len(SIMD_LEVELS)]}:
            with forced(search, level), traced() as events:
                assert answers(1 + number % 3) == expected, (search, level)
            assert events & set(SIMD_LEVELS) == {level}
            if name in OTHER:
                is_hashed = search == "hashed" and "hashes" in name
                assert ("hashed" if is_hashed else INDEXES[name]) in events


@pytest.mark.parametrize(
    ("n", "width", "latent", "t1", "t2"), [(50_000, 2, None, 1, 0.6), (20_000, 48, 5, 3, 2.2)]
)
def test_the_automatic_path_equals_numpy(n, width, latent, t1, t2):
    x = blobs(n, width, latent=latent).astype(np.float32)
    expected = numpy_canopies(x, t1, t2, canopies.draw_order(n, 3))
    assert list(canopies.stream(x, t1, t2, seed=3)) == list(expected)


def test_a_block_that_overruns_its_budget_is_tried_again():
    """Tiny canopies make the blocks grow; then each canopy holds 60,000 rows."""
    x = np.r_[1e3 * np.arange(1, 2001), np.random.default_rng(0).random(60_000)][:, None]
    expected = numpy_canopies(x, 2, 0.003, range(len(x)))
    found = canopies.stream(x, 2, 0.003, order="input")
    with traced() as events:
        assert all(ours == theirs for ours, theirs in zip(found, expected, strict=True))
    assert "overrun" in events


def test_many_short_hashes_are_looked_up_unasked():
    x = noisy_bits(100_000, 64, 0.5, 0.05)
    with traced() as events:
        result = canopies.cluster(x, 4, 3, metric="manhattan")
    assert "hashed" in events
    with forced("index"):
        assert result == canopies.cluster(x, 4, 3, metric="manhattan")


def test_hashed_columns_cost_no_memory():
    x = documents(5000)
    spread = sparse.csr_array((x.data, x.indices * 300_007, x.indptr), shape=(5000, 2**30))
    options = {"t1": 0.6, "t2": 0.4, "metric": "cosine"}
    assert canopies.cluster(spread, **options) == canopies.cluster(x, **options)
