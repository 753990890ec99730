"""Tilers against brute force."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mpp.datasets import BallTiler, ColumnTiler
from mpp.datasets.tilers import columns
from mpp.errors import UserError

RNG = np.random.default_rng


def by_height(blocks):
    """A model that tells points by their height in decimetres, whatever their block."""
    return np.eye(8, dtype=np.float32)[np.round(10 * blocks[..., 2]).astype(int) % 8]


def terraces(seed, count, width, depth):
    rng = RNG(seed)
    steps = np.append(0, rng.integers(3, size=count - 1))
    return np.column_stack([rng.random((count, 2)) * (width, depth), steps / 10]), steps


def windows_by_brute_force(points, size, stride):
    """The rows and the centre of every window that has a point, as the protocol defines them."""
    top, found = points.max(0).astype(np.float64), []
    counts = [max(math.ceil((top[axis] - size) / stride), 0) + 1 for axis in (0, 1)]
    for steps in np.ndindex(*counts):
        centre = np.minimum(np.array(steps) * stride + size, top[:2]) - size / 2
        rows = np.flatnonzero((np.abs(points[:, :2] - centre) <= size / 2 + 0.001).all(1))
        found += [(rows, centre)] if len(rows) else []
    return found


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    count=st.integers(1, 200),
    sides=st.tuples(*[st.sampled_from([0, 0.3, 1, 2.5, 7.1])] * 2),
    window=st.sampled_from([(1, 0.5), (1, 1), (1.5, 0.4), (0.2, 0.15)]),
)
def test_columns_are_the_protocols_windows(seed, count, sides, window):
    tiler = ColumnTiler(256, *window)
    cloud = tiler.arrange(terraces(seed, count, *sides)[0] + (-3, 20, 0))
    blocks = list(tiler.cover(cloud, RNG(0)))
    expected = windows_by_brute_force(cloud["points"], *window)
    assert len(blocks) == len(expected)
    for block, (rows, centre) in zip(blocks, expected, strict=True):
        assert set(block.rows) == set(rows)
        assert block.points == pytest.approx(cloud["points"][block.rows] - (*centre, 0), abs=1e-6)
    assert {row for block in blocks for row in block.rows} == set(range(count))


@pytest.mark.parametrize("count", [1, 120, 5000])
@pytest.mark.parametrize("offset", [(0, 0, 0), (4e5, 5e6, 300)])
def test_columns_label_every_point_in_order(count, offset):
    points, steps = terraces(0, count, 4, 3)
    assert (ColumnTiler(64).label(points + offset, by_height) == steps).all()


def test_columns_vote_with_their_answers():
    sure, unsure = [0.0, 1.0], [0.6, 0.4]

    def score(blocks):
        return np.array([sure, unsure, unsure])[:, None].repeat(4, 1)

    assert ColumnTiler(4, passes=3).label(np.eye(3) / 2, score).tolist() == [0, 0, 0]


def test_empty_land_costs_no_blocks():
    tiler, corners = ColumnTiler(8), np.array([[0, 0, 0], [15e3, 15e3, 0], [7000.2, 0, 0]])
    assert len(list(tiler.cover(tiler.arrange(corners), RNG(0)))) == 4


@pytest.mark.parametrize("strays", [1, 50])
def test_stray_points_below_the_floor_do_not_move_the_room(strays):
    points, steps = terraces(0, 1000, 2, 2)
    labels = ColumnTiler(64).label(np.vstack([points, [[1, 1, -3.35]] * strays]), by_height)
    assert (labels[:1000] == steps).all()


def test_a_training_column_is_a_draw_from_around_a_point():
    tiler, (points, steps) = ColumnTiler(32), terraces(0, 3000, 5, 5)
    cloud, rng = tiler.arrange(points, steps), RNG(0)
    for _ in range(20):
        rows, block = tiler.draw(cloud, rng)
        centre = (cloud["points"][rows] - block)[0]
        assert np.abs(cloud["points"][:, :2] - centre[:2]).sum(1).min() < 1e-5 and centre[2] == 0
        assert 0.3 < np.abs(block[:, :2]).max() <= 0.5
        assert (cloud["point_labels"][rows] == np.round(10 * block[:, 2])).all()


def test_a_full_column_is_preferred_and_has_no_repeats():
    dense, sparse = terraces(0, 100, 0.4, 0.4)[0], terraces(1, 100, 50, 50)[0] + (5, 5, 0)
    tiler, rng = ColumnTiler(64), RNG(0)
    cloud = tiler.arrange(np.vstack([dense, sparse]))
    assert all(len(set(tiler.draw(cloud, rng).rows)) == 64 for _ in range(20))


def test_finding_a_column_reads_only_the_points_near_it():
    class Watched(np.ndarray):
        def __getitem__(self, key):
            found = np.asarray(self)[key]
            read.append(found.size)
            return found

    tiler, read = ColumnTiler(64), []
    cloud = tiler.arrange(terraces(0, 100_000, 20, 20)[0])
    tiler.draw(cloud | {"points": cloud["points"].view(Watched)}, RNG(0))
    assert 0 < sum(read) < 2000


@pytest.mark.parametrize("tiler", [ColumnTiler(4096), BallTiler(4096)])
def test_a_scene_smaller_than_a_block_is_repeated(tiler):
    points, steps = terraces(0, 120, 30, 30)
    rows, block = tiler.draw(tiler.arrange(points, steps), RNG(0))
    assert rows.shape == (4096,) and block.shape == (4096, 3) and block.dtype == np.float32


def test_a_cell_has_the_mean_of_its_points_and_their_commonest_label():
    points = np.array([[0, 0, 0], [0.3, 0.3, 0], [0.6, 0, 0.9], [1.5, 0, 0]])
    cloud = BallTiler(cell=1).arrange(points, np.array([2, -1, 2, -1]))
    assert cloud["points"] == pytest.approx(np.array([[0.3, 0.1, 0.3], [1.5, 0, 0]]))
    assert cloud["point_labels"].tolist() == [2, -1]


@pytest.mark.parametrize("centred", [False, True])
def test_balls_are_the_nearest_points_to_one_and_cover_the_scan(centred):
    tiler = BallTiler(50, centred=centred)
    cloud = tiler.arrange(RNG(0).normal(size=(1000, 3)) + 9)
    points, blocks = cloud["points"], list(tiler.cover(cloud, RNG(0)))
    balls = np.linalg.norm(points[:, None] - points, axis=2).argsort(1)[:, :50]
    for rows, block in blocks:
        centres = [ball[0] for ball in balls[rows] if set(ball) == set(rows)]
        assert any(
            np.allclose(block, points[rows] - centred * points[c], atol=1e-5) for c in centres
        )
    assert {row for block in blocks for row in block.rows} == set(range(len(points)))
    assert len(blocks) < 4 * len(points) / 50


@pytest.mark.parametrize("count", [1, 120, 5000])
def test_balls_label_every_point_in_order(count):
    points, steps = terraces(0, count, 2, 2)
    assert (BallTiler(256, cell=0.03).label(points, by_height) == steps).all()


@pytest.mark.parametrize(
    ("tiler", "points", "message"),
    [
        (ColumnTiler(), np.zeros((0, 3)), "at least one point"),
        (ColumnTiler(), np.array([[0, np.nan, 0]]), "NaN"),
        (ColumnTiler(), np.array([[0, 0, 0], [1e9, 0, 0]]), "limit is 16,000"),
        (ColumnTiler(), np.array([[0, 0, 0]] * 5 + [[5000, 4000, 2700]]), "--units mm"),
        (BallTiler(), np.array([[4e5, 5e6, 0]]), "sensor at the origin"),
    ],
)
def test_what_is_no_scene_is_refused(tiler, points, message):
    with pytest.raises(UserError, match=message):
        tiler.label(points, by_height)


def count_blocks(tiler, points):
    counts = []
    labels = tiler.label(points, lambda blocks: counts.append(len(blocks)) or by_height(blocks))
    return sum(counts), labels


def test_a_sparse_scan_costs_a_block_for_each_column():
    points, steps = terraces(0, 2000, 10, 10)
    blocks, labels = count_blocks(ColumnTiler(256, passes=3), points)
    assert 100 <= blocks < 130 and (labels == steps).all()  # the protocol has 3 * 19 * 19


def test_a_full_scan_gets_every_window_of_every_pass():
    tiler, points = ColumnTiler(64, passes=3), terraces(0, 1000, 3, 3)[0]
    points = np.vstack([points, [[5, 1.2, 0]]])  # though these windows are thin
    windows = windows_by_brute_force(tiler.arrange(points)["points"], 1, 0.5)
    assert count_blocks(tiler, points)[0] == 3 * sum(-(-len(rows) // 64) for rows, _ in windows)


def test_a_very_dense_scan_is_labelled_through_a_sample(monkeypatch):
    monkeypatch.setattr(columns, "_DENSE", 2000)
    monkeypatch.setattr(columns, "_AMPLE", 500)
    points, steps = terraces(0, 40_000, 2, 2)
    points[:, 2] *= 9  # the same to `by_height`, and further than a point's neighbours
    blocks, labels = count_blocks(ColumnTiler(256, passes=1), points)
    assert (labels == steps).all() and blocks <= 9 * 3


def test_a_scale_shrinks_the_blocks():
    tilers, points = [ColumnTiler(64, 8, 4, scale=s) for s in (1, 4)], terraces(0, 500, 20, 20)[0]
    plain, scaled = (tiler.draw(tiler.arrange(points), RNG(0)).points for tiler in tilers)
    assert scaled == pytest.approx(plain / 4)
