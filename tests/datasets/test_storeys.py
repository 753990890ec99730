"""Floors, storeys and ground, in scenes that were built from known heights."""

import numpy as np
import pytest

from mpp.datasets import ColumnTiler
from mpp.datasets.synthetic.rooms import sample_room
from mpp.datasets.tilers.storeys import find_storeys
from mpp.errors import UserError
from tests.support import SAMPLES

RNG = np.random.default_rng


def moved(points, x=0, y=0, z=0):
    return points + np.array([x, y, z])


def room(seed):
    return sample_room(8000, RNG(seed)).points.astype(np.float64)


def sheet(x, y, z, density=80):
    """Points on a rectangle, given by a range or a value along each axis."""
    low, high = np.array([np.broadcast_to(span, 2) for span in (x, y, z)], float).T
    count = int(np.sort(high - low)[1:].prod() * density)
    return RNG(count).uniform(low, high, (count, 3)) + RNG(1).normal(0, 0.003, (count, 3))


def shell(x, y, height):
    walls = [sheet(at, y, (0, height)) for at in x] + [sheet(x, at, (0, height)) for at in y]
    return np.vstack([sheet(x, y, 0), sheet(x, y, height), *walls])


def without(points, low, high):
    return points[~((points > low) & (points < high)).all(1)]


def heights(points):
    found = np.full(len(points), np.nan)
    for storey in find_storeys(points):
        found[storey.rows] = storey.points[:, 2]
    return found


def blocks(points):
    tiler = ColumnTiler(256, 2, 2)
    return np.stack([block.points for block in tiler.cover(tiler.arrange(points), RNG(0))])


@pytest.mark.parametrize("slab", [0.15, 0.3, 1])
@pytest.mark.parametrize("seed", [0, 10, 20])
def test_stacked_rooms_are_parted(seed, slab):
    rooms = [room(seed + step) for step in range(3)]
    floors = np.cumsum([0] + [points[:, 2].max() + slab for points in rooms[:2]])
    storeys = list(find_storeys(np.vstack(rooms) + np.outer(floors.repeat(8000), (0, 0, 1))))
    assert [storey.rows.tolist() for storey in storeys] == np.arange(24000).reshape(3, -1).tolist()
    for storey, points in zip(storeys, rooms, strict=True):
        assert np.abs(storey.points - (points - points.min(0))).max() < 1e-5


@pytest.mark.parametrize("count", [600, 1000])
def test_sparse_storeys_without_ceilings_are_parted(count):
    for seed in range(10):
        rooms = [sample_room(count, RNG(2 * seed + step)) for step in (0, 1)]
        lower, upper = (each.points[each.labels != 1] for each in rooms)
        found = heights(np.vstack([lower, moved(upper, z=3.3)]))
        assert np.abs(found - np.append(lower[:, 2], upper[:, 2])).max() < 0.05


def test_no_block_mixes_storeys():
    lower, upper = room(0), room(1)
    both, tiler = np.vstack([lower, moved(upper, z=3.3)]), ColumnTiler(256, 2, 2)
    together, alone = blocks(both), [blocks(lower), blocks(upper)]
    assert len(together) == sum(map(len, alone)) and (together[: len(alone[0])] == alone[0]).all()
    cloud, rng = tiler.arrange(both, np.repeat([0, 1], 8000)), RNG(0)
    drawn = [cloud["point_labels"][tiler.draw(cloud, rng).rows].mean() for _ in range(20)]
    assert set(drawn) == {0, 1}


def test_blocks_do_not_depend_on_the_offset():
    points = np.vstack([room(0), moved(room(1), z=3.3)])
    points[:, 2] += 0.08 * points[:, 0]
    assert np.abs(blocks(moved(points, 4e5, 5e6, 300)) - blocks(points)).max() < 1e-5


@pytest.mark.parametrize("rise", [0.5, 1.5, 3, -2])
@pytest.mark.parametrize(("gap", "share"), [(0.15, 0.9), (2, 0.999)])
def test_rooms_side_by_side_have_their_own_floors(rise, gap, share):
    left, right = room(2), room(3)
    beside = moved(right, left[:, 0].max() - right[:, 0].min() + gap, 0, rise)
    errors = heights(np.vstack([left, beside])) - np.append(left[:, 2], right[:, 2])
    assert (np.abs(errors) < 0.05).mean() > share  # a shared wall takes the lower floor


def test_hills_are_followed_under_trees_and_roofs():
    land = without(sheet((0, 200), (0, 200), 0, 2), (60, 60, -1), (100, 90, 1))
    trees = RNG(0).uniform((120, 20, 3), (180, 80, 20), (20_000, 3))
    flat = np.vstack([land, sheet((60, 100), (60, 90), 9, 2), trees])
    hills = 6 * np.sin(flat[:, 0] / 50) + 0.05 * flat[:, 1]
    errors = np.abs(heights(flat + np.outer(hills, (0, 0, 1))) - flat[:, 2])
    assert np.quantile(errors[: len(land)], 0.99) < 0.2 and errors.max() < 2.5


OFFICE, HALL = shell((0, 10), (0, 12), 3), shell((0, 16), (0, 12), 9)
SHELVES = [sheet((x, x + 1.1), (2, 10), z) for x in (2, 6, 10) for z in (2.05, 4.05, 6.05)]
ONE_FLOOR = {
    "a table": [without(OFFICE, (3, 2, -1), (7, 10, 0.7)), sheet((3, 7), (2, 10), 0.75)],
    "a ceiling with no floor beneath": [without(OFFICE, (-1, 4, -1), (11, 13, 2.9))],
    "a hanging panel": [HALL, sheet((4, 12), (3, 9), 4)],
    "shelves": [HALL, *SHELVES, *[sheet(x, (2, 10), (0, 7), 10) for x in (2, 6, 10)]],
    "an office in a hall": [HALL, shell((0, 5), (0, 5), 2.65)],
    "foliage": [sheet((0, 12), (0, 12), 0), RNG(0).uniform((0, 0, 3), (12, 12, 9), (40_000, 3))],
    "reflections": [OFFICE, OFFICE[OFFICE[:, 2] > 0.5][::20] * (1, 1, -1)],
    "a roof beside a hedge": [
        without(sheet((0, 20), (0, 20), 0), (5, 5, -1), (15, 15, 1)),
        sheet((0, 20), 0, (0, 1.8)),
        sheet((5, 15), (5, 15), 4),
        sheet((5, 15), 10, (4, 6)),
    ],
    "strays": [OFFICE, RNG(1).uniform(-500, 500, (30, 3))],
}


@pytest.mark.parametrize("name", ONE_FLOOR)
def test_this_is_no_further_floor(name):
    (storey,) = find_storeys(np.vstack(ONE_FLOOR[name]))
    assert storey.floor[0] == storey.floor[1] == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("count", [120, 2000, 20_000])
def test_a_single_room_is_only_moved(count):
    for seed in range(10):
        points = sample_room(count, RNG(seed)).points
        assert (heights(points) == points[:, 2] - points[:, 2].min()).all()


def test_a_hall_beside_two_storeys_stays_whole():
    hall = moved(HALL, 11)
    found = heights(np.vstack([OFFICE, moved(OFFICE, z=3.3), hall]))
    assert np.abs(found - np.vstack([OFFICE, OFFICE, hall])[:, 2]).max() < 0.05


def test_a_steep_hillside_is_ground():
    hill = sheet((0, 100), (0, 100), 0, 2)
    hill[:, 2] = 0.9 * np.maximum(hill[:, 0] - 40, 0) + 0.8 * hill[:, 1]
    assert np.quantile(np.abs(heights(hill)), 0.8) < 0.1


def test_a_cliff_has_no_ground():
    cliff = sheet((0, 15), (0, 15), 0)
    cliff[:, 2] = 4 * cliff[:, 0]
    with pytest.raises(UserError, match=r"no floor or ground.*--up"):
        heights(cliff)


@pytest.mark.skipif(
    not SAMPLES.is_dir(), reason="These scans are for research only, and not at hand"
)
def test_real_ground_is_near_zero_and_real_rooms_stack():
    scan = SAMPLES / "semantickitti/sequences/08"
    points = np.fromfile(scan / "velodyne/000000.bin", "<f4").reshape(-1, 4)[:, :3]
    road = np.fromfile(scan / "labels/000000.label", "<u4") & 0xFFFF == 40
    assert np.quantile(np.abs(heights(points)[road]), 0.95) < 0.1

    rooms = SAMPLES / "scannet/scannet_train_detection_data"
    lower, upper = (np.load(rooms / f"scene000{k}_00_vert.npy")[:, :3] for k in (0, 5))
    alone = np.append(heights(lower), heights(upper))
    assert (np.abs(heights(np.vstack([lower, moved(upper, z=3.3)])) - alone) < 0.1).mean() > 0.99
