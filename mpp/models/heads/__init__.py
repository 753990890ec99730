"""From features to a task's output."""

from mpp.models.heads.classification import ClassificationHead
from mpp.models.heads.position import PositionHead

__all__ = ["ClassificationHead", "PositionHead"]
