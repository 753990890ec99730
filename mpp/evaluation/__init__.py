"""Metrics."""

from mpp.evaluation.base import Metric
from mpp.evaluation.pretext import PositionError, PretextLoss

__all__ = ["Metric", "PositionError", "PretextLoss"]
