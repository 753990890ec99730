import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from mpp.errors import UserError
from mpp.evaluation import Accuracy
from mpp.evaluation.accuracy import confusion_matrix
from mpp.evaluation.probes import Features, probe_features


def accuracy(classes, **columns):
    metric = Accuracy()
    metric.dataset_meta = {"classes": range(classes)}
    rows = zip(*columns.values(), strict=True)
    metric.process(None, [dict(zip(columns, row, strict=True)) for row in rows])
    return metric.evaluate(len(columns["label"]))


def test_by_hand_with_an_absent_class():
    scores = accuracy(3, label=[0, 0, 0, 2], pred_label=[0, 0, 0, 1], voted_label=[0, 1, 1, 2])
    assert scores == pytest.approx(
        {
            "accuracy/top1": 75,
            "accuracy/mean_class": 50,
            "accuracy/top1_voted": 50,
            "accuracy/mean_class_voted": 200 / 3,
        }
    )


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(*[st.sampled_from([0, 1, 2, 20, 39])] * 2), min_size=1),
    st.sampled_from([np.int8, np.uint8, np.int64]),
)
def test_against_scikit_learn(pairs, dtype):
    truth, predicted = np.array(pairs, dtype).T
    recall = metrics.recall_score(truth, predicted, labels=np.unique(truth), average="macro")
    scores = accuracy(40, label=truth, pred_label=predicted)
    expected = metrics.accuracy_score(truth, predicted), recall
    assert list(scores.values()) == pytest.approx(100 * np.array(expected))
    counts = metrics.confusion_matrix(truth, predicted, labels=range(40))
    assert (confusion_matrix(truth, predicted, 40) == counts).all()


@pytest.mark.parametrize("label", [-1, 3])
def test_a_label_out_of_range_is_not_scored(label):
    with pytest.raises(UserError, match=f"label {label}"):
        accuracy(3, label=[0, label], pred_label=[0, 0])


def blobs(seed, noise):
    """Two classes that only a faint channel tells apart, beside a loud one that does not."""
    rng, labels = np.random.default_rng(seed), np.arange(200) % 2
    return Features(
        (labels[:, None] * [1, 0] + noise * rng.normal(size=(200, 2))) * [1e-4, 1e4], labels
    )


def test_probes_standardise():
    scores = probe_features(blobs(0, 0.05), blobs(1, 0.05))
    assert (scores["svm/top1"], scores["knn/top1"]) == (100, 100)


def test_probes_choose_nothing_on_the_test_split():
    train, test = blobs(0, 0.6), blobs(1, 0.6)
    plain, flipped = (
        probe_features(train, t) for t in (test, test._replace(labels=1 - test.labels))
    )
    for name, setting in {"svm": "C", "knn": "k"}.items():
        assert plain[f"{name}/{setting}"] == flipped[f"{name}/{setting}"]
        assert plain[f"{name}/top1"] == pytest.approx(100 - flipped[f"{name}/top1"])
