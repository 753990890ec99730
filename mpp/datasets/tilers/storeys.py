"""Parting a building into storeys, each with its own floor. All is in metres."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

from mpp.datasets.tilers.grid import Grid
from mpp.datasets.tilers.ground import (
    ROOM,
    SLICE,
    STANDING,
    follow_ground,
    ground_grid,
    level_floor,
)

_LOWEST, _HIGHEST = 19, 300  # slices from a floor to its ceiling
_WALL = round(STANDING / SLICE)
_COARSEST = 1.5  # a cell's side. Sparser scans show no rooms


class Storey(NamedTuple):
    rows: np.ndarray  # (M,), of the scene
    points: np.ndarray  # (M, 3) float32: x and y from its corner, and z from its floor
    floor: tuple[float, float]  # its lowest and highest z in the scene. Equal where it is level


def find_storeys(points: np.ndarray) -> Iterator[Storey]:
    """Those of a z-up scene (N, 3), from the lowest. Each comes out as it would alone."""
    waiting = [np.arange(len(points))]
    while waiting:
        rows = waiting.pop()
        part = points[rows] if len(rows) < len(points) else points
        floor = level_floor(part[:, 2])
        origin = np.array([part[:, 0].min(), part[:, 1].min(), floor], np.float64)
        local = (part - origin).astype(np.float32)  # subtracted in float64
        grid, span = ground_grid(local), (floor, floor)
        upstairs = _over_slab(local[:, 2], grid)
        if upstairs is None and (ground := follow_ground(local, grid)) is not None:
            # What overhangs a level floor passes for higher ground, until its storey is found.
            lowest = np.quantile(ground, 0.05)
            if np.mean((ground < lowest + 2 * SLICE) | (ground > lowest + _LOWEST * SLICE)) > 0.95:
                upstairs = _Slices(local[:, 2] - lowest, grid).upstairs()
            local[:, 2] -= ground
            span = floor + ground.min(), floor + ground.max()
        if upstairs is None:
            upstairs = _Slices(local[:, 2], grid).upstairs()
        if upstairs is None:
            yield Storey(rows, local, span)
        else:
            waiting += [rows[upstairs], rows[~upstairs]]


def _over_slab(heights: np.ndarray, grid: Grid) -> np.ndarray | None:
    """Which points (N,) lie over a gap through the whole scene, with a floor and walls on top.

    No scanner sees into a slab, so this shows however sparse or ragged the floor is.
    """
    if grid.side > _COARSEST:
        return None
    slices = (heights / SLICE).clip(0, _HIGHEST + _WALL).astype(np.int32)
    counts = np.bincount(slices)
    for gap in range(_LOWEST, len(counts) - _WALL - 1):
        above = counts[gap + 1 : gap + 1 + _WALL]
        wall = np.median(above)  # the points in a slice
        is_gap = wall >= 6 and counts[gap] <= min(wall / 50, above[0])
        if is_gap and above[:3].max() >= 2 * wall and above[2:].all() and counts[:_WALL].all():
            floor, below = (
                grid.holding(rows) for rows in (abs(slices - gap - 2) < 2, slices < gap)
            )
            if (floor & below).sum() > min(floor.sum(), below.sum()) / 2:  # unlike under a roof
                return slices > gap
    return None


class _Slices:
    """How many points each cell has in each slice of height above the lowest floor."""

    def __init__(self, heights: np.ndarray, grid: Grid) -> None:
        self.heights, self.grid = heights, grid
        count = _HIGHEST + 3 * _WALL
        self.slice_of = (heights / SLICE).clip(0, count - 1).astype(np.int32)
        entries = np.ones(len(heights), np.int32), (self.slice_of, grid.cell_of)
        self.crowds = scipy.sparse.csr_array(entries, (count, len(grid)))

    def upstairs(self) -> np.ndarray | None:
        """Which points (N,) are on or over the next floor: a sheet overhead with rooms on it."""
        top = min(int(self.slice_of.max()), _HIGHEST + _WALL)
        if self.grid.side > _COARSEST or top < _LOWEST + _WALL:
            return None
        sheets = {level: self._sheet(level) for level in range(_LOWEST, top + 1)}
        sheets = {level: cells for level, cells in sheets.items() if cells.any()}
        for first, ceiling in sheets.items():
            roofs = [cells for level, cells in sheets.items() if level >= first + _LOWEST]
            roofed = np.any([np.zeros_like(ceiling), *roofs], 0)
            rooms = ceiling & roofed
            if rooms.sum() < ROOM:  # as in scans that leave out the ceilings
                rooms, roofed = self._walled(ceiling, first), np.ones_like(roofed)
            if (rooms & self._within(0, _WALL)).sum() < ROOM:  # a roof has no floor beneath it
                continue
            for level in range(first + _WALL, first - 1, -1):  # a slab may show both its faces
                floor = sheets.get(level, False) & roofed
                if (floor & rooms).sum() > rooms.sum() / 2 and self._is_floor(rooms, first, level):
                    return self._over(rooms | floor, level)
        return None

    def _within(self, start: int, stop: int | None = None) -> np.ndarray:
        """The cells (C,) with a point in these slices."""
        return self.crowds[start:stop].sum(0) > 0

    def _sheet(self, level: int) -> np.ndarray:
        """The cells (C,) of a wide, thin surface whose fullest slice is this. Walls are narrow."""
        cells = self._within(level - 1, level + 2)
        if not (inner := self.grid.inner(cells)).any():
            return inner
        cells = self.grid.opened(cells, 1)
        counts = self.crowds[level - _WALL : level + _WALL] @ cells
        # Foliage is wide too, but no more crowded than the slices around it.
        thin = counts[_WALL] >= max(3 * np.median(counts), *counts[_WALL - 1 : _WALL + 2])
        return cells & (thin and cells.sum() >= ROOM)

    def _walled(self, sheet: np.ndarray, level: int) -> np.ndarray:
        """The part of a sheet between the walls that stand on it."""
        walls = self.grid.centres[sheet & self._within(level + _WALL)]
        low, high = walls.min(0, initial=np.inf), walls.max(0, initial=-np.inf)
        return sheet & ((low <= self.grid.centres) & (self.grid.centres <= high)).all(1)

    def _is_floor(self, rooms: np.ndarray, ceiling: int, level: int) -> bool:
        """Whether the sheet at `level` is one, where the lowest sheet overhead is at `ceiling`."""
        inner = self.grid.inner(rooms)
        if not (self.crowds[level : level + _WALL] @ rooms).all():  # no walls: a hanging panel
            return False
        if level >= ceiling + 3:  # a slab's upper face has a gap beneath it, and a table has legs
            beneath = (self.crowds[level - 2 : level] > 0) @ inner.astype(int)
            return bool(beneath.min() <= inner.sum() / 20)
        # Of a single sheet more is asked, since shelves are narrow and a low ceiling is bare.
        furnished = (inner & self._within(level + 2, level + _WALL)).sum() > inner.sum() / 10
        return bool(level > ceiling or (furnished and self.grid.opened(rooms, 2).any()))

    def _over(self, rooms: np.ndarray, level: int) -> np.ndarray:
        """The points (N,) from the floor up. A tall hall beside the rooms stays whole."""
        grid, span = self.grid, ((level - 4) * SLICE, (level + 2) * SLICE)
        # The cut is just under the highest crowd, since a thin slab's faces share a slice or two.
        counts, edges = np.histogram(self.heights[rooms[grid.cell_of]], 24, span)
        crowd = np.flatnonzero(counts >= counts[12:].max() / 2)[-1]
        sparse = counts[:crowd] <= counts[:crowd].min() + counts[crowd] / 20
        high = self.heights > edges[np.flatnonzero(sparse)[-1]] + SLICE / 8
        # Outer walls join the rooms, and so does furniture that hid the floor.
        rest = grid.holding(high) & ~rooms
        regions = grid.regions(rest[:, None] & rest[grid.around])
        beside = rest & rooms[grid.around].any(1)
        hall = np.isin(regions, regions[grid.opened(rest, 2)])
        rooms = rooms | np.isin(regions, regions[beside]) & ~hall
        return high & rooms[grid.cell_of]
