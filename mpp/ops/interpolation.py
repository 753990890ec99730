"""Carrying features from some points to others."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from mpp.errors import UserError
from mpp.ops.indexing import flat_rows, take
from mpp.ops.neighbours import knn


class _Blend(torch.autograd.Function):
    """Weighted sums of the `rows` (Q, k) of `features` (N, C), each gathered in one pass.

    `embedding_bag`'s own gradient is slower, and in bfloat16 rounds after every term.
    """

    @staticmethod
    def forward(ctx: Any, features: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
        ctx.save_for_backward(rows, weights)
        ctx.count = len(features)
        return F.embedding_bag(rows, features.detach(), per_sample_weights=weights, mode="sum")

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        rows, weights = ctx.saved_tensors
        ranked, order = rows.flatten().sort(stable=True)  # a bag of queries for each row
        starts = torch.searchsorted(ranked, torch.arange(ctx.count, device=rows.device))
        queries, weights = order // rows.shape[1], weights.flatten()[order]
        summed = F.embedding_bag(
            queries, grad.contiguous(), starts, per_sample_weights=weights, mode="sum"
        )
        return summed, None, None


def three_interpolate(queries: Tensor, points: Tensor, features: Tensor) -> Tensor:
    """Features (B, N, C) of `points`, blended at each query -> (B, Q, C).

    The three nearest points (all, where there are fewer) weigh in proportion to 1 / (d^2 + 1e-8).
    Gradients reach the features only.
    """
    if features.ndim != 3 or features.shape[:2] != points.shape[:2]:
        raise UserError(
            f"Expected a row of features for each point of {tuple(points.shape)}, "
            f"got {tuple(features.shape)}."
        )
    distances, indices = knn(queries, points, min(3, points.shape[1]))
    weights = 1 / (distances.square() + 1e-8)
    weights = weights / weights.sum(-1, keepdim=True)
    # ONNX would make embedding_bag a loop over the queries.
    if torch.compiler.is_compiling():
        pairs = zip(indices.unbind(2), weights.to(features.dtype).split(1, 2), strict=True)
        first, *others = (take(features, rows) * weight for rows, weight in pairs)
        return sum(others, first)
    rows, weights = flat_rows(indices, points.shape[1]).flatten(0, 1), weights.flatten(0, 1)
    blended = _Blend.apply(features.flatten(0, 1).contiguous(), rows, weights.to(features.dtype))
    return blended.unflatten(0, queries.shape[:2])
