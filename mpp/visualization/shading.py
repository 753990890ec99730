"""Points as lit balls. Lengths are those of a `Viewpoint`'s stage, unless they are in pixels."""

import cv2
import numpy as np

from mpp.visualization.viewpoint import view_from

LARGEST_IN_A_SCENE = 0.009  # ball radius
_LAMPS = 36
_ROW_BITS, _DEPTH_STEPS = 24, 16  # of a z-buffer's entry; the steps are to a pixel


def ball_radius(points: np.ndarray, solid: bool) -> float:
    """For shuffled points (N, 3): dense ones merge into a surface, and sparse ones stay apart."""
    columns = np.ascontiguousarray(points.T)
    gaps = [_fourth_gap(np.square(columns - point[:, None]).sum(0)) for point in points[:64]]
    spacing = float(np.quantile(gaps or [1], 0.7))
    apart = max(np.sqrt(spacing * (0.006 if solid else 0.0036)), 0.006)
    return float(np.clip(min(1.2 * spacing, apart), 0.0011, LARGEST_IN_A_SCENE if solid else 0.015))


def _fourth_gap(squares: np.ndarray) -> float:
    """To the fourth neighbour. Copies count once, as overlapping patches are no denser."""
    count = min(len(squares), 40)
    nearest = np.unique(np.partition(squares, count - 1)[:count].round(10))
    return np.sqrt(nearest[:5][-1]) or 1


def roundness(radius: float, solid: bool) -> float:
    """How much a ball is shaded as one, from 0 to 1. On small ones that would only be noise."""
    return float(np.interp(radius, [0.003, 0.009], [0.1, 0.45 if solid else 1]))


def daylight(points: np.ndarray, radius: float, azimuth: float) -> np.ndarray:
    """The light (N,), up to 1, from a sky that is brightest above the eye's left shoulder.

    Lamps all over the sky each cast a shadow map, which shades a surface without its normals.
    """
    cell = max(1.5 * radius, 0.003)
    side = int(2 / cell) + 1
    heights = np.degrees(np.arcsin(np.linspace(-0.15, 0.98, _LAMPS)))
    lamps = [view_from(137.5 * place, height) for place, height in enumerate(heights)]  # a spiral
    sun = view_from(azimuth - 40, 50)[:, 2]
    powers = np.array([0.25 + max(lamp[:, 2] @ sun, 0) ** 3 for lamp in lamps], np.float32)
    light, scaled = np.zeros(len(points), np.float32), np.ascontiguousarray(points.T) / cell
    # Each point has a grid of its own, so that the maps' cells leave no pattern on a surface.
    middle = side / 2 + np.random.default_rng(0).random((2, len(points)), np.float32) - 0.5
    for lamp, power in zip(lamps, powers / powers.sum(), strict=True):
        seen = lamp.T.astype(np.float32) @ scaled  # (3, N)
        column, row = (seen[:2] + middle).clip(0, side - 1).astype(np.int32)
        cells, nearest = row * side + column, np.full(side * side, -np.inf, np.float32)
        np.maximum.at(nearest, cells, seen[2])
        light += power * (1.3 - 0.22 * (nearest[cells] - seen[2])).clip(0, 1)
    return 0.42 + 0.58 * (light / 0.88).clip(0, 1)


def splat(
    seen: np.ndarray, shape: tuple[int, int], radius: float, relief: float, seal: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw points (N, 3), in pixels from the left and top and near, as balls.

    With `seal`, small gaps between them are closed, so that a floor or a wall looks whole.

    Returns:
        Whether each pixel shows one (H, W), the point that each of those shows (F,), and its
        shade there (F,), in which the ball's own has the weight `relief`.
    """
    reach = int(radius)
    height, width = shape[0] + 2 * reach, shape[1] + 2 * reach  # a border for the balls' rims
    (rows,) = np.nonzero(((seen[:, :2] >= 0) & (seen[:, :2] < shape[::-1])).all(1))
    x, y = seen[rows, :2].astype(int).T + reach
    # An entry is a depth followed by a row, so that the greatest says which point is in front.
    depths = (seen[rows, 2].clip(-1e6, 1e6) * _DEPTH_STEPS).astype(np.int64) + 2**30
    entries = np.zeros(height * width, np.int64)
    np.maximum.at(entries, y * width + x, depths << _ROW_BITS | rows)
    centres = np.flatnonzero(entries)
    tops = entries[centres]
    for down, right in np.argwhere(np.ones((2 * reach + 1,) * 2)) - reach:
        if (square := radius**2 - down**2 - right**2) > 0:
            bulge, pixels = int(square**0.5 * _DEPTH_STEPS), centres + (down * width + right)
            np.maximum.at(entries, pixels, tops + (bulge << _ROW_BITS))
    entries = entries.reshape(height, width)[reach : height - reach, reach : width - reach]
    owners = np.where(entries > 0, entries & (2**_ROW_BITS - 1), -1).astype(np.float32)
    if seal:
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 3,) * 2)
        owners = np.where(owners < 0, cv2.morphologyEx(owners, cv2.MORPH_CLOSE, disc), owners)
    filled = owners >= 0
    shown = owners[filled].astype(np.int32)

    y, x = filled.nonzero()
    centre = np.floor(seen[:, :2]).astype(np.float32)[shown]
    right, down = (x.astype(np.float32) - centre[:, 0], y.astype(np.float32) - centre[:, 1])
    near = np.sqrt((radius**2 - right**2 - down**2).clip(0))
    facing = ((0.77 * near - 0.4 * right - 0.5 * down) / radius).clip(0)  # to a lamp up left
    facing[near == 0] = 0.6  # in a gap
    return filled, shown, 1 + relief * (0.5 * facing - 0.36 + 0.1 * facing**24)


def floor_shadow(feet: np.ndarray, heights: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The light (H, W) on a floor under points at `heights` (N,), with `feet` (N, 2) in pixels."""
    step = max(shape) / 96
    coarse = int(shape[0] / step) + 1, int(shape[1] / step) + 1
    x, y = (feet / step).clip(0, np.array(coarse[::-1]) - 1).astype(int).T
    dark: np.ndarray = np.zeros(coarse, np.float32)
    np.maximum.at(dark, (y, x), (0.5 + 0.5 * np.exp(-heights.clip(0) / 0.08)).astype(np.float32))
    dark = cv2.GaussianBlur(cv2.dilate(dark, np.ones((2, 2))), (0, 0), 2.4, sigmaY=1.5)
    for axis, count in enumerate(coarse):  # it fades before the picture ends
        fade = (np.minimum(np.arange(count), np.arange(count)[::-1]) / 4).clip(0, 1)
        dark *= np.expand_dims(fade, 1 - axis)
    return 1 - 0.26 * cv2.resize(dark, shape[::-1], interpolation=cv2.INTER_CUBIC).clip(0)
