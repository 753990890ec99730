"""The pretraining methods."""

from mpp.models.selfsup.point_mpp import PointMPP

__all__ = ["PointMPP"]
