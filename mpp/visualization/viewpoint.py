"""Where to look from: at an object whole, and into a scene past its ceiling and near walls."""

from typing import NamedTuple

import cv2
import numpy as np

MOST_POINTS = 400_000  # that are drawn
OBJECT_EYE, _SCENE_EYE = (-55, 22), (-65, 48)  # from -y and a little from +x
_AS_GIVEN = np.eye(3)


def view_from(azimuth: float, elevation: float) -> np.ndarray:
    """Degrees from +x and above the ground -> a (3, 3) rotation from world to right, up, near."""
    turn, rise = np.radians([azimuth, elevation])
    right = np.array([-np.sin(turn), np.cos(turn), 0])
    to_eye = np.append(np.cos(rise) * np.cross(right, [0, 0, 1])[:2], np.sin(rise))
    return np.stack([right, np.cross(to_eye, right), to_eye], 1)


def upright(up: str) -> np.ndarray:
    """`points @ upright(up)` have z up, as by `mpp.ops.turn_up`, which needs torch."""
    return cv2.Rodrigues(np.pi / 2 * np.cross([0, 0, 1], np.eye(3)["xyz".index(up)]))[0].round()


class Viewpoint(NamedTuple):
    """A stage, with z up, and an eye on it. The frame's middle is 0, and its longer side 1."""

    origin: np.ndarray  # (3,) float64
    axes: np.ndarray  # (3, 3), which turn and scale
    eye: tuple[float, float]  # azimuth and elevation
    frame: np.ndarray  # (2,): width and height
    floor: float | None  # the height at which an object's shadow falls
    scene: bool

    def stage(self, points: np.ndarray) -> np.ndarray:
        return ((points - self.origin) @ self.axes).clip(-1e4, 1e4).astype(np.float32)


def thinned_rows(count: int) -> np.ndarray:
    """At most `MOST_POINTS` of so many rows, shuffled, and the same each time."""
    return np.random.default_rng(0).choice(count, min(count, MOST_POINTS), replace=False)


def find_viewpoint(
    points: np.ndarray,
    scene: bool,
    marks: np.ndarray | None = None,
    axes: np.ndarray = _AS_GIVEN,
    turn: float = 0,
    elevation: float | None = None,
) -> tuple[Viewpoint, np.ndarray]:
    """For shuffled `points` (N, 3). Also gives which of them are in the way, (N,).

    The frame makes room for `marks` (M, 3), unless they are far out. `turn` walks the eye round
    from its usual place, in degrees. `points @ axes` have z up, and one unit along all three.
    """
    origin = np.median(points.astype(np.float64), axis=0)
    size = np.ptp(_bounds((points[:20_000] - origin) @ axes), axis=0)
    wide = scene or size[2] < 0.2 * size[:2].min()  # as land is
    azimuth, usual_elevation = _SCENE_EYE if wide else OBJECT_EYE
    # Whole quarters turn the stage, which keeps the eye on the side where walls are cut.
    quarters, rest = divmod(azimuth + turn + 90, 90)
    eye = rest - 90, usual_elevation if elevation is None else elevation
    if scene:
        axes = axes @ _squaring_turn((points[:5000] - origin) @ axes)
    axes = axes @ view_from(90 * quarters - 90, 90)
    staged = (points - origin) @ axes
    hidden = _in_the_way(staged) if scene else np.zeros(len(points), bool)
    staged, floor = staged[~hidden], _extent(staged[:, 2], 0.005)[0]
    framed = [staged] if marks is None else [staged, (marks - origin) @ axes]
    if not wide:
        framed.append(staged[:5000] * (1, 1, 0) + (0, 0, floor))
    low, high = _extent(np.vstack(framed) @ view_from(*eye), 0.04 if wide else 0.002)
    side, middle = (high - low)[:2].max() or 1, view_from(*eye) @ (low + high) / 2
    frame, level = ((high - low)[:2] / side).clip(0.25), float((floor - middle[2]) / side)
    return Viewpoint(
        origin + middle @ np.linalg.inv(axes),
        axes / side,
        eye,
        frame,
        None if wide else level,
        scene,
    ), hidden


def is_room(points: np.ndarray) -> bool:
    """Whether z-up points (N, 3), in metres, have a room's size."""
    *plan, height = np.ptp(_bounds(points), axis=0)
    return bool(2.1 < height < 6 and min(plan) > 1.5 and 1.2 * height < max(plan) < 40)


def _bounds(points: np.ndarray, strays: float = 0.005) -> np.ndarray:
    """The lowest and highest values (2, ...) but for a share of `strays` at each end."""
    return np.quantile(points, [strays, 1 - strays], axis=0)


def _extent(points: np.ndarray, strays: float) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest values, unless a few far ones would shrink all the rest."""
    core = _bounds(points[:: len(points) // 50_000 + 1], strays)
    margin = 0.3 * np.ptp(core, axis=0).max() or np.inf
    return np.maximum(points.min(0), core[0] - margin), np.minimum(points.max(0), core[1] + margin)


def _squaring_turn(points: np.ndarray) -> np.ndarray:
    """The turn about z that fits shuffled points (N, 3) in the least rectangle, long along x."""
    turns = [view_from(azimuth, 90) for azimuth in range(-180, 0)]  # from straight above
    sizes = np.array([np.ptp(_bounds(points[:5000] @ turn[:, :2]), axis=0) for turn in turns])
    return turns[np.where(sizes[:, 0] >= sizes[:, 1], sizes.prod(axis=1), np.inf).argmin()]


def _in_the_way(points: np.ndarray) -> np.ndarray:
    """Which of the squared-up points (N, 3) are a ceiling or a wall on the eye's side, (N,)."""
    low, high = _bounds(points)
    size = high - low
    if not size.all():
        return np.zeros(len(points), bool)
    scaled = (points - low) / size
    level = scaled[:, 2]  # 0 on the floor and 1 at the top
    side = int(np.clip(np.sqrt(len(points) / 20), 1, 48))  # of a grid on the floor plan
    x, y = (scaled[:, :2] * side).clip(0, side - 1).astype(int).T

    # A ceiling is something high, with open space below it and then something low.
    cell = x * side + y
    tops, bottoms = _highest(level, cell), -_highest(-level, cell)
    is_open = _highest(np.abs(level - 0.5) < 0.08, cell) == 0
    roofed = (tops > 0.6) & (bottoms < 0.4) & is_open
    hidden = np.zeros(len(points), bool)
    # Half a ceiling is common in a scan of a room. In a wide scene, as little is just trees.
    if roofed.sum() > (0.1 if size[1] < 4 * size[2] else 0.4) * np.isfinite(tops).sum():
        hidden = level > np.quantile(tops[roofed], 0.2) - 0.06

    # A near wall is what stands at the front of each strip of the plan. Its foot stays.
    upper = (level > 0.5) & ~hidden
    for strip, forward in ((x, -points[:, 1] / size[2]), (y, points[:, 0] / size[2])):
        behind = _highest(np.where(upper, forward, -np.inf), strip)[strip] - forward
        outermost = _highest(forward, strip)[strip] - forward < 0.3
        front = outermost & (np.abs(behind) < 0.12) & (level > 0.06)
        if (front & upper).any():  # a neat wall is cut thinly, to spare what stands against it
            hidden |= front & (behind < 0.005 + 4 * np.median(behind[front & upper]))
    return hidden & (hidden.mean() < 0.75)  # a facade alone hides nothing


def _highest(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The greatest of the `values` (N,) in each of the `groups` (N,), or -inf in an empty one."""
    highest = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(highest, groups, values)
    return highest
