"""Transforms of a whole batch, on its device: a dict with `points` (B, N, 3) in and out."""

from mpp.datasets.transforms.augment import RandomJitter, RandomScale, RandomShift, RandomTurn
from mpp.datasets.transforms.prepare import SamplePoints, ThinPoints, UnitSphere

__all__ = [
    "RandomJitter",
    "RandomScale",
    "RandomShift",
    "RandomTurn",
    "SamplePoints",
    "ThinPoints",
    "UnitSphere",
]
