"""From a data set's batch to a model's input."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Annotated

import numpy as np
import torch
from mmengine.model import BaseDataPreprocessor
from torch import Tensor, nn

from mpp.datasets.transforms import DrawPoints, SamplePoints, ThinPoints
from mpp.errors import UserError
from mpp.models.layers.precision import full_precision
from mpp.models.settings import checked, list_of
from mpp.ops import turn_boxes_up, turn_up
from mpp.ops.axes import checked_axis
from mpp.registry import MODELS, TRANSFORMS
from mpp.rules import OPTIONS
from mpp.seeding import draw_per_sample

_FOLLOWING_UP = "RandomTurn", "RandomFlip", "RandomPose"
Steps = Annotated[Sequence[dict], list_of(OPTIONS)]


@MODELS.register_module()
class PointPreprocessor(BaseDataPreprocessor):
    """Moves a batch to the device, and there prepares and augments it whole.

    Args:
        up: The model's up axis. Data sets give z-up points.
        transforms: How the model's input is always prepared.
        augmentations: What follows in training.
    """

    @checked
    def __init__(
        self, up: str = "z", transforms: Steps | None = (), augmentations: Steps | None = ()
    ) -> None:
        super().__init__()
        self.up = checked_axis(up)
        self.transforms = nn.Sequential(*map(self._build, transforms or ()))
        self.augmentations = nn.Sequential(*map(self._build, augmentations or ()))

    def _build(self, step: dict) -> nn.Module:
        upright = step.get("type") in _FOLLOWING_UP
        return TRANSFORMS.build(step, default_args={"up": self.up} if upright else None)

    @property
    def samplers(self) -> list[DrawPoints | SamplePoints]:
        return [step for step in self.transforms if isinstance(step, DrawPoints | SamplePoints)]

    @property
    def sampler(self) -> DrawPoints | SamplePoints:
        """The step that decides how many points the model takes."""
        if not self.samplers:
            raise UserError(
                "To run on files, a model's transforms need DrawPoints or SamplePoints."
            )
        return self.samplers[-1]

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

    def prepare_whole(self, points: np.ndarray) -> tuple[np.ndarray, int]:
        """A cloud (N, 3) with every point kept, and how many points the model takes at once."""
        upright = turn_up(torch.tensor(points[None], dtype=torch.float64), "z", self.up)
        return self.place(upright)[0].float().numpy(), self.sampler.num_points

    def place(self, points: Tensor) -> Tensor:
        """Upright clouds (B, N, 3) through the transforms that keep every point."""
        batch = {"points": points}
        for step in self.transforms:
            if not isinstance(step, DrawPoints | SamplePoints | ThinPoints):
                batch = step(batch)
        return batch["points"]

    def _move(self, data: dict) -> dict:
        batch = {key: self.cast_data(values) for key, values in data.items()}
        if "boxes" in batch:
            batch["boxes"] = turn_boxes_up(batch["boxes"].float(), "z", self.up)
        return batch | {"points": turn_up(batch["points"].float(), "z", self.up)}
