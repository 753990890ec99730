"""Finding the points near each query."""

import torch
from torch import Tensor

from mpp.errors import UserError
from mpp.ops import kernels
from mpp.ops.checks import as_clouds, check_count


def knn(queries: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Distances and indices (B, Q, k) of the k points nearest each query, nearest first.

    The distances are Euclidean, not squared, and carry no gradient.
    """
    queries, points = as_clouds(queries, points)
    check_count(k, points, "neighbours")
    squared, indices = kernels.run("knn", queries, points, k)
    return squared.sqrt(), indices


def ball_query(queries: Tensor, points: Tensor, radius: float, k: int) -> tuple[Tensor, Tensor]:
    """The first k points, in index order, closer than `radius` to each query.

    Returns indices (B, Q, k), padded with the first one found, and the number found (B, Q).
    An empty ball has count 0, and is padded with index 0.
    """
    queries, points = as_clouds(queries, points)
    if not radius > 0 or isinstance(k, float) or k < 1 or points.shape[1] < 1:
        raise UserError(
            f"A ball query needs a positive radius, whole k and point count, got {radius}, {k} "
            f"and {points.shape[1]}."
        )
    limit = points.new_full((1,), radius**2)  # rounded once, so that all kernels agree
    indices = kernels.run("ball_query", queries, points, limit, k)  # -1 in unfilled slots
    found = indices >= 0
    return torch.where(found, indices, indices[..., :1].clamp(min=0)), found.sum(-1)
