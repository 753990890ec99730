"""Choosing well-spread points."""

import torch
from torch import Tensor

from mpp.errors import UserError
from mpp.ops import kernels
from mpp.ops.checks import as_clouds, check_count


def farthest_point_sample(points: Tensor, count: int, start: Tensor | None = None) -> Tensor:
    """Indices (B, count) of points (B, N, 3), each the farthest from those chosen before it.

    The first is `start` (B,), taken modulo N, or else 0. No index repeats, even among duplicates.
    """
    (points,) = as_clouds(points)
    check_count(count, points, "samples")
    if start is None:
        start = points.new_zeros(points.shape[0], dtype=torch.long)
    if start.shape != points.shape[:1]:
        raise UserError(f"Expected one start per cloud, got shape {tuple(start.shape)}.")
    start = start.to(points.device, torch.long) % points.shape[1]
    return kernels.run("farthest_point_sample", points, start, count)


def random_start(points: Tensor) -> Tensor:
    """A `start` for `farthest_point_sample`."""
    return torch.randint(points.shape[1], points.shape[:1], device=points.device)
