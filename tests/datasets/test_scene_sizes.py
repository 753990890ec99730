"""Which sizes are scenes, and which columns suit them."""

import numpy as np
import pytest

from mpp.datasets import BallTiler, ColumnTiler
from mpp.datasets.doubts import find_doubt
from mpp.datasets.synthetic.rooms import sample_room
from mpp.datasets.tilers import check_room, suit_columns
from mpp.datasets.tilers import columns as module
from mpp.errors import UserError
from mpp.io.reading import as_cloud
from mpp.registry import TRANSFORMS
from tests.datasets.test_storeys import HALL, RNG, moved, room, sheet, shell
from tests.support import SAMPLES

ROOM = room(0)
STREET = np.vstack([sheet((-50, 50), (-20, 20), -1.7, 1), sheet((-50, 50), 9, (-1.7, 2), 5)])
SPHERE = (cloud := RNG(0).normal(size=(500, 3))) / np.linalg.norm(cloud, axis=1, keepdims=True)
AERIAL = sheet((0, 200), (0, 150), 0, 2)


def taking(tiler):
    return lambda points: (tiler.check(points), tiler.arrange(points))


columns, balls = taking(ColumnTiler()), taking(BallTiler())


@pytest.mark.parametrize("take", [columns, balls, check_room])
@pytest.mark.parametrize(
    ("points", "message"),
    [
        (ROOM * 100, r"With --units cm it would be 2\.\d+ m high"),
        (ROOM * 1000, "With --units mm"),
        (ROOM / 0.0254, "With --units in"),
        (STREET * 100, "With --units cm"),
        (STREET * 1000, "With --units mm"),
        (STREET[:, [0, 2, 1]] * 100, "--units cm.*--up"),
        (ROOM / 100, r"0\.05\d* m across.*--units"),
        (SPHERE, "normalised"),
    ],
)
def test_a_wrong_unit_is_refused_with_the_likely_one(take, points, message):
    with pytest.raises(UserError, match=message):
        take(points)


def test_a_large_scan_in_centimetres_is_refused_from_patches_of_it(monkeypatch):
    searched, find = [], module.find_storeys
    monkeypatch.setattr(module, "find_storeys", lambda p: searched.append(len(p)) or find(p))
    with pytest.raises(UserError, match="--units cm"):
        columns(100 * sample_room(200_000, RNG(0)).points)
    assert sum(searched) < 20_000


def doubt(points, up="z", units=None, up_is_stated=False):
    return find_doubt(as_cloud(points), up, units, up_is_stated)


@pytest.mark.parametrize("seed", range(4))
def test_a_room_in_feet_or_on_its_side_is_doubted_until_that_is_stated(seed):
    cos, sin = np.cos(seed), np.sin(seed)
    points = room(seed) @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]] + (4e5, 5e6, 300)
    y_up, feet = points[:, [1, 2, 0]], points / 0.3048
    assert "Pass --up y, or --up z" in doubt(y_up) and "Pass --up z, or" in doubt(points, "y")
    assert "Pass --units m or --units ft" in doubt(feet)
    assert doubt(points) == doubt(y_up, "y") == doubt(points, "y", "m", up_is_stated=True) == ""
    assert doubt(feet, units="ft") == doubt(feet, units="m") == ""


def test_other_scenes_raise_no_doubt():
    tower = np.vstack([moved(ROOM, z=3.3 * storey) for storey in range(3)])
    flat, spot = AERIAL * (1, 1, 0), np.ones((2000, 3))
    for points in STREET, AERIAL, shell((0, 80), (0, 1.5), 2.7), tower, ROOM[:120], flat, spot:
        assert doubt(points) == ""


def test_an_upright_strip_of_a_room_raises_no_doubt():
    for seed in range(4):
        points = sample_room(40_000, RNG(seed)).points
        for axis, width in (0, 1), (1, 1), (0, 2.3), (1, 2.3):
            assert doubt(points[points[:, axis] < points[:, axis].min() + width]) == ""


def test_a_lidar_scan_on_its_side_is_refused():
    with pytest.raises(UserError, match="on its side"):
        balls(STREET[:, [0, 2, 1]])


@pytest.mark.parametrize("take", [columns, check_room])
def test_unusual_scenes_are_taken(take):
    strays = np.vstack([ROOM, [[3000, 0, 0], [0, 0, 2000], [0, 0, -700]]])
    for points in ROOM[:120], STREET, HALL, shell((0, 80), (0, 1.5), 2.7), strays:
        take(points)


def test_a_tower_is_measured_storey_by_storey():
    tower = np.vstack([moved(ROOM, z=3.3 * storey) for storey in range(14)])
    _, arranged = columns(tower)  # far higher than one storey may be
    heights = np.tile(ROOM[:, 2], 14)[arranged["row"]]
    assert arranged["points"][:, 2] == pytest.approx(heights, abs=0.1)


@pytest.mark.skipif(
    not SAMPLES.is_dir(), reason="These scans are for research only, and not at hand"
)
def test_real_scenes_are_taken():
    rooms = [np.load(file) for file in SAMPLES.glob("scannet/*/*_vert.npy")]
    rooms += [np.loadtxt(next(SAMPLES.glob("s3dis/*/*/office_2/office_2.txt")))]
    for points in rooms:
        columns(points[:, :3])
        check_room(points[:, :3])
        assert doubt(points[:, :3]) == ""
        assert len(points) < 1000 or "--units ft" in doubt(points[:, :3] / 0.3048)
    balls(np.fromfile(next(SAMPLES.glob("semantickitti/*/*/*/*.bin")), "<f4").reshape(-1, 4)[:, :3])


@pytest.mark.parametrize(
    ("points", "size"),
    [(shell((0, 4), (0, 4), 3).repeat(8, 0), 1), (AERIAL, 24), (ROOM / 4, 0.5)],
)
def test_suited_columns_take_their_scenes(points, size):
    tiler = TRANSFORMS.build(suit_columns([ROOM / 100, points, ROOM / 100], 1024))
    assert tiler.size == size
    tiler.check(points)
    rows, block = tiler.draw(tiler.arrange(points), RNG(0))
    assert len(set(rows)) > 512 and 0.4 < np.abs(block[:, :2]).max() <= 1


def test_an_aerial_model_takes_tall_things_and_no_room():
    aerial = taking(TRANSFORMS.build(suit_columns([AERIAL], 1024)))
    forest = np.vstack([AERIAL, moved(AERIAL[::3], z=45)])
    aerial(forest)
    with pytest.raises(UserError, match="rises 45 m"):
        columns(forest)
    with pytest.raises(UserError, match=r"scenes of over 24\.6 m"):
        aerial(ROOM)
