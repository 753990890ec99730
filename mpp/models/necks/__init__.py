"""Modules between the backbone and a head, used in pretraining only."""

from mpp.models.necks.position_inquiry import PositionInquiry

__all__ = ["PositionInquiry"]
