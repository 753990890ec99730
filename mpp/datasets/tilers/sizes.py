"""Refusing a size that no scene has. The clouds are z-up, and should be in metres.

`scale` says how much larger than rooms and streets a model's scenes are.
"""

import numpy as np

from mpp.errors import UserError
from mpp.io.units import UNITS

MAX_EXTENT = 16_000  # along any axis
_OBJECT = 2.05  # no side of a shape on the unit sphere is longer, and a room's height is
_HALL, _TOWER = 30, 120  # nine tenths of a scene lie lower: indoors, and anywhere
_STOREY = 3
_MAX_RANGE = 100  # from the sensor, for half of a scan
_MAX_ROOM = 100  # across


def scene_bounds(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest corner of a cloud that can be tiled, in float64."""
    if points.ndim != 2 or points.shape[1] != 3 or not len(points):
        raise UserError(f"A scene is at least one point, as (N, 3), and not {points.shape}.")
    low, high = np.array([(column.min(), column.max()) for column in points.T], np.float64).T
    if not np.isfinite([low, high]).all():
        raise UserError("The scene has coordinates that are NaN or infinite.")
    if (extent := (high - low).max()) > MAX_EXTENT:
        raise UserError(
            f"The scene is {extent:,.0f} m across, and the limit is {MAX_EXTENT:,}. "
            + (_advice(points) or "Give it without stray points, or in pieces.")
        )
    return low, high


def check_not_small(points: np.ndarray, scale: float = 1) -> None:
    low, high = scene_bounds(points)
    if (extent := (high - low).max()) <= _OBJECT * scale:
        raise UserError(
            f"The cloud is {extent:.3g} m across, and this model takes scenes of over "
            f"{_OBJECT * scale:.3g} m. Check --units. A scene that was normalised needs its true "
            "size back, and a single object needs an object model."
        )


def check_heights(
    points: np.ndarray, heights: np.ndarray, scale: float = 1, share: float = 0.1
) -> None:
    """Of some of the points' `heights` above their floors, only a `share` may be over the limit."""
    limit = min(_HALL * max(scale, 1), _TOWER)
    if np.count_nonzero(heights > limit) > share * len(heights):
        raise UserError(
            f"The scene rises {np.quantile(heights, 0.95):,.0f} m above its floor, and this model "
            f"takes up to {limit:.0f}. " + (_advice(points) or "Check --units and --up.")
        )


def check_scan(points: np.ndarray, scale: float = 1, centred: bool = False) -> None:
    """For a lidar scan. Unless the model sees it `centred`, the sensor is at the origin."""
    scale, (x, y, z) = max(scale, 1), _spread(points)
    if z > 2 * _HALL * scale or z > max(_HALL / 3, 3 * min(x, y)):
        raise UserError(
            f"The scan is {x:,.0f} x {y:,.0f} m wide and {z:,.0f} m high, which no street is. "
            + (_advice(points) or "Check --units and --up.")
        )
    reach = np.median(np.linalg.norm(_sample(points), axis=1))
    if not centred and reach > _MAX_RANGE * scale:
        raise UserError(
            f"Half of the scan is over {reach:,.0f} m from the origin. This model takes single "
            "scans with the sensor at the origin. Move it there, or check --units."
        )


def check_room(points: np.ndarray) -> None:
    """For a detector, which sees a room whole."""
    check_not_small(points)
    x, y, z = _spread(points)
    if max(x, y) > _MAX_ROOM or z > _HALL:
        raise UserError(
            f"The scene is {x:,.0f} x {y:,.0f} m wide and {z:,.0f} m high. A detector takes a room "
            f"of up to {_MAX_ROOM} m across and {_HALL} m high. "
            + (_advice(points) or "Check --units, or give it in pieces.")
        )


def _sample(points: np.ndarray) -> np.ndarray:
    return points[:: len(points) // 100_000 + 1].astype(np.float64)


def _spread(points: np.ndarray) -> np.ndarray:
    """The size (3,) of the cloud without its stray points."""
    return np.ptp(np.quantile(_sample(points), [0.02, 0.98], axis=0), axis=0)


def _advice(points: np.ndarray) -> str:
    """The options, if any, that make the cloud lie flat and about as high as a storey."""
    spread = _spread(points)
    up = int(spread.argmin()) if spread[2] > 2 * spread.min() else 2
    height, advice = spread[up], []
    if height > _HALL:
        units = min(("in", "cm", "mm"), key=lambda u: abs(np.log(height * UNITS[u] / _STOREY)))
        advice.append(f"With --units {units} it would be {height * UNITS[units]:.3g} m high.")
    if up != 2:
        advice.append("It seems to lie on its side: check --up.")
    return " ".join(advice)
