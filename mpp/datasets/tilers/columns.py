"""Square columns from floor to ceiling, as PointNet cuts rooms."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
import scipy
import torch

from mpp.datasets.cache import Fields
from mpp.datasets.tilers.base import Block, Tiler, progress
from mpp.datasets.tilers.grid import Grid
from mpp.datasets.tilers.sizes import check_heights, check_not_small, scene_bounds
from mpp.datasets.tilers.storeys import find_storeys
from mpp.errors import UserError
from mpp.registry import TRANSFORMS

_CELL = 0.25  # metres
_SIDE = 2**16  # cells along an axis, which span the largest scene
_MARGIN = 0.001  # around a window, so that rounding leaves no point outside
_TRIES = 20
_PATCH, _PATCHES = 16, 12  # their side in metres, and their number
_THIN = 8  # a window is thin if it fills less than an eighth of a block
_DENSE, _AMPLE = 200_000, 50_000  # points in a column. S3DIS has about the second


@TRANSFORMS.register_module()
class ColumnTiler(Tiler):
    """Blocks are centred in x and y, and z is the height above their own storey's floor.

    Points are sorted by their storey and their cell of a grid, so a column is a few runs of rows.

    Args:
        size: A column's side, in metres.
        stride: Between the windows that cover a scene.
        scale: Metres in one unit of a block. The limits on a scene's size grow with it.
    """

    hard_votes = True
    floor_rule = (
        "Heights are from the floor: the lowest wide surface under each point, level or sloping. "
        "A wide sheet overhead with rooms on it starts a new storey."
    )

    def __init__(
        self,
        num_points: int = 2048,
        size: float = 1.0,
        stride: float = 0.5,
        passes: int = 3,
        scale: float = 1.0,
    ) -> None:
        super().__init__(num_points, passes)
        if not 0 < stride <= size:
            raise UserError(f"ColumnTiler needs 0 < stride <= size, got {stride} and {size}.")
        if not scale > 0:
            raise UserError(f"ColumnTiler needs a scale above 0, got {scale}.")
        self.size, self.stride, self.scale = size, stride, scale

    def check(self, points: np.ndarray) -> None:
        check_not_small(points, min(self.scale, max(self.size / 2, 1)))

    def arrange(self, points: np.ndarray, labels: np.ndarray | None = None) -> Fields:
        self._check_patches(points, *scene_bounds(points))
        local, cells = np.empty(points.shape, np.float32), np.empty(len(points), np.int64)
        for number, storey in enumerate(find_storeys(points)):
            x, y = (storey.points[:, :2] / _CELL).astype(np.int64).T
            local[storey.rows], cells[storey.rows] = storey.points, (number * _SIDE + x) * _SIDE + y
        check_heights(points, local[:, 2], self.scale)
        order = cells.argsort(kind="stable")
        extra = {"row": order} if labels is None else {"point_labels": labels[order]}
        return {"points": local[order], "cell": cells[order], **extra}

    def _check_patches(self, points: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        """A large scan in the wrong unit would take minutes to refuse, and patches of it do not."""
        side = _PATCH * self.scale
        if len(points) < _DENSE or (high - low).min() < 2 * side:
            return
        grid, rng = Grid(points[:, :2] - low[:2], side), np.random.default_rng(0)
        if len(grid) > 10 * _PATCHES:
            chosen = np.isin(grid.cell_of, grid.cell_of[rng.integers(len(points), size=_PATCHES)])
            try:
                heights = [storey.points[:, 2] for storey in find_storeys(points[chosen])]
            except UserError:  # these have no ground, which says nothing of the rest
                return
            check_heights(points, np.concatenate(heights), self.scale, share=0.3)

    def identity(self) -> list:
        return [type(self).__name__, _CELL, "storeys and slabs"]

    def label(self, points: np.ndarray, score: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Of a very dense scan a sample is labelled, and each point takes the nearest label."""
        if len(points) <= _DENSE:
            return super().label(points, score)
        local = points - scene_bounds(points)[0]
        columns = len(Grid(local, self.size / 4)) / 16
        if len(points) <= _DENSE * columns:
            return super().label(points, score)
        kept = np.random.default_rng(0).random(len(points)) < _AMPLE * columns / len(points)
        labels = super().label(points[kept], score)
        tree = scipy.spatial.KDTree(local[kept], balanced_tree=False)
        return labels[tree.query(local, workers=torch.get_num_threads())[1]]

    def locate(self, points: np.ndarray, cloud: Fields) -> np.ndarray:
        places = np.empty_like(cloud["row"])
        places[cloud["row"]] = np.arange(len(places))
        return places

    def draw(self, cloud: Fields, rng: np.random.Generator) -> Block:
        """Around a random point: the first column that is over half full, or else the fullest."""
        columns = []
        for seed in rng.integers(len(cloud["points"]), size=_TRIES):
            centre = cloud["points"][seed, :2].astype(np.float64)
            storey = cloud["cell"][seed] // _SIDE**2
            columns.append((self._rows(cloud, storey, centre, self.size / 2), centre))
            if len(columns[-1][0]) > self.num_points / 2:
                break
        rows, centre = max(columns, key=lambda column: len(column[0]))
        rows = rng.choice(rows, self.num_points, replace=len(rows) < self.num_points)
        return self._block(cloud, rows, centre)

    def cover(self, cloud: Fields, rng: np.random.Generator) -> Iterator[Block]:
        return self._blocks(cloud, rng, passes=1)

    def sweep(self, cloud: Fields, rng: np.random.Generator) -> Iterator[Block]:
        return self._blocks(cloud, rng, self.passes, thrifty=True)

    def _blocks(
        self, cloud: Fields, rng: np.random.Generator, passes: int, thrifty: bool = False
    ) -> Iterator[Block]:
        """If `thrifty` and most windows are thin, such a one is used only for a point left out."""
        windows, reach = self._windows(cloud), self.size / 2 + _MARGIN

        def inside(window: np.ndarray) -> np.ndarray:
            return self._rows(cloud, int(window[0]), window[1:], reach)

        counts = [len(inside(window)) for window in windows[:: len(windows) // 100 + 1]]
        thin = self.num_points / _THIN
        thrifty &= sum(n >= thin for n in counts) < sum(0 < n < thin for n in counts)
        if thrifty:  # windows that do not overlap go first, and leave the others nothing
            steps = np.round((windows[:, 1:] - self.size / 2) / self.stride)
            windows = windows[(steps % (self.size // self.stride)).any(1).argsort(kind="stable")]
        seen = np.zeros(len(cloud["points"]), bool)
        for window in progress(np.tile(windows, (passes, 1))):
            found = inside(window)
            if thrifty and len(found) < thin and seen[found].all():
                continue
            seen[found] = True
            for rows in self.deal(found, rng):
                yield self._block(cloud, rows, window[1:])

    def _block(self, cloud: Fields, rows: np.ndarray, centre: np.ndarray) -> Block:
        centred = cloud["points"][rows] - np.append(centre, 0)
        return Block(rows, (centred / self.scale).astype(np.float32))

    def _windows(self, cloud: Fields) -> np.ndarray:
        """The storey and the centre of each window, (W, 3)."""
        storeys = np.arange(cloud["cell"][-1] // _SIDE**2 + 2)
        windows = []
        for storey, run in enumerate(pairwise(cloud["cell"].searchsorted(storeys * _SIDE**2))):
            centres = self._centres(cloud["points"][slice(*run)], cloud["cell"][slice(*run)])
            windows.append(np.insert(centres, 0, storey, axis=1))
        return np.concatenate(windows)

    def _centres(self, points: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Those (W, 2) of a storey's windows that touch a cell with points; empty land is free."""
        corners = np.stack(np.divmod(np.unique(cells) % _SIDE**2, _SIDE), 1) * _CELL  # (cells, 2)
        extent = np.array([column.max() for column in points.T[:2]], np.float64)
        last = np.maximum(np.ceil((extent - self.size) / self.stride), 0)
        first = np.floor((corners - self.size - _MARGIN) / self.stride)
        steps = np.arange(math.ceil((self.size + _CELL + 2 * _MARGIN) / self.stride) + 2)
        windows = np.unique(first, axis=0)
        for axis in np.eye(2):
            spread = windows[:, None] + steps[:, None] * axis
            windows = np.unique(spread.reshape(-1, 2), axis=0)
        windows = np.unique(windows.clip(0, last), axis=0)
        # The last window moves back, to end where the scene does.
        return np.minimum(windows * self.stride + self.size, extent) - self.size / 2

    def _rows(self, cloud: Fields, storey: int, centre: np.ndarray, reach: float) -> np.ndarray:
        """Those within `reach` of `centre` (2,) along x and along y."""
        corners = np.array([centre - reach, centre + reach]) / _CELL
        (x0, y0), (x1, y1) = corners.clip(0, _SIDE - 2).astype(np.int64)
        strips = (storey * _SIDE + np.arange(x0, x1 + 1)) * _SIDE
        starts, ends = cloud["cell"].searchsorted(np.stack([strips + y0, strips + y1 + 1]))
        rows = np.concatenate([np.arange(*run) for run in zip(starts, ends, strict=True)])
        x, y = (np.abs(cloud["points"][rows, axis] - centre[axis : axis + 1]) for axis in (0, 1))
        return rows[(x <= reach) & (y <= reach)]
