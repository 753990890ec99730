"""Running weights on the user's own files and arrays."""

from inspect import signature
from pathlib import Path
from typing import Any

from torch import nn

from mpp.apis.inference.base import Inferencer, is_single
from mpp.apis.inference.classification import ClassificationInferencer
from mpp.apis.inference.detection import DetectionInferencer
from mpp.apis.inference.features import FeatureExtractor
from mpp.apis.inference.segmentation import SegmentationInferencer
from mpp.apis.models import as_model
from mpp.errors import UserError

__all__ = [
    "ClassificationInferencer",
    "DetectionInferencer",
    "FeatureExtractor",
    "Inferencer",
    "SegmentationInferencer",
    "inference_model",
    "load_inferencer",
]

_KINDS = ClassificationInferencer, SegmentationInferencer, DetectionInferencer, FeatureExtractor


def load_inferencer(
    model: str | Path | nn.Module, pretrained: bool | str | Path = True, **options: Any
) -> Any:
    """The inferencer of the model's task. A pretrained encoder gets a `FeatureExtractor`.

    `options` are those of the inferencer. None stands for one that is left out.
    """
    built = as_model(model, pretrained)
    kind = next(kind for kind in _KINDS if isinstance(built, kind.task))
    options = {name: value for name, value in options.items() if value is not None}
    for name in options.keys() - {*signature(kind).parameters, *signature(Inferencer).parameters}:
        raise UserError(f"A {type(built).__name__} takes no --{name.replace('_', '-')}.")
    if built is not model:  # else the inferencer would leave it where it was loaded
        options.setdefault("device", "auto")
    return kind(built, **options)


def inference_model(model: str | Path | nn.Module, inputs: Any, **options: Any) -> Any:
    """The result for one file or array, or a list of them for a list, batch, folder or glob."""
    calling = {k: options.pop(k) for k in ("return_datasamples", "batch_size") if k in options}
    results = load_inferencer(model, **options)(inputs, **calling)
    return results[0] if is_single(inputs) else results
