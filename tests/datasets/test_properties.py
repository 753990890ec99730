"""What holds for every transform and tiler, on any cloud."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mpp import datasets
from mpp.datasets import transforms
from mpp.datasets.tilers import WholeShape

seeded = settings(max_examples=20, deadline=None, derandomize=True, database=None)

RIGID = {
    "RandomTurn": datasets.RandomTurn("y"),
    "RandomPose": datasets.RandomPose(),
    "RandomShift": datasets.RandomShift(),
    "RandomFlip": datasets.RandomFlip(),
}
MOVING = RIGID | {"RandomScale": datasets.RandomScale(), "UnitSphere": datasets.UnitSphere()}
CHOOSING = {
    "ThinPoints": datasets.ThinPoints(5),
    "SamplePoints": datasets.SamplePoints(4),
    "DrawPoints": datasets.DrawPoints(9),
    "SampleScene": datasets.SampleScene(9),
    "RandomThin": datasets.RandomThin(2, 9),
    "CuboidCrop": datasets.CuboidCrop(min_points=2, tries=5),
}
EVERY = MOVING | CHOOSING | {"RandomJitter": datasets.RandomJitter()}


@st.composite
def clouds(draw, fewest, most, sizes):
    """(N, 3) from the origin: solid, flat, on a line or one spot, and maybe full of repeats."""
    rng, count = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(fewest, most))
    spread = np.array(draw(st.tuples(*[st.sampled_from([1, 1, 0.3, 0])] * 3)))
    points = rng.random((count, 3)) * spread * draw(st.sampled_from(sizes))
    return points[rng.integers(count, size=count)] if draw(st.booleans()) else points


@st.composite
def batches(draw):
    """Two clouds. A point's label is its row, and each half of a cloud has a box around it."""
    cloud = draw(clouds(4, 24, [1, 1e-4, 1e3])) + draw(st.sampled_from([0, -2]))
    points = torch.tensor(np.stack([cloud, cloud[::-1, ::-1]]), dtype=torch.float32)
    bounds = [half.aminmax(dim=1) for half in points.chunk(2, 1)]
    torch.manual_seed(draw(st.integers(0, 999)))
    return {
        "index": torch.arange(2),
        "points": points,
        "point_labels": torch.arange(len(cloud)).repeat(2, 1),
        "boxes": torch.stack([torch.cat([(a + b) / 2, b - a], 1) for a, b in bounds], 1),
        "box_labels": torch.tensor([[0, 1], [2, 3]]),
    }


def rounding(*batches):
    return 2e-6 * max(float(batch["points"].abs().max()) for batch in batches)


def test_no_transform_is_left_out():
    assert set(EVERY) == set(transforms.__all__)


@pytest.mark.parametrize("name", EVERY)
@seeded
@given(batch=batches(), training=st.booleans())
def test_a_result_is_finite_follows_the_seed_and_spares_the_input(name, batch, training):
    before, transform = {k: v.clone() for k, v in batch.items()}, EVERY[name].train(training)
    with torch.random.fork_rng(devices=[]):
        first = transform(batch)
    second = transform(batch)
    assert all(first[key].isfinite().all() and first[key].equal(second[key]) for key in second)
    assert all(batch[key].equal(before[key]) for key in batch)


@pytest.mark.parametrize("name", RIGID)
@seeded
@given(batch=batches())
def test_distances_are_kept(name, batch):
    moved = RIGID[name](batch)
    before, after = (each["points"].double().numpy() for each in (batch, moved))
    distances = [np.linalg.norm(p[:, None] - p[:, :, None], axis=3) for p in (before, after)]
    assert np.abs(distances[0] - distances[1]).max() <= rounding(batch, moved)


@pytest.mark.parametrize("name", MOVING)
@seeded
@given(batch=batches())
def test_each_box_keeps_its_points(name, batch):
    moved = MOVING[name](batch)
    spans = [each["points"].diff(dim=1).norm(dim=2).max() + 1e-30 for each in (batch, moved)]
    slack = rounding(moved) + rounding(batch) * max(spans[1] / spans[0], 2)
    for box, half in zip(moved["boxes"].unbind(1), moved["points"].chunk(2, 1), strict=True):
        assert ((half - box[:, None, :3]).abs() <= box[:, None, 3:] / 2 + slack).all()
    assert moved["point_labels"].equal(batch["point_labels"])


@pytest.mark.parametrize("name", CHOOSING)
@seeded
@given(batch=batches(), training=st.booleans())
def test_labels_follow_their_points(name, batch, training):
    chosen = CHOOSING[name].train(training)(batch)
    for place, rows in enumerate(chosen["point_labels"]):
        assert chosen["points"][place].equal(batch["points"][place, rows])


@pytest.mark.parametrize(
    "tiler",
    [
        datasets.ColumnTiler(16, passes=2),
        datasets.ColumnTiler(256, 1.5, 0.4, passes=1),  # so most windows are thin
        datasets.BallTiler(16, centred=True),
        WholeShape(16),
    ],
    ids=lambda tiler: type(tiler).__name__,
)
@seeded
@given(points=clouds(1, 150, [6, 1, 1e-3]), offset=st.sampled_from([0, -7.3, 5e6]))
def test_every_point_is_in_a_finite_block_and_gets_that_blocks_answer(tiler, points, offset):
    points = points + offset
    cloud, covered = tiler.arrange(points), set()
    for rows, block in tiler.sweep(cloud, np.random.default_rng(0)):
        assert block.shape == (tiler.num_points, 3) and np.isfinite(block).all()
        covered.update(rows.tolist())
    assert covered == set(range(len(cloud["points"])))

    def second_class(blocks):  # a point without a vote would get the first
        return np.tile([0.0, 1.0], (*blocks.shape[:2], 1))

    assert tiler.label(points, second_class).tolist() == [1] * len(points)
