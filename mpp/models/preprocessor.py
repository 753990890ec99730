"""From a data set's batch to a model's input."""

from collections.abc import Sequence

from mmengine.model import BaseDataPreprocessor
from torch import nn

from mpp.models.layers.precision import full_precision
from mpp.ops.axes import checked_axis, turn_up
from mpp.registry import MODELS, TRANSFORMS


@MODELS.register_module()
class PointPreprocessor(BaseDataPreprocessor):
    """Moves a batch to the device, and there prepares and augments it whole.

    Args:
        up: The model's up axis. Data sets give z-up points.
        transforms: How the model's input is always prepared.
        augmentations: What follows in training.
    """

    def __init__(
        self, up: str = "z", transforms: Sequence[dict] = (), augmentations: Sequence[dict] = ()
    ) -> None:
        super().__init__()
        self.up = checked_axis(up)
        self.transforms = nn.Sequential(*map(TRANSFORMS.build, transforms or ()))
        self.augmentations = nn.Sequential(*map(TRANSFORMS.build, augmentations or ()))

    def forward(self, data: dict, training: bool = False) -> dict:
        batch = {key: self.cast_data(values) for key, values in data.items()}
        with full_precision(batch["points"]):
            batch["points"] = turn_up(batch["points"].float(), "z", self.up)
            batch = self.transforms(batch)
            if training:
                batch = self.augmentations(batch)
        return {"inputs": batch.pop("points"), "data_samples": batch}
