"""The searches of `mpp.ops` as a tracer sees them: one operator each, whatever their size.

The operators are never run, so they have shapes and no kernels. `loops` translates them.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

_PAIRS_AT_ONCE = 2**16  # per cloud; keeps a distance matrix in the cache

torch.library.define("mpp::farthest", "(Tensor points, Tensor start, int count) -> Tensor")
torch.library.define("mpp::nearest", "(Tensor blocks, Tensor points, int k) -> (Tensor, Tensor)")
torch.library.define("mpp::within", "(Tensor blocks, Tensor points, Tensor limit, int k) -> Tensor")


@torch.library.register_fake("mpp::farthest")
def _farthest(points: Tensor, start: Tensor, count: int) -> Tensor:
    return start.new_empty(points.shape[0], count)


@torch.library.register_fake("mpp::nearest")
def _nearest(blocks: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    squared = blocks.new_empty(*blocks.shape[:3], k)
    return squared, squared.long()


@torch.library.register_fake("mpp::within")
def _within(blocks: Tensor, points: Tensor, limit: Tensor, k: int) -> Tensor:
    return blocks.new_empty(*blocks.shape[:3], k, dtype=torch.long)


def _blocks(queries: Tensor, points: Tensor) -> Tensor:
    """(B, Q, 3) -> (B, blocks, size, 3)."""
    most = max(1, _PAIRS_AT_ONCE // points.shape[1])
    size = max(size for size in range(1, most + 1) if queries.shape[1] % size == 0)
    return queries.unflatten(1, (queries.shape[1] // size, size))


def farthest_point_sample(points: Tensor, start: Tensor, count: int) -> Tensor:
    return torch.ops.mpp.farthest(points, start, count)


def knn(queries: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    squared, indices = torch.ops.mpp.nearest(_blocks(queries, points), points, k)
    return squared.flatten(1, 2), indices.flatten(1, 2)


def ball_query(queries: Tensor, points: Tensor, limit: Tensor, k: int) -> Tensor:
    most = min(k, points.shape[1])
    indices = torch.ops.mpp.within(_blocks(queries, points), points, limit, most)
    return F.pad(indices.flatten(1, 2), (0, k - most), value=-1)
