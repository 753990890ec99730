"""The checks that stand between a caller and kernels that trust their input."""

from functools import reduce

import torch
from torch import Tensor

from mpp.errors import UserError


def as_clouds(*clouds: Tensor) -> list[Tensor]:
    """Matching (B, N, 3) batches, detached, in one precision of at least float32."""
    first = clouds[0]
    for cloud in clouds:
        if not isinstance(cloud, Tensor):
            raise UserError(f"Expected a torch tensor, got {type(cloud).__name__}.")
        if cloud.ndim != 3 or cloud.shape[2] != 3:
            raise UserError(f"Expected clouds of shape (B, N, 3), got {tuple(cloud.shape)}.")
        if cloud.shape[0] != first.shape[0] or cloud.device != first.device:
            raise UserError(
                f"Queries and points must agree in batch size and device, got {len(first)} on "
                f"{first.device} and {len(cloud)} on {cloud.device}."
            )
    dtype = reduce(torch.promote_types, (cloud.dtype for cloud in clouds), torch.float32)
    return [cloud.detach().to(dtype) for cloud in clouds]


def check_count(count: int, points: Tensor, what: str) -> None:
    size = points.shape[1]
    if isinstance(count, float) or not 1 <= count <= size:
        raise UserError(
            f"Cannot take {count} {what} from a cloud of {size} points. Ask for a whole number "
            f"from 1 to {size}, or give more points."
        )
