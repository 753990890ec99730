"""Whether a scene's shape speaks against the up axis or the unit that is assumed for it.

No shape proves either, as a room in feet is a hall in metres. So what is stated is believed.
"""

from functools import partial

import numpy as np

from mpp.datasets.tilers.grid import Grid
from mpp.datasets.units import in_metres
from mpp.io.cloud import Cloud
from mpp.io.units import UNITS

_FEWEST, _MOST = 1000, 50_000  # points to judge by
_LOWEST, _USUAL, _HIGHEST = 2, 3.3, 4.5  # metres from the floor of a room to its ceiling
_LONGEST = 8  # times its height


def find_doubt(cloud: Cloud, up: str, units: str | None, up_is_stated: bool) -> str:
    """A message that asks for `--up` or `--units`, or else an empty one."""
    points = cloud.sample(_MOST) * in_metres(cloud, units)
    low, high = np.quantile(points, [0.002, 0.998], axis=0)  # without strays
    points, sides = points[((low <= points) & (points <= high)).all(1)] - low, high - low
    if len(points) < _FEWEST or not sides.min() > sides.max() / 1000:
        return ""
    axis, shortest = "xyz".index(up), int(sides.argmin())
    plan = partial(_Plan, points, sides)  # most scenes are cleared by their sides alone
    # A corridor or a corner of a room is narrower than it is high, and may look furnished sideways.
    may_lie = not up_is_stated and sides[axis] > _USUAL and sides[shortest] > _LOWEST
    if may_lie and plan(shortest).furnished() > max(plan(axis).furnished(), 0.1):
        likely = "xyz"[shortest]
        return (
            f"It seems to lie on its side: things stand as if {likely} were up, not {up}. "
            f"Pass --up {likely}, or --up {up} if that is right."
        )
    height = sides[axis] * UNITS["ft"]
    could_be_room = _LOWEST < height < _HIGHEST and sides.max() < _LONGEST * sides[axis]
    if not (units or cloud.unit) and could_be_room and plan(axis).is_room():
        return (
            f"It states no unit, and is either a hall {sides[axis]:.1f} m high or a room in feet, "
            f"{height:.1f} m high. Pass --units m or --units ft."
        )
    return ""


class _Plan:
    """A scene seen down an axis. Heights are shares of its own."""

    def __init__(self, points: np.ndarray, sides: np.ndarray, axis: int) -> None:
        self.grid = Grid(np.delete(points, axis, 1), sides.min() / 8)
        self.heights = points[:, axis] / sides[axis]

    def furnished(self) -> float:
        """The share of cells by which its lower half is fuller than its upper."""
        return float(self._holding(0.1, 0.4).mean() - self._holding(0.6, 0.9).mean())

    def is_room(self) -> bool:
        """Whether it has a floor, walls at its edge, and little else overhead."""
        tall, inner = self._holding(0.45, 0.9), self.grid.inner(np.ones(len(self.grid), bool))
        floored = self._holding(0, 0.05).mean() > 0.25 and inner.any()
        return bool(floored and tall[~inner].mean() > max(0.5, 1.5 * tall[inner].mean()))

    def _holding(self, low: float, high: float) -> np.ndarray:
        return self.grid.holding((low <= self.heights) & (self.heights < high))
