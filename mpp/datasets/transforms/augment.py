"""Augmentations. Each cloud of a batch gets its own draw."""

import math

import torch
from torch import Tensor, nn

from mpp.errors import UserError
from mpp.ops import turn_up
from mpp.ops.axes import checked_axis
from mpp.registry import TRANSFORMS


@TRANSFORMS.register_module()
class RandomScale(nn.Module):
    """Scales by U(low, high): each axis by its own factor, or all by one."""

    def __init__(self, low: float = 2 / 3, high: float = 3 / 2, per_axis: bool = True) -> None:
        super().__init__()
        if not 0 < low <= high:
            raise UserError(f"RandomScale needs 0 < low <= high, got {low} and {high}.")
        self.low, self.high, self.axes = low, high, 3 if per_axis else 1

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        points = batch["points"]
        scale = points.new_empty(len(points), 1, self.axes).uniform_(self.low, self.high)
        return batch | {"points": points * scale}


@TRANSFORMS.register_module()
class RandomShift(nn.Module):
    """Shifts along each axis by U(-limit, limit)."""

    def __init__(self, limit: float = 0.2) -> None:
        super().__init__()
        self.limit = limit

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        points = batch["points"]
        shift = self.limit * points.new_empty(len(points), 1, 3).uniform_(-1, 1)
        return batch | {"points": points + shift}


@TRANSFORMS.register_module()
class RandomTurn(nn.Module):
    """Rotates about an axis by U(0, 2 pi)."""

    def __init__(self, axis: str = "z") -> None:
        super().__init__()
        self.axis = checked_axis(axis)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        x, y, z = turn_up(batch["points"], self.axis, "z").unbind(-1)
        angle = x.new_empty(len(x), 1).uniform_(0, 2 * math.pi)
        cos, sin = angle.cos(), angle.sin()
        turned = torch.stack([cos * x - sin * y, sin * x + cos * y, z], -1)
        return batch | {"points": turn_up(turned, "z", self.axis)}


@TRANSFORMS.register_module()
class RandomJitter(nn.Module):
    """Adds normal noise to each coordinate, clipped at `limit`."""

    def __init__(self, sigma: float = 0.01, limit: float = 0.02) -> None:
        super().__init__()
        self.sigma, self.limit = sigma, limit

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        noise = self.sigma * torch.randn_like(batch["points"])
        return batch | {"points": batch["points"] + noise.clamp(-self.limit, self.limit)}
