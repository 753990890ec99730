"""Bringing clouds to the size and frame that a model expects.

Clouds of unequal size are filled up with repeats of their points, and `size` (B,) counts the rest.
"""

import torch
from torch import Tensor, nn

from mpp.datasets.transforms.batches import cloud_sizes, keep, move
from mpp.errors import check_positive
from mpp.ops import farthest_point_sample
from mpp.ops.checks import check_count
from mpp.ops.sampling import random_start
from mpp.registry import TRANSFORMS
from mpp.seeding import draw_per_sample


@TRANSFORMS.register_module()
class ThinPoints(nn.Module):
    """Keeps at most `limit` points, the farthest: from a random one in training, else the first."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit = check_positive("ThinPoints' limit", limit)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        points = batch["points"]
        if points.shape[1] <= self.limit:
            return batch
        start = random_start(points) if self.training else None
        return keep(batch, farthest_point_sample(points, self.limit, start))


@TRANSFORMS.register_module()
class SamplePoints(nn.Module):
    """Keeps `num_points` of a larger cloud: random ones in training, and else the farthest."""

    def __init__(self, num_points: int) -> None:
        super().__init__()
        self.num_points = check_positive("SamplePoints' num_points", num_points)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        points = batch["points"]
        check_count(self.num_points, points, "points for SamplePoints")
        if points.shape[1] == self.num_points:
            return batch
        if self.training:
            kept = torch.rand_like(points[..., 0]).topk(self.num_points).indices
        else:
            kept = farthest_point_sample(points, self.num_points)
        return keep(batch, kept)


@TRANSFORMS.register_module()
class DrawPoints(nn.Module):
    """Draws `num_points` with replacement. Outside training, a sample's `index` is the seed."""

    def __init__(self, num_points: int) -> None:
        super().__init__()
        self.num_points = check_positive(f"The num_points of {type(self).__name__}", num_points)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        sizes = cloud_sizes(batch)
        if self.training:
            return keep(batch, self._draw(sizes, batch["points"].shape[1]))
        indices = batch.get("index", torch.zeros_like(sizes))
        rows = draw_per_sample(lambda size: self._draw(size, int(size)), sizes, indices)
        return keep(batch, torch.cat(rows).to(sizes.device))

    def _draw(self, sizes: Tensor, most: int) -> Tensor:
        """Rows (B, num_points) of clouds of `sizes` (B,), none of which is above `most`."""
        numbers = torch.randint(2**62, (len(sizes), self.num_points), device=sizes.device)
        return numbers % sizes[:, None]


@TRANSFORMS.register_module()
class SampleScene(DrawPoints):
    """`DrawPoints`, with replacement only from a cloud that is too small. The order is random."""

    def _draw(self, sizes: Tensor, most: int) -> Tensor:
        keys = torch.rand(len(sizes), max(most, self.num_points), device=sizes.device)
        own = torch.arange(keys.shape[1], device=sizes.device) < sizes[:, None]
        distinct = keys.where(own, -1).topk(self.num_points).indices
        return distinct.where(sizes[:, None] >= self.num_points, super()._draw(sizes, most))


@TRANSFORMS.register_module()
class UnitSphere(nn.Module):
    """Centres each cloud on its mean, and scales its farthest point to distance 1."""

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        first = batch["points"][:, :1]
        points = batch["points"] - first  # keeps the mean precise far from 0
        if "size" in batch:
            sizes = batch["size"][:, None, None]
            own = torch.arange(points.shape[1], device=points.device)[:, None] < sizes
            mean = (points * own).sum(1, keepdim=True) / sizes
        else:
            mean = points.mean(1, keepdim=True)
        radius = (points - mean).norm(dim=2, keepdim=True).amax(1, keepdim=True)
        radius = torch.where(radius > 0, radius, 1)
        return move(batch, lambda xyz: (xyz - first - mean) / radius, lambda sides: sides / radius)
