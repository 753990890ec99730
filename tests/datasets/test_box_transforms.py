import math

import pytest
import torch
from torch.testing import assert_close

from mpp import datasets, ops
from mpp.errors import UserError
from mpp.models.preprocessor import PointPreprocessor


def scenes(count=16, size=300):
    """Each point's label is its row."""
    boxes = torch.cat([4 * torch.rand(count, 6, 3), 0.5 + 2 * torch.rand(count, 6, 3)], -1)
    return {
        "index": torch.arange(count),
        "points": 4 * torch.rand(count, size, 3),
        "point_labels": torch.arange(size).repeat(count, 1),
        "boxes": boxes,
        "box_labels": torch.tensor([0, 1, 2, 3, 4, -1]).repeat(count, 1),
    }


def filled_up(batch, sizes):
    rows = batch["point_labels"] % sizes[:, None]
    return batch | {"points": ops.take(batch["points"], rows), "size": sizes}


def held(batch):
    return ops.points_in_boxes(batch["points"], batch["boxes"])


@pytest.mark.parametrize(
    "transform",
    [
        datasets.RandomFlip(),
        datasets.RandomScale(),
        datasets.RandomScale(per_axis=False),
        datasets.RandomShift(3),
        datasets.UnitSphere(),
    ],
)
def test_each_box_keeps_exactly_its_points(transform):
    batch = scenes()
    before, moved = held(batch), transform(batch)
    assert not torch.equal(moved["boxes"], batch["boxes"])
    assert torch.equal(held(moved), before)
    assert torch.equal(held(batch), before)


@pytest.mark.parametrize("up", "xy")
def test_boxes_follow_the_models_up_axis(up):
    batch = scenes()
    given = PointPreprocessor(up)(batch)
    assert torch.equal(held(given["data_samples"] | {"points": given["inputs"]}), held(batch))


@pytest.mark.parametrize("axis", "xyz")
@pytest.mark.parametrize("limit", [5, None])
def test_a_turned_box_is_the_hull_of_its_corners(axis, limit):
    batch = scenes()
    batch["points"] = ops.box_corners(batch["boxes"]).flatten(1, 2)
    turned = datasets.RandomTurn(axis, limit)(batch)
    low, high = turned["points"].unflatten(1, (6, 8)).aminmax(dim=2)
    assert_close(turned["boxes"], torch.cat([(low + high) / 2, high - low], -1))


def test_turns_fill_their_limit_or_else_the_circle():
    batch = {"points": torch.tensor([1.0, 0, 0]).expand(500, 1, 3)}
    degrees = datasets.RandomTurn(limit=5)(batch)["points"][..., 1].asin().rad2deg()
    assert -5 <= degrees.min() < -4.8 and 4.8 < degrees.max() <= 5
    torch.manual_seed(1)
    angles = torch.empty(500, 1).uniform_(0, 2 * math.pi)
    torch.manual_seed(1)
    assert torch.equal(datasets.RandomTurn()(batch)["points"][..., 1], angles.sin())


def test_quarter_turns_are_equally_likely():
    turned = datasets.RandomTurn(step=90)({"points": torch.tensor([1.0, 0, 2]).expand(2000, 1, 3)})
    assert_close(turned["points"], turned["points"].round())
    places, counts = turned["points"][:, 0].round().long().unique(dim=0, return_counts=True)
    assert places.tolist() == [[-1, 0, 2], [0, -1, 2], [0, 1, 2], [1, 0, 2]]
    assert counts.min() > 430


def test_steps_cannot_pass_the_limit():
    with pytest.raises(UserError, match="multiple of its step"):
        datasets.RandomTurn(limit=50, step=90)


def test_x_and_y_flip_independently():
    flipped = datasets.RandomFlip()({"points": torch.ones(2000, 1, 3)})["points"][:, 0]
    signs, counts = flipped.unique(dim=0, return_counts=True)
    assert signs.tolist() == [[-1, -1, 1], [-1, 1, 1], [1, -1, 1], [1, 1, 1]]
    assert counts.min() > 430


@pytest.mark.parametrize("training", [True, False])
def test_sampling_repeats_points_only_if_too_few(training):
    sizes = torch.tensor([300, 100, 99, 1])
    batch = filled_up(scenes(4), sizes)
    drawn = datasets.SampleScene(100).train(training)(batch)
    rows = drawn["point_labels"]
    assert "size" not in drawn and torch.equal(drawn["points"], ops.take(batch["points"], rows))
    assert (rows < sizes[:, None]).all()
    assert [len(row.unique()) == 100 for row in rows] == [True, True, False, False]
    assert rows[1].tolist() != list(range(100))
    assert datasets.SampleScene(400).train(training)(batch)["points"].shape == (4, 400, 3)


def test_sampling_for_a_test_depends_on_the_index_alone():
    sample, batch = (
        datasets.SampleScene(50).eval(),
        filled_up(scenes(3), torch.tensor([300, 80, 80])),
    )
    alone = {"points": batch["points"][1:2, :80], "index": torch.tensor([1])}
    together = sample(batch)
    assert torch.equal(sample(alone)["points"][0], together["points"][1])
    assert not torch.equal(together["point_labels"][1], together["point_labels"][2])


def test_a_crop_is_a_cuboid_with_the_boxes_centred_in_it():
    batch = filled_up(scenes(), torch.tensor([300, 200] * 8))
    cropped = datasets.CuboidCrop(min_points=60)(batch)
    assert torch.equal(cropped["boxes"], batch["boxes"])
    assert (cropped["size"] < batch["size"]).sum() >= 12
    for place, size in enumerate(cropped["size"].tolist()):
        points, own = cropped["points"][place], batch["points"][place, : batch["size"][place]]
        low, high = points.aminmax(dim=0)
        assert size >= 60 and len(points.unique(dim=0)) == size
        assert torch.equal(points[:size], own[((low <= own) & (own <= high)).all(1)])
        assert torch.equal(points, own[cropped["point_labels"][place]])
        if size < len(own):
            centres = batch["boxes"][place, :, :3]
            within = ((low <= centres) & (centres <= high)).all(1)
            expected = batch["box_labels"][place].where(within, -1)
            assert torch.equal(cropped["box_labels"][place], expected) and expected.max() >= 0


@pytest.mark.parametrize("reason", ["few points", "no box within", "testing"])
def test_a_scene_stays_whole(reason):
    batch = filled_up(scenes(2), torch.tensor([59 if reason == "few points" else 300] * 2))
    if reason == "no box within":
        batch["boxes"][:, :5, :3] = 4.001  # in many a cuboid, but beyond all points
    cropped = datasets.CuboidCrop(min_points=60).train(reason != "testing")(batch)
    assert all(torch.equal(cropped[key], batch[key]) for key in ("points", "size", "box_labels"))


def test_scenes_without_boxes_are_cropped_too():
    batch, crop = scenes(4), datasets.CuboidCrop(min_points=60)
    assert (crop({"points": batch["points"]})["size"] < 300).all()
    assert (crop(batch | {"box_labels": torch.full((4, 6), -1)})["size"] < 300).all()


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("CuboidCrop", {"min_points": 0}, "min_points .* got 0"),
        ("CuboidCrop", {"low": 2}, "got 2, 1.0"),
        ("SampleScene", {"num_points": -1}, "SampleScene .* got -1"),
        ("RandomTurn", {"limit": -5}, "got -5"),
        ("RandomTurn", {"step": 0}, "step .* got 0"),
        ("RandomFlip", {"up": "w"}, "'w'"),
        ("RandomJitter", {"limit": -1}, "limit .* got 0.01, -1"),
        ("SamplePoints", {"num_points": 0}, "num_points .* got 0"),
        ("RandomFlip", {"axes": "xw"}, "'w'"),
    ],
)
def test_bad_settings_are_named(name, settings, message):
    with pytest.raises(UserError, match=message):
        getattr(datasets, name)(**settings)
