"""Hooks."""

from mpp.engine.hooks.checkpoint import CheckpointHook
from mpp.engine.hooks.reconstruction import ReconstructionHook
from mpp.engine.hooks.summary import SummaryHook

__all__ = ["CheckpointHook", "ReconstructionHook", "SummaryHook"]
