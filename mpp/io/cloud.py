"""What a file of points holds, whatever its format."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from mpp.errors import UserError

COLOURS = ("red", "green", "blue")  # fields of uint8, where a file has colours


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points, or the vertices of a mesh, in the file's own order, coordinates and precision.

    Attributes:
        stored: (M, 3) float32 or float64: every point of the file, finite or not.
        fields: Its other values by name, each with a row for each stored point.
        faces: A mesh's triangles (F, 3), as rows of `stored`.
        unit: Metres in one unit along x, y and z, where the file says.
        path: None for a cloud that came as an array.
        raw_colours: The colours as the file has them, where `fields` has them scaled to uint8.
    """

    stored: np.ndarray
    fields: dict[str, np.ndarray] = field(default_factory=dict)
    faces: np.ndarray | None = None
    unit: tuple[float, float, float] | None = None
    path: Path | None = None
    raw_colours: dict[str, np.ndarray] = field(default_factory=dict)

    @cached_property
    def finite(self) -> np.ndarray:
        """(M,): which stored points are in `xyz`."""
        x, y, z = np.isfinite(self.stored).T
        return x & y & z

    @cached_property
    def xyz(self) -> np.ndarray:
        """(N, 3): the finite points."""
        return self.stored[self.finite] if self.dropped else self.stored

    @property
    def dropped(self) -> int:
        return len(self.stored) - int(np.count_nonzero(self.finite))

    def lined_up(self, values: np.ndarray, missing: float) -> np.ndarray:
        """Values for `xyz`, (N, ...) -> for the stored points, with `missing` for the dropped."""
        if not self.dropped:
            return values
        rows = np.full((len(self.stored), *values.shape[1:]), missing, values.dtype)
        rows[self.finite] = values
        return rows

    def sample(self, count: int, seed: int = 0) -> np.ndarray:
        """`count` points on a mesh, by area. Of a cloud, at most that many, in their order."""
        if self.faces is not None:
            return self.sample_faces(count, seed)[0]
        if len(self.xyz) <= count:
            return self.xyz
        # RandomState's stream is frozen, so an upgrade of NumPy does not change an answer.
        return self.xyz[np.sort(np.random.RandomState(seed).permutation(len(self.xyz))[:count])]

    def sample_faces(self, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Points by area, the triangle that each is on, and its corners' weights: each (N, 3)."""
        random = np.random.RandomState(seed)
        faces = np.empty((0, 3), np.int64) if self.faces is None else self.faces
        faces = faces[self.finite[faces].all(1)] if self.dropped else faces
        # With the axes first, each (3, F), NumPy's loops are long ones.
        first, *others = (self.stored.take(row, 0).T.astype(np.float64, "C") for row in faces.T)
        left, right = (corner - first for corner in others)
        areas = np.linalg.norm(np.cross(left, right, axis=0), axis=0).cumsum()
        if not len(areas) or not 0 < areas[-1] < np.inf:
            raise UserError("The mesh's faces have no area. Save its vertices alone, as a cloud.")
        chosen = areas.searchsorted(random.random_sample(count) * areas[-1], side="right")
        weights = random.random_sample((count, 2)).T.copy()
        u, v = np.where(weights.sum(0) > 1, 1 - weights, weights)
        points = first.take(chosen, 1) + (u * left.take(chosen, 1) + v * right.take(chosen, 1))
        return np.stack(points, 1), faces.take(chosen, 0), np.stack([1 - (u + v), u, v], 1)
