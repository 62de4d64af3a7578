import numpy as np
import pandas as pd
import pytest
from kinds import KINDS, words
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import blobs

import canopies
from canopies._util.arguments import built_in_metrics
from canopies.sklearn import CanopyClustering, CanopyKMeans


@parametrize_with_checks([CanopyClustering(), CanopyClustering(metric="manhattan")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(10))
def test_defaults_find_the_groups_of_tiny_data(seed):
    data, truth = make_blobs(50, random_state=1)
    labels = CanopyClustering(random_state=seed).fit_predict(StandardScaler().fit_transform(data))
    assert adjusted_rand_score(truth, labels) > 0.45


@pytest.mark.parametrize("kind", KINDS)
def test_fit_agrees_with_cluster(kind):
    data, metric = KINDS[kind](200)
    model = CanopyClustering(metric=metric, random_state=3).fit(data)
    result = canopies.cluster(data, metric=metric, seed=3)
    assert model.canopies_ == result
    assert (model.t1_, model.t2_) == (result.t1, result.t2)
    assert np.array_equal(model.labels_, model.predict(data))
    assert np.array_equal(model.labels_[result.center_indices], range(len(result)))
    assert np.array_equal(model.transform(data).toarray(), result.to_sparse().toarray())
    assert len(model.get_feature_names_out()) == len(result)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("inclusive", [False, True])
def test_batches_give_the_centers_of_one_run(kind, inclusive):
    data, metric = KINDS[kind](300)
    # A threshold that is itself a distance tells the two comparisons apart.
    t2 = np.sort(canopies.paired(data, metric=metric)([0] * 300, range(300)))[12]
    rules = {"metric": metric, "inclusive": inclusive}
    model = CanopyClustering(t2, t2, **rules)
    for start, end in [(0, 1), (1, 90), (90, 91), (91, 300)]:
        model.partial_fit(data[start:end])
        assert np.array_equal(model.labels_, model.predict(data[start:end]))
    whole = CanopyClustering(t2, t2, order="input", **rules).fit(data)
    assert np.array_equal(model.center_indices_, whole.center_indices_)
    assert np.array_equal(model.predict(data), whole.labels_)
    assert not hasattr(model, "canopies_")


def test_batches_may_follow_fit_and_change_container():
    data = blobs(300, 4).astype(np.float32)
    model = CanopyClustering(order="input").fit(data[:100])
    model.partial_fit(sparse.coo_matrix(data[100:200])).partial_fit(data[200:].tolist())
    centers = canopies.cluster(data, model.t1_, model.t2_, order="input").center_indices
    assert np.array_equal(model.cluster_centers_.toarray(), data[centers])
    assert not hasattr(model, "canopies_")


def test_labels_are_the_nearest_center_not_the_first():
    model = CanopyClustering(2.5, 2.5, order="input").fit([[10], [13], [12]])
    assert model.canopies_.core_labels.tolist() == [0, 1, 0]
    assert model.labels_.tolist() == [0, 1, 1]
    assert model.transform([[11], [15], [99]]).toarray().tolist() == [[1, 1], [0, 1], [0, 0]]


def test_a_callable_is_given_the_center_first():
    model = CanopyClustering(3, 3, metric=lambda c, row: row - c if row >= c else 99, order="input")
    model.partial_fit([5]).partial_fit([7, 4])
    assert model.cluster_centers_ == [5, 4]
    assert model.transform([7, 3]).toarray().tolist() == [[1, 0], [0, 0]]


def test_targets_choose_the_thresholds():
    model = CanopyClustering(n_canopies=50, memberships=5).fit(blobs(2000, 2))
    assert len(model.cluster_centers_) == pytest.approx(50, rel=0.1)
    assert model.canopies_.n_memberships == pytest.approx(10_000, rel=0.2)


def test_sparse_text_in_a_pipeline():
    texts = ["red apple pie", "red apple tart", "fast blue car", "slow blue car"]
    steps = TfidfVectorizer(), CanopyClustering(0.8, 0.8, metric="cosine")
    pipeline = make_pipeline(*steps, SGDClassifier(random_state=0)).fit(texts, [0, 0, 1, 1])
    assert pipeline.predict(["blue car", "red apple"]).tolist() == [1, 0]
    assert sparse.issparse(steps[1].cluster_centers_)


def test_frames_are_read_by_position_and_their_columns_are_checked():
    names = pd.Series(words(60), index=range(60, 0, -1))
    model = CanopyClustering(metric="levenshtein").fit(names)
    assert model.cluster_centers_ == [words(60)[row] for row in model.center_indices_]
    table = pd.DataFrame(blobs(60, 2), columns=["x", "y"])
    for metric in ("euclidean", lambda a, b: abs(a[0] - b[0])):
        with pytest.raises(ValueError, match="feature names"):
            CanopyClustering(metric=metric).fit(table).predict(table[["y", "x"]])


def test_a_bad_batch_loses_nothing_and_a_bad_fit_leaves_no_stale_model():
    data = blobs(60, 2)
    model = CanopyClustering(2, 1).partial_fit(data)
    before = model.predict(data)
    with pytest.raises(ValueError, match="masked"):
        model.partial_fit(np.ma.masked_less(data, 0))
    assert np.array_equal(model.predict(data), before)
    with pytest.raises(ValueError, match="outer radius"):
        model.set_params(t2=3).fit(data)
    with pytest.raises(NotFittedError):
        model.predict(data)


@pytest.mark.parametrize("metric", [*built_in_metrics(), "Hamming", lambda a, b: 0])
def test_the_tags_say_what_fit_takes(metric):
    model = CanopyClustering(1, 1, metric=metric)

    def takes(data):
        try:
            model.fit(data)
        except (TypeError, ValueError):
            return False
        return True

    tags = get_tags(model).input_tags
    assert tags.sparse == takes(sparse.csr_array(np.eye(2)))
    assert tags.two_d_array == takes(np.eye(2))
    assert tags.string == tags.one_d_array == takes(np.array(["a", "b"]))
    assert tags.allow_nan == takes(np.full((2, 2), np.nan))


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("model", [CanopyClustering(2, 1), CanopyKMeans(3)])
def test_set_output_gives_a_frame(library, model):
    table = pd.DataFrame(blobs(60, 2), columns=["x", "y"], index=range(100, 160))
    plain = clone(model).fit_transform(table)
    model = clone(model).set_output(transform=library)
    frame = model.fit_transform(table)
    assert type(frame).__module__.startswith(library)
    assert list(frame.columns) == list(model.get_feature_names_out())
    assert np.array_equal(frame.to_numpy(), sparse.csr_array(plain).toarray())
    assert library != "pandas" or frame.index.equals(table.index)


def test_centers_that_look_like_packed_bits_are_not_refused():
    """Release 0.1.0 took any bytes as plain values, and kept them in its pickles."""
    counts = np.array([[5, 0], [0, 9]])
    model = CanopyClustering(0.5, 0.5, metric="jaccard", order="input").fit(counts)
    model.cluster_centers_ = model.cluster_centers_.astype(np.uint8)
    assert model.partial_fit([[1, 1]]).predict(counts).tolist() == [0, 1]
