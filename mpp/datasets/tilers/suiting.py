"""Columns of a size that suits the user's scenes."""

from collections.abc import Iterable

import numpy as np

from mpp.datasets.tilers.grid import Grid
from mpp.datasets.tilers.sizes import scene_bounds
from mpp.errors import UserError

_SIZES = (0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0, 48.0, 64.0)
_SMALLEST = 0.6  # metres across a scene


def suit_columns(scenes: Iterable[np.ndarray], num_points: int) -> dict:
    """The config of a `ColumnTiler` for z-up scenes (N, 3) in metres.

    A column is the narrowest, from 1 m, that fills a block in the typical scene. Columns far from
    a room's size are scaled to about the unit cube, where a pretrained backbone is at home.
    """
    sizes = sorted(filter(None, (_suit(points, num_points) for points in scenes)))
    if not sizes:
        raise UserError(f"The scenes are less than {_SMALLEST} m across. Check --units.")
    size = sizes[len(sizes) // 2]
    scale = size if size < 1 else max(size / 2, 1.0)
    options = {"size": size, "stride": size / 2, "passes": 1, "scale": scale}
    return {"type": "ColumnTiler", "num_points": num_points, **options}


def _suit(points: np.ndarray, num_points: int) -> float | None:
    """None for a scrap, which says nothing of the others."""
    low, high = scene_bounds(points)
    if (extent := (high - low).max()) < _SMALLEST:
        return None
    sizes = [size for size in _SIZES if 2.1 * size < extent]  # so that the scene passes `check`
    local = points - low
    for size in sizes[2:]:
        grid = Grid(local, size)
        if np.median(grid.counts[grid.cell_of]) >= num_points:  # around the typical point
            return size
    return sizes[-1]
