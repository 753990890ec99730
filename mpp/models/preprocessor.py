"""From a data set's batch to a model's input."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from mmengine.model import BaseDataPreprocessor
from torch import Tensor, nn

from mpp.datasets.transforms import SamplePoints
from mpp.models.layers.precision import full_precision
from mpp.ops.axes import checked_axis, turn_up
from mpp.registry import MODELS, TRANSFORMS
from mpp.seeding import draw_per_sample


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
        batch = self._move(data)
        with full_precision(batch["points"]):
            batch = self.transforms(batch)
            if training:
                batch = self.augmentations(batch)
        return {"inputs": batch.pop("points"), "data_samples": batch}

    def draw_views(self, data: dict, count: int) -> Tensor:
        """Each cloud `count` times, sampled and augmented as in training: (count, B, N, 3).

        The steps before `SamplePoints` run once. The draws depend only on a sample's `index`.
        """
        steps = list(self.transforms)
        cut = next((i for i, s in enumerate(steps) if isinstance(s, SamplePoints)), len(steps))
        vary = deepcopy(nn.Sequential(*steps[cut:], *self.augmentations)).cpu().train()
        points = self.transforms[:cut](self._move(data))["points"]
        views = draw_per_sample(
            lambda cloud: vary({"points": cloud.expand(count, -1, -1)})["points"],
            points,
            data.get("index", torch.zeros(len(points), dtype=torch.long)),
        )
        return torch.stack(views, 1).to(points.device)

    def _move(self, data: dict) -> dict:
        batch = {key: self.cast_data(values) for key, values in data.items()}
        return batch | {"points": turn_up(batch["points"].float(), "z", self.up)}
