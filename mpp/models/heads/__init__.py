"""From features to a task's output."""

from mpp.models.heads.position import PositionHead

__all__ = ["PositionHead"]
