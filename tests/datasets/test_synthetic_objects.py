import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.stats import kstest

from mpp.datasets.synthetic.objects import CLASSES, PARTS, sample_object
from mpp.datasets.synthetic.surfaces import Surface, arc, box, cylinder, join, revolve, rod, slab

each_class = pytest.mark.parametrize("name", CLASSES)

HEIGHTS = {  # metres
    "table": (0.3, 0.9),
    "chair": (0.7, 1.25),
    "lamp": (0.3, 2.0),
    "mug": (0.06, 0.15),
    "bottle": (0.15, 0.4),
    "sofa": (0.7, 1.1),
    "bed": (0.7, 1.5),
    "bookshelf": (0.8, 2.2),
    "airplane": (1.4, 22.0),
    "toilet": (0.6, 1.1),
}


def draw(name: str, seed: int, num_points: int = 1024) -> tuple[np.ndarray, np.ndarray]:
    return sample_object(CLASSES.index(name), num_points, np.random.default_rng(seed))


def part_id(name: str, part: str) -> int:
    return [(c, p) for c in CLASSES for p in PARTS[c]].index((name, part))


def points_on(surface: Surface) -> np.ndarray:
    return surface.sample(20_000, np.random.default_rng(0))[0]


def is_uniform(values: np.ndarray) -> bool:
    return kstest(values, "uniform").pvalue > 1e-3


@pytest.mark.parametrize(
    ("surface", "area", "tolerance"),
    [
        (box((1, 2), (-1, 1), (0, 3)), 2 * (2 + 3 + 6), 1e-12),
        (box((1, 2), (-1, 1), (0, 3)).opened(3), 2 + 2 * (3 + 6), 1e-12),
        (box((0, 1), (0, 1), (0, 1)).scaled(1, 2, 3).tilted(0.7).mirrored(), 44, 1e-12),
        (slab([(0, 0, 0), (5, 0, 0), (2, 4, 0), (0, 4, 0)], (0, 0, 2)), 2 * 14 + 16 * 2, 1e-12),
        (cylinder(2, (1, 4)), 2 * np.pi * 2 * (2 + 3), 0.01),
        (revolve([(4, 0), (1, 4)]), np.pi * (4 + 1) * 5, 0.01),
        (rod((1, 1, 1), (2, 3, 3), 0.1), 2 * np.pi * 0.1 * 3, 0.01),
        (arc(2, 0.5, 0, np.pi), 2 * np.pi * 0.5 * 2 * np.pi, 0.01),
    ],
    ids=["box", "opened", "transformed", "slab", "cylinder", "frustum", "rod", "arc"],
)
def test_area_matches_formula(surface: Surface, area: float, tolerance: float) -> None:
    assert surface.area == pytest.approx(area, rel=tolerance)


def test_box_is_sampled_by_area() -> None:
    points = points_on(box((0, 1), (0, 2), (0, 3)))
    on_face = np.isclose(points, 0) | np.isclose(points, (1, 2, 3))  # (N, 3)
    assert on_face.mean(axis=0) == pytest.approx(np.array([12, 6, 4]) / 22, abs=0.01)
    assert is_uniform(points[on_face[:, 0], 1] / 2)
    assert is_uniform(points[on_face[:, 0], 2] / 3)


def test_cone_is_sampled_by_area() -> None:
    x, y, z = points_on(revolve([(0, 0), (2, 1)])).T
    assert np.hypot(x, y) == pytest.approx(2 * z, rel=0.005)
    assert is_uniform(z**2)  # the area below z grows with its square
    assert is_uniform(np.arctan2(y, x) / (2 * np.pi) + 0.5)


def test_rod_surrounds_its_axis() -> None:
    start, axis = np.array([1, -2, 3]), np.array([1, 2, 2]) / 3
    offsets = points_on(rod(start, start + 3 * axis, 0.2)) - start
    assert np.linalg.norm(np.cross(offsets, axis), axis=1) == pytest.approx(0.2, rel=0.005)
    assert is_uniform(offsets @ axis / 3)


def test_arc_has_more_points_on_its_outer_side() -> None:
    x, y, z = points_on(arc(2, 1, 0, np.pi / 2)).T
    outwards = np.hypot(x, z) - 2
    assert np.hypot(outwards, y) == pytest.approx(1, abs=0.01)
    assert (outwards > 0).mean() == pytest.approx(0.5 + 1 / (2 * np.pi), abs=0.01)
    assert is_uniform(np.arctan2(z, x) / (np.pi / 2))


def test_joined_surfaces_share_points_by_area() -> None:
    cube = box((0, 1), (0, 1), (0, 1))
    points = points_on(join([cube, cube.scaled(2, 2, 2).moved(x=5)]))
    assert (points[:, 0] > 3).mean() == pytest.approx(0.8, abs=0.01)


@each_class
@pytest.mark.parametrize("num_points", [1, 2, 777])
def test_shapes_and_types(name: str, num_points: int) -> None:
    points, ids = draw(name, 0, num_points)
    assert (points.shape, points.dtype) == ((num_points, 3), np.float32)
    assert (ids.shape, ids.dtype) == ((num_points,), np.int64)


@pytest.mark.parametrize(("label", "num_points"), [(-1, 8), (len(CLASSES), 8), (0, 0)])
def test_bad_arguments_are_refused(label: int, num_points: int) -> None:
    with pytest.raises(ValueError, match="must be"):
        sample_object(label, num_points, np.random.default_rng(0))


@each_class
def test_seed_decides_the_object(name: str) -> None:
    np.testing.assert_equal(draw(name, 3), draw(name, 3))
    assert not np.array_equal(draw(name, 3)[0], draw(name, 4)[0])
    sparse, dense = draw(name, 3, 64)[0], draw(name, 3, 8192)[0]
    assert KDTree(dense).query(sparse)[0].max() < 0.05 * np.ptp(dense, axis=0).max()


@each_class
def test_part_ids_are_exactly_those_of_the_class(name: str) -> None:
    seen = {i for seed in range(20) for i in draw(name, seed)[1].tolist()}
    assert seen == {part_id(name, part) for part in PARTS[name]}


@each_class
def test_points_are_not_grouped_by_part(name: str) -> None:
    _, ids = draw(name, 0)
    assert np.count_nonzero(np.diff(ids)) > 30


@each_class
def test_stands_centred_on_the_floor_at_a_real_size(name: str) -> None:
    for seed in range(10):
        points, _ = draw(name, seed, 8192)
        low, high = points.min(axis=0), points.max(axis=0)
        slack = 0.02 * (high - low).max()
        assert 0 <= low[2] < slack
        assert np.abs(low + high)[:2].max() / 2 < slack
        assert HEIGHTS[name][0] < high[2] < HEIGHTS[name][1]


@pytest.mark.parametrize(
    ("name", "rear"),
    [
        ("chair", "back"),
        ("sofa", "back"),
        ("bed", "headboard"),
        ("airplane", "tail"),
        ("toilet", "tank"),
    ],
)
def test_faces_negative_y(name: str, rear: str) -> None:
    for seed in range(10):
        points, ids = draw(name, seed)
        assert points[ids == part_id(name, rear), 1].min() > 0


@each_class
def test_parts_touch(name: str) -> None:
    for seed in range(6):
        points, _ = draw(name, seed, 16_384)
        reach = 0.04 * np.ptp(points, axis=0).max()
        pairs = KDTree(points).query_pairs(reach, output_type="ndarray")
        graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(points),) * 2)
        sizes = np.sort(np.bincount(connected_components(graph, directed=False)[1]))
        assert (sizes[:-1] <= 3).all()  # random sampling strands the odd point


@each_class
def test_proportions_vary(name: str) -> None:
    extents = np.array([np.ptp(draw(name, seed)[0], axis=0) for seed in range(20)])
    aspect = extents[:, 0] / extents[:, 2]
    assert aspect.max() > 1.3 * aspect.min()


@pytest.mark.parametrize(
    "name", ["table", "chair", "bottle", "sofa", "bed", "bookshelf", "airplane"]
)
def test_optional_parts_come_and_go(name: str) -> None:
    assert len({frozenset(draw(name, seed)[1].tolist()) for seed in range(20)}) > 1
