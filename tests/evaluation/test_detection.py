import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mpp.evaluation import BoxAP, detection
from tests.support_scenes import plain_iou

NAMES = ["bed", "chair", "sofa"]


def cubes(places):
    """Two that are d apart have the IoU (6 - d) / (6 + d)."""
    return torch.tensor([[x, 0, 0, 6, 6, 6.0] for x in places]).view(-1, 6)


def scene(truth=(), found=()):
    """Pairs of a place and a label, and of a place and its scores."""
    return {
        "boxes": cubes(x for x, _ in truth),
        "box_labels": torch.tensor([label for _, label in truth], dtype=torch.long),
        "pred_boxes": cubes(x for x, _ in found),
        "pred_class_scores": torch.tensor([scores for _, scores in found]).view(-1, len(NAMES)),
    }


def beds(truth=(), found=()):
    return scene([(x, 0) for x in truth], [(x, [score, 0, 0]) for x, score in found])


def score(*samples):
    metric = BoxAP()
    metric.dataset_meta = {"box_classes": NAMES}
    metric.process(None, samples)
    return {k.removeprefix("detection/"): v for k, v in metric.evaluate(len(samples)).items()}


def plain_ap(samples, label, threshold):
    """AP and AR, a detection at a time."""
    total = sum(int((sample["box_labels"] == label).sum()) for sample in samples)
    detections = [
        (float(scores[label]), place, box)
        for place, sample in enumerate(samples)
        for box, scores in zip(sample["pred_boxes"], sample["pred_class_scores"], strict=True)
    ]
    claimed, precisions, hits = set(), [], []
    for rank, (_, place, box) in enumerate(sorted(detections, key=lambda d: -d[0])):
        truth = samples[place]["boxes"][samples[place]["box_labels"] == label]
        ious = [plain_iou(box, true)[0] for true in truth]
        if ious and max(ious) > threshold and (place, ious.index(max(ious))) not in claimed:
            claimed.add((place, ious.index(max(ious))))
            hits.append(rank)
        precisions.append(len(claimed) / (rank + 1))
    return 100 * sum(max(precisions[rank:]) for rank in hits) / total, 100 * len(hits) / total


@pytest.fixture(autouse=True)
def log(monkeypatch):
    lines = []
    monkeypatch.setattr(detection, "print_log", lambda text, *_: lines.extend(text.splitlines()))
    return lines


def test_a_curve_worked_by_hand(log):
    # At 0.25: hit, repeat, hit, hit, and one missed. At 0.5 the third, of IoU 1/3, misses too.
    found = score(beds([0, 20], [(0, 0.9), (1, 0.8), (23, 0.7)]), beds([0, 20], [(0, 0.6)]))
    ap25, ap50 = 100 * (1 + 3 / 4 + 3 / 4) / 4, 100 * (1 + 2 / 4) / 4
    assert found == pytest.approx(
        dict(ap25=ap25, ap50=ap50, ar25=75, ar50=50, ap25_bed=ap25, ap50_bed=ap50)
    )
    assert "No box is of chair, sofa" in log[0]
    assert log[-2].split() == ["bed", "62.5", "37.5", "75.0", "50.0"]


def test_an_iou_at_the_threshold_misses():
    found = score(beds([0], [(2, 0.9)]))
    assert (found["ap25"], found["ap50"]) == (100, 0)


def test_a_detection_gets_no_second_choice():
    assert score(beds([0, 1], [(0, 0.9), (0.2, 0.8)]))["ar25"] == 50


def test_a_box_counts_for_each_class():
    found = score(scene([(0, 0), (20, 1)], [(0, [0.5, 0.4, 0.1]), (20, [0.4, 0.3, 0.3])]))
    assert (found["ap25_bed"], found["ap25_chair"], found["ap25"]) == (100, 50, 75)


def test_scenes_without_boxes():
    assert score(beds([0], [(0, 0.5)]), beds([], [(0, 0.9)]), beds([0]), beds())["ap25"] == 25
    assert set(score(beds([0])).values()) == {0}
    assert score(beds([], [(0, 0.9)])) == dict(ap25=0, ap50=0, ar25=0, ar50=0)


def test_the_order_of_tied_samples_does_not_matter():
    right, wrong = beds([0], [(0, 0.5)]), beds([0], [(20, 0.5)])
    assert score(right, wrong) == score(wrong, right)
    assert score(right, wrong)["ap25"] == 25


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 9)), min_size=1, max_size=4))
def test_scores_match_brute_force(counts):
    samples = [
        {
            "boxes": cubes(12 * torch.rand(true)),
            "box_labels": torch.randint(len(NAMES), (true,)),
            "pred_boxes": cubes(12 * torch.rand(predicted)),
            "pred_class_scores": torch.rand(predicted, len(NAMES)),
        }
        for true, predicted in counts
    ]
    found, present = score(*samples), torch.cat([s["box_labels"] for s in samples]).unique()
    expected = dict(ap25=0, ap50=0, ar25=0, ar50=0)
    for label in present:
        for percent in 25, 50:
            ap, ar = plain_ap(samples, label, percent / 100)
            expected[f"ap{percent}_{NAMES[label]}"] = ap
            expected[f"ap{percent}"] += ap / len(present)
            expected[f"ar{percent}"] += ar / len(present)
    assert found == pytest.approx(expected)
