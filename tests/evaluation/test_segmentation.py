import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, jaccard_score, recall_score

from mpp.errors import UserError
from mpp.evaluation import PartIoU, SceneIoU

seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)
PARTS = [0, 1, 2], [3, 4], [5, 6, 7, 8]


def labelled(true, predicted):
    """A cloud's true and predicted labels."""
    points = st.tuples(st.sampled_from(true), st.sampled_from(predicted))
    return st.lists(points, min_size=1).map(np.transpose)


def evaluate(metric, meta, clouds):
    metric.dataset_meta = meta
    keys = "point_labels", "pred_point_labels", "label"
    metric.process(None, [dict(zip(keys, map(torch.tensor, c), strict=False)) for c in clouds])
    return {name.partition("/")[2]: v for name, v in metric.evaluate(len(clouds)).items()}


def parts(*shapes):
    return evaluate(PartIoU(), {"classes": "abc", "category_parts": [3, 2, 4]}, shapes)


def scenes(*rooms):
    return evaluate(SceneIoU(), {"point_classes": "abcd"}, rooms)


def test_instance_and_class_means_by_hand():
    scores = parts(([0, 1, 2], [0, 1, 2], 0), ([0, 0], [0, 0], 0), ([3, 4], [4, 3], 1))
    expected = dict(miou_instance=200 / 3, miou_class=50, iou_a=100, iou_b=0)
    assert scores == pytest.approx(expected)


def test_a_part_scores_1_only_where_it_is_rightly_absent():
    # 1/2 and 2/3 for the parts that are there, and then 1, or 0 once the third is predicted.
    assert parts(([0, 0, 1, 1], [0, 1, 1, 1], 0))["iou_a"] == pytest.approx(100 * 13 / 18)
    assert parts(([0, 0, 1, 1], [0, 2, 1, 1], 0))["iou_a"] == pytest.approx(50)


@seeded
@given(st.data(), st.lists(st.integers(0, 2), min_size=1, max_size=5).map(np.array))
def test_parts_agree_with_scikit_learn(data, categories):
    shapes = [(*data.draw(labelled(PARTS[c], PARTS[c])), c) for c in categories]
    ious = np.array(
        [
            jaccard_score(t, p, labels=PARTS[c], average="macro", zero_division=1)
            for t, p, c in shapes
        ]
    )
    each = {f"iou_{'abc'[c]}": 100 * ious[categories == c].mean() for c in categories}
    means = dict(miou_instance=100 * ious.mean(), miou_class=np.mean(list(each.values())))
    assert parts(*shapes) == pytest.approx(means | each)


def test_scenes_by_hand():
    # One matrix over both rooms. The ignored point is no false b, and the absent d scores 0.
    scores = scenes(([0, 0, 0, 1, -1], [0, 0, 1, 1, 1]), ([0, 2], [0, 0]))
    means = dict(oa=400 / 6, macc=(75 + 100) / 4, miou=(60 + 50) / 4)
    assert scores == pytest.approx(means | dict(iou_a=60, iou_b=50, iou_c=0, iou_d=0))


@seeded
@given(labelled(range(4), range(4)), st.lists(labelled(range(-1, 4), range(4)), max_size=3))
def test_scenes_agree_with_scikit_learn(first, others):
    rooms = [first, *others]
    truth, predicted = np.concatenate(rooms, 1)
    pair, options = (
        (truth[truth >= 0], predicted[truth >= 0]),
        dict(labels=range(4), zero_division=0),
    )
    ious = 100 * jaccard_score(*pair, average=None, **options)
    assert scenes(*rooms) == pytest.approx(
        {
            "oa": 100 * accuracy_score(*pair),
            "macc": 100 * recall_score(*pair, average="macro", **options),
            "miou": ious.mean(),
            **{f"iou_{name}": iou for name, iou in zip("abcd", ious, strict=True)},
        }
    )


def test_only_ignored_points_give_finite_scores():
    assert set(scenes(([-1, -1], [0, 1])).values()) == {0}


def test_a_label_out_of_range_is_named():
    with pytest.raises(UserError, match="the label 4"):
        scenes(([4], [0]))
