"""Augmentations. Each cloud of a batch gets its own draw, and its boxes move with it."""

import math

import torch
from torch import Tensor, nn

from mpp.datasets.transforms.batches import cloud_sizes, keep, move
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
        return move(batch, scale.mul, scale.mul)


@TRANSFORMS.register_module()
class RandomShift(nn.Module):
    """Shifts along each axis by U(-limit, limit)."""

    def __init__(self, limit: float = 0.2) -> None:
        super().__init__()
        self.limit = limit

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        points = batch["points"]
        shift = self.limit * points.new_empty(len(points), 1, 3).uniform_(-1, 1)
        return move(batch, shift.add)


@TRANSFORMS.register_module()
class RandomTurn(nn.Module):
    """Rotates about an `axis`, by default `up`, by any angle or by U(-limit, limit) degrees.

    A box becomes the axis-aligned one around its turned self, so large angles make boxes loose.

    Args:
        step: Round the angle to a multiple of this many degrees. 90 keeps walls along the axes.
    """

    def __init__(
        self,
        axis: str | None = None,
        limit: float | None = None,
        up: str = "z",
        step: float | None = None,
    ) -> None:
        super().__init__()
        if step is not None and not 0 < step <= 180:
            raise UserError(f"RandomTurn needs a step above 0 and up to 180 degrees, got {step}.")
        self.step = step and math.radians(step)
        if limit is not None and not 0 <= limit <= 180:
            raise UserError(f"RandomTurn needs a limit from 0 to 180 degrees, got {limit}.")
        if limit and step and not math.isclose(limit, step * round(limit / step)):
            raise UserError(f"RandomTurn's limit, {limit}, must be a multiple of its step, {step}.")
        self.axis = checked_axis(axis or up)
        self.angles = tuple(map(math.radians, (0, 360) if limit is None else (-limit, limit)))

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        angle = batch["points"].new_empty(len(batch["points"]), 1).uniform_(*self.angles)
        if self.step:
            angle = self.step * (angle / self.step).round()
        cos, sin = angle.cos(), angle.sin()

        def turn(points: Tensor) -> Tensor:
            x, y, z = turn_up(points, self.axis, "z").unbind(-1)
            turned = torch.stack([cos * x - sin * y, sin * x + cos * y, z], -1)
            return turn_up(turned, "z", self.axis)

        def enclose(sizes: Tensor) -> Tensor:
            edges = sizes.diag_embed().unbind(-2)  # 3 x (B, K, 3)
            return torch.stack([turn(edge).abs() for edge in edges]).sum(0)

        return move(batch, turn, enclose)


@TRANSFORMS.register_module()
class RandomPose(nn.Module):
    """Turns about `up` by any angle, and then points `up` along one of the six half-axes."""

    def __init__(self, up: str = "z") -> None:
        super().__init__()
        self.heading = RandomTurn(up=up)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        points, up = batch["points"], "xyz".index(self.heading.axis)
        coordinates = torch.arange(3, device=points.device)
        # A half turn about a level axis, or none; then a cyclic shift, which is a rotation too.
        flipped = torch.rand_like(points[:, :1, :1]) < 0.5
        signs = torch.where(flipped & (coordinates != (up + 1) % 3), -1, 1)  # (B, 1, 3)
        order = (coordinates + torch.randint(3, flipped.shape, device=points.device)) % 3

        def shift(values: Tensor) -> Tensor:
            return values.gather(2, order.expand_as(values))

        return move(self.heading(batch), lambda xyz: shift(signs * xyz), shift)


@TRANSFORMS.register_module()
class RandomFlip(nn.Module):
    """Mirrors along each of `axes`, by default those that are not `up`, with a chance of a half."""

    def __init__(self, axes: str | None = None, up: str = "z") -> None:
        super().__init__()
        axes = axes or "xyz".replace(checked_axis(up), "")
        self.axes = ["xyz".index(checked_axis(axis)) for axis in axes]

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        signs = batch["points"].new_ones(len(batch["points"]), 1, 3)
        for axis in self.axes:
            signs[..., axis].bernoulli_().mul_(2).sub_(1)
        return move(batch, signs.mul)


@TRANSFORMS.register_module()
class RandomJitter(nn.Module):
    """Adds normal noise to each coordinate, clipped at `limit`. Boxes stay as they are.

    Args:
        chance: That a cloud gets any.
    """

    def __init__(self, sigma: float = 0.01, limit: float = 0.02, chance: float = 1) -> None:
        super().__init__()
        if not 0 <= chance <= 1:
            raise UserError(f"RandomJitter needs a chance from 0 to 1, got {chance}.")
        if not (sigma >= 0 and limit >= 0):
            raise UserError(f"RandomJitter needs a sigma and a limit from 0, got {sigma}, {limit}.")
        self.sigma, self.limit, self.chance = sigma, limit, chance

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        noise = self.sigma * torch.randn_like(batch["points"])
        if self.chance < 1:
            noise = noise * (torch.rand_like(noise[:, :1, :1]) < self.chance)
        return batch | {"points": batch["points"] + noise.clamp(-self.limit, self.limit)}


@TRANSFORMS.register_module()
class RandomThin(nn.Module):
    """Keeps `low` to `high` random points, and repeats them as is done for a file with too few.

    A cloud with no more than the drawn number keeps all.
    """

    def __init__(self, low: int, high: int) -> None:
        super().__init__()
        if not 1 <= low <= high:
            raise UserError(f"RandomThin needs 1 <= low <= high, got {low} and {high}.")
        self.low, self.high = low, high

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        points, sizes = batch["points"], cloud_sizes(batch)[:, None]
        places = torch.arange(points.shape[1], device=points.device)
        order = torch.rand_like(points[..., 0]).where(places < sizes, 2).argsort(1)
        counts = torch.randint_like(sizes, self.low, self.high + 1).minimum(sizes)
        return keep(batch, order.gather(1, places % counts))
