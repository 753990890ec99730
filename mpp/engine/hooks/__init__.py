"""Hooks."""

from mpp.engine.hooks.checkpoint import CheckpointHook
from mpp.engine.hooks.confusion import ConfusionMatrixHook
from mpp.engine.hooks.detection import DetectionHook
from mpp.engine.hooks.early_stopping import EarlyStoppingHook
from mpp.engine.hooks.history import HistoryHook
from mpp.engine.hooks.norm_momentum import NormMomentumHook
from mpp.engine.hooks.probe import ProbeHook
from mpp.engine.hooks.reconstruction import ReconstructionHook
from mpp.engine.hooks.segmentation import SegmentationHook, SubmissionHook
from mpp.engine.hooks.settle_norms import SettleNormsHook
from mpp.engine.hooks.step_logger import StepLoggerHook
from mpp.engine.hooks.summary import SummaryHook

__all__ = [
    "CheckpointHook",
    "ConfusionMatrixHook",
    "DetectionHook",
    "EarlyStoppingHook",
    "HistoryHook",
    "NormMomentumHook",
    "ProbeHook",
    "ReconstructionHook",
    "SegmentationHook",
    "SettleNormsHook",
    "StepLoggerHook",
    "SubmissionHook",
    "SummaryHook",
]
