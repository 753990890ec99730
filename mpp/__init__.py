"""Self-supervised learning on point clouds."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without torch.
    if name == "ops":
        return import_module("mpp.ops")
    if name == "read_points":
        return import_module("mpp.io.reading").read_points
    if name in ("get_model", "list_models"):
        return getattr(import_module("mpp.apis.models"), name)
    raise AttributeError(f"module 'mpp' has no attribute {name!r}")
