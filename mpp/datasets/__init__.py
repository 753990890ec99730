"""A file per data set, and the transforms of whole batches."""

from mpp.datasets.base import ObjectDataset
from mpp.datasets.fewshot import ModelNetFewShot
from mpp.datasets.modelnet import ModelNet40
from mpp.datasets.pointda import PointDA10
from mpp.datasets.scanobjectnn import ScanObjectNN
from mpp.datasets.shapenet import ShapeNet55
from mpp.datasets.synthetic import SyntheticObjects
from mpp.datasets.transforms import (
    RandomJitter,
    RandomScale,
    RandomShift,
    RandomTurn,
    SamplePoints,
    ThinPoints,
    UnitSphere,
)

__all__ = [
    "ModelNet40",
    "ModelNetFewShot",
    "ObjectDataset",
    "PointDA10",
    "RandomJitter",
    "RandomScale",
    "RandomShift",
    "RandomTurn",
    "SamplePoints",
    "ScanObjectNN",
    "ShapeNet55",
    "SyntheticObjects",
    "ThinPoints",
    "UnitSphere",
]
