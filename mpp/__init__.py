"""Self-supervised learning on point clouds."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_EXPORTS = {
    "io.reading": ("read_points",),
    "apis.configs": ("load_config",),
    "apis.models": ("get_model", "list_models"),
    "apis.inference": (
        "ClassificationInferencer",
        "DetectionInferencer",
        "FeatureExtractor",
        "SegmentationInferencer",
        "inference_model",
    ),
}
__all__ = ["ops"]
__all__ += [name for names in _EXPORTS.values() for name in names]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without torch.
    if name == "ops":
        return import_module("mpp.ops")
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"mpp.{module}"), name)
    raise AttributeError(f"module 'mpp' has no attribute {name!r}")
