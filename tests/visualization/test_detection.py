from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from matplotlib.text import Text

from mpp import ops
from mpp.datasets import SyntheticBoxes
from mpp.datasets.synthetic.rooms import ROOM_CLASSES, sample_room
from mpp.engine.data.loaders import BatchReader
from mpp.engine.hooks import DetectionHook
from mpp.engine.hooks import detection as hook_module
from mpp.visualization import Detected, detection, draw_detections
from mpp.visualization.view import look_at

ROOM = sample_room(2000, np.random.default_rng(0))
SURVEY = np.array([500_000.0, 5_000_000, 300])


@pytest.fixture(autouse=True)
def small_panels(monkeypatch):
    for module in "panels", "detection":
        monkeypatch.setattr(f"mpp.visualization.{module}.PIXELS_PER_INCH", 60)


def detected(offset=0 * SURVEY):
    boxes, labels = ROOM.boxes + np.append(offset, [0, 0, 0]), ROOM.box_labels
    return Detected(
        "$^", ROOM.points + offset, boxes[:1], labels[:1], np.array([0.9]), boxes, labels
    )


def columns_of(picture, channel):
    """How far across the picture each strongly red or green pixel is."""
    strong = 3 * picture[..., channel].astype(int) - picture.sum(2, dtype=int) > 150
    return strong.nonzero()[1] / picture.shape[1]


def test_truth_is_green_and_predictions_are_red_anywhere_on_earth(monkeypatch):
    figures, to_picture = [], detection.to_picture
    monkeypatch.setattr(detection, "to_picture", lambda f: figures.append(f) or to_picture(f))
    near, far = (draw_detections([detected(k * SURVEY)], ROOM_CLASSES) for k in (0, 1))
    assert near.dtype == np.uint8 and (near != far).mean() < 1e-4
    assert columns_of(near, 1).max() < 0.5 < columns_of(near, 0).min()
    names, texts = [ROOM_CLASSES[label] for label in ROOM.box_labels], figures[0].findobj(Text)
    assert {*names, f"{names[0]} 0.90"} <= {text.get_text() for text in texts}


def test_points_project_onto_their_own_pixels():
    points = ROOM.points + SURVEY
    view = look_at(points, True, (600, 800), points.max(0)[None] + 0.5)
    pixels = np.argwhere(view.filled)[:, ::-1] + 0.5
    errors = pixels - view.project(points[view.rows])[:, :2]
    assert np.abs(errors.mean(0)).max() < 0.2 and np.abs(errors).max() < 9  # a disc's radius


@pytest.mark.parametrize(
    "changes",
    [
        {"boxes": np.zeros((0, 6)), "labels": np.zeros(0, int), "scores": np.zeros(0)},
        {"boxes": np.full((1, 6), np.nan), "points": np.zeros((1, 3))},
        {"points": np.zeros((0, 3))},
    ],
)
def test_nothing_to_draw_gives_a_picture_without_boxes(changes):
    scene = detected()._replace(true_boxes=np.zeros((0, 6)), true_labels=[], **changes)
    picture = draw_detections([scene], ROOM_CLASSES)
    assert picture.ndim == 3 and not len(columns_of(picture, 0))


def test_the_hook_draws_sure_boxes_z_up_after_the_last_validation(tmp_path, monkeypatch):
    drawn = Mock(return_value=np.zeros((4, 4, 3), np.uint8))
    monkeypatch.setattr(hook_module, "draw_detections", drawn)
    dataset = SyntheticBoxes("test", 3, 50)
    batch = dataset.get_batch(range(3))
    boxes, labels = ops.turn_boxes_up(batch["boxes"][:, :2], "z", "y"), torch.tensor([0, 1])
    outputs = [
        {"points": points, "boxes": two, "box_labels": labels, "pred_boxes": two}
        | {"pred_labels": labels, "pred_scores": torch.tensor([0.9, 0.1])}
        for points, two in zip(ops.turn_up(batch["points"], "z", "y"), boxes, strict=True)
    ]
    runner = Mock(work_dir=tmp_path, max_iters=2, val_dataloader=Mock(dataset=BatchReader(dataset)))
    runner.bare_model.data_preprocessor = SimpleNamespace(up="y")
    hook = DetectionHook()
    hook.before_run(runner)
    for step in 1, 2:
        runner.iter = step
        hook.before_val_epoch(runner)
        hook.after_val_iter(runner, 0, batch, outputs)
        hook.after_val_epoch(runner)
        assert (tmp_path / "detection.png").exists() == (step == 2)
    first, last = drawn.call_args.args[0]
    assert (first.title, last.title) == ("room_0", "room_2")
    assert np.array_equal(last.points, batch["points"][2])
    assert np.array_equal(last.boxes, batch["boxes"][2, :1])
    assert np.array_equal(last.true_boxes, batch["boxes"][2, :2])
