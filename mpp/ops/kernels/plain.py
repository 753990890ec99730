"""The searches as tensor operations: for export, and for devices with no kernel of their own."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from mpp.ops.indexing import take

_PAIRS_AT_ONCE = 2**20  # per cloud; bounds the memory of a distance matrix


def _squared_distances(queries: Tensor, points: Tensor) -> Tensor:
    """(B, Q, 3), (B, N, 3) -> (B, Q, N)."""
    x, y, z = (queries[:, :, None, axis] - points[:, None, :, axis] for axis in range(3))
    return x * x + y * y + z * z


def _distance_blocks(queries: Tensor, points: Tensor) -> Iterator[Tensor]:
    for block in queries.split(max(1, _PAIRS_AT_ONCE // points.shape[1]), dim=1):
        yield _squared_distances(block, points)


def farthest_point_sample(points: Tensor, start: Tensor, count: int) -> Tensor:
    gaps = torch.full_like(points[..., 0], torch.inf)  # (B, N), to the nearest pick
    picks = [start[:, None]]
    for _ in range(count - 1):
        squared = _squared_distances(take(points, picks[-1]), points)[:, 0]
        gaps = torch.where(squared < gaps, squared, gaps).scatter(1, picks[-1], -1.0)
        picks.append(gaps.argmax(1, keepdim=True))
    return torch.cat(picks, 1)


def knn(queries: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    nearest, indices = [], []
    for squared in _distance_blocks(queries, points):
        ranked, order = squared.sort(dim=-1, stable=True)  # topk would break ties as it likes
        nearest.append(ranked[..., :k].clone())  # a view would keep the whole block alive
        indices.append(order[..., :k].clone())
    return torch.cat(nearest, 1), torch.cat(indices, 1)


def ball_query(queries: Tensor, points: Tensor, limit: Tensor, k: int) -> Tensor:
    size = points.shape[1]
    order = torch.arange(size, device=points.device)
    blocks = [
        torch.where(squared < limit, order, size).topk(min(k, size), largest=False).values
        for squared in _distance_blocks(queries, points)
    ]
    indices = F.pad(torch.cat(blocks, 1), (0, max(0, k - size)), value=size)
    return torch.where(indices < size, indices, -1)
