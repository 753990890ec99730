"""Transforms of a whole batch, on its device: a dict with `points` (B, N, 3) in and out."""

from mpp.datasets.transforms.augment import RandomScale, RandomShift
from mpp.datasets.transforms.prepare import SamplePoints, UnitSphere

__all__ = ["RandomScale", "RandomShift", "SamplePoints", "UnitSphere"]
