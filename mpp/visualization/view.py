"""A cloud as the pixels of a picture, ready to be painted."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mpp.visualization.shading import (
    LARGEST_IN_A_SCENE,
    ball_radius,
    daylight,
    floor_shadow,
    roundness,
    splat,
)
from mpp.visualization.viewpoint import Viewpoint, find_viewpoint, thinned_rows, view_from

MARGIN = 0.08  # around a viewpoint's frame, both sides together


class View(NamedTuple):
    filled: np.ndarray  # (H, W): whether a pixel shows a point
    rows: np.ndarray  # (F,): the point that each of those shows
    light: np.ndarray  # (F,)
    project: Callable[[np.ndarray], np.ndarray]  # xyz -> pixels from the left and top, and near
    ground: np.ndarray | float = 1  # (H, W, 1): the light behind the points

    def paint(self, colours: np.ndarray) -> np.ndarray:
        """The colours (F, 3) of `rows` -> (H, W, 3) uint8."""
        image = np.full((*self.filled.shape, 3), 255 * self.ground + 0.5, np.uint8)
        image[self.filled] = (colours * self.light[:, None]).clip(0, 255)
        return image


def look_at(
    points: np.ndarray, scene: bool, shape: tuple[int, int], marks: np.ndarray | None = None
) -> View:
    """`points` (N, 3), z up. The frame makes room for `marks` (M, 3), unless they are far out."""
    rows = thinned_rows(len(points))
    rows = rows[np.isfinite(points[rows]).all(axis=1)]
    if not len(rows):
        return View(np.zeros(shape, bool), rows, np.ones(0), lambda xyz: xyz * np.nan)
    viewpoint, hidden = find_viewpoint(points[rows], scene, marks)
    rows = rows[~hidden]
    staged = viewpoint.stage(points[rows])
    radius = ball_radius(staged, scene)
    view = photograph(viewpoint, staged, daylight(staged, radius, viewpoint.eye[0]), radius, shape)
    return view._replace(rows=rows[view.rows])


def photograph(
    viewpoint: Viewpoint,
    staged: np.ndarray,
    light: np.ndarray,
    radius: float,
    shape: tuple[int, int],
) -> View:
    """Points (N, 3) on the viewpoint's stage, as balls in their `light` (N,)."""
    pixels = float((shape[::-1] / (viewpoint.frame + MARGIN)).min())  # to a unit of the stage

    def to_pixels(staged: np.ndarray) -> np.ndarray:
        seen = staged @ view_from(*viewpoint.eye) * (pixels, -pixels, pixels)
        return seen + np.array([shape[1] / 2, shape[0] / 2, 0])

    relief = roundness(radius, viewpoint.scene)
    seal = viewpoint.scene and radius < LARGEST_IN_A_SCENE  # any sparser, and it would look ragged
    filled, rows, shade = splat(to_pixels(staged), shape, radius * pixels, relief, seal)
    view = View(filled, rows, light[rows] * shade, lambda xyz: to_pixels(viewpoint.stage(xyz)))
    if viewpoint.floor is None:
        return view
    feet = to_pixels(staged * (1, 1, 0) + (0, 0, viewpoint.floor))[:, :2]
    ground = floor_shadow(feet, staged[:, 2] - viewpoint.floor, shape)
    return view._replace(ground=ground[..., None])
