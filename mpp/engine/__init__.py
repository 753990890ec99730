"""What mmengine's Runner needs from us. No other package extends the Runner."""

from mpp.engine.hooks import CheckpointHook, ReconstructionHook, SummaryHook
from mpp.engine.loops import TrainLoop
from mpp.engine.optimizers import OptimConstructor
from mpp.engine.precision import PrecisionOptimWrapper
from mpp.engine.runner import Runner
from mpp.engine.schedulers import WarmupCosineLR

__all__ = [
    "CheckpointHook",
    "OptimConstructor",
    "PrecisionOptimWrapper",
    "ReconstructionHook",
    "Runner",
    "SummaryHook",
    "TrainLoop",
    "WarmupCosineLR",
]
