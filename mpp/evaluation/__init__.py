"""Metrics and probes."""

from mpp.evaluation.accuracy import Accuracy
from mpp.evaluation.base import Metric
from mpp.evaluation.pretext import PositionError, PretextLoss

__all__ = ["Accuracy", "Metric", "PositionError", "PretextLoss"]
