"""Bringing an object of any size, place and unit to what a model takes."""

from typing import NamedTuple

import numpy as np
import torch

from mpp.datasets.units import in_metres
from mpp.io.cloud import Cloud
from mpp.ops import farthest_point_sample

_CANDIDATES = 8  # for each point kept. Choosing among more would only cost time


class Fitted(NamedTuple):
    points: np.ndarray  # (count, 3) float32, as the model takes them, with the file's axes
    centre: np.ndarray  # (3,) float64, in the file's coordinates
    radius: float | np.ndarray  # the file's length that became 1, or one for each axis

    def from_file(self, points: np.ndarray) -> np.ndarray:
        return ((points - self.centre) / self.radius).astype(np.float32)

    def to_file(self, points: np.ndarray) -> np.ndarray:
        return points.astype(np.float64) * self.radius + self.centre


def fit_object(
    cloud: Cloud,
    count: int,
    farthest: bool = True,
    normalise: bool = True,
    units: str | None = None,
) -> Fitted:
    """The `farthest` points, or else random ones. A cloud with too few repeats its points.

    They go to the unit sphere, or without `normalise` stay where they are, in metres.
    """
    metres = in_metres(cloud, units)  # a survey may be in feet across and in metres up
    points = cloud.sample(_CANDIDATES * count if farthest else count) * metres
    if not farthest:
        points = np.random.RandomState(0).permutation(points)
    elif len(points) > count:
        candidates = torch.from_numpy(_on_unit_sphere(points).points)
        points = points[farthest_point_sample(candidates[None], count)[0]]
    points = np.resize(points, (count, 3))
    if not normalise:
        return Fitted(points.astype(np.float32), np.zeros(3), 1 / metres)
    points, centre, radius = _on_unit_sphere(points)
    return Fitted(points, centre / metres, radius / metres)


def _on_unit_sphere(points: np.ndarray) -> Fitted:
    centre = points.mean(0)
    frame = Fitted(points, centre, float(np.linalg.norm(points - centre, axis=1).max()) or 1.0)
    return frame._replace(points=frame.from_file(points))
