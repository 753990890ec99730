"""A file per data set, and the transforms of whole batches."""

from mpp.datasets.base import ObjectDataset
from mpp.datasets.modelnet import ModelNet40
from mpp.datasets.shapenet import ShapeNet55
from mpp.datasets.synthetic import SyntheticObjects
from mpp.datasets.transforms import RandomScale, RandomShift, SamplePoints, UnitSphere

__all__ = [
    "ModelNet40",
    "ObjectDataset",
    "RandomScale",
    "RandomShift",
    "SamplePoints",
    "ShapeNet55",
    "SyntheticObjects",
    "UnitSphere",
]
