"""From patches to vectors: one for the content, one for the position."""

from mpp.models.embedders.mini_pointnet import MiniPointNet
from mpp.models.embedders.position import PositionMLP

__all__ = ["MiniPointNet", "PositionMLP"]
