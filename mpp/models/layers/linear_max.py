"""A linear layer followed by a maximum over each patch."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from mpp.models.layers.linear import linear
from mpp.models.layers.precision import product_dtype

_CHUNK = 2**21  # values worked on at once, so that they stay in the cache


def linear_max(x: Tensor, weight: Tensor) -> Tensor:
    """`F.linear(x, weight).max(1)` for x (P, K, C_in) -> (P, C_out)."""
    if not x.is_cpu or torch.compiler.is_compiling():
        return F.linear(x, weight).max(1).values  # tensor cores beat the sparse gradient
    dtype = product_dtype(x)
    return _LinearMax.apply(x.to(dtype), weight.to(dtype))


def _patches_per_chunk(x: Tensor) -> int:
    return max(1, _CHUNK // x[0].numel())


class _LinearMax(torch.autograd.Function):
    """Only one point of K wins each channel, so the gradient takes 1/K of the dense products."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        maxima, winners = [], []
        for chunk in x.split(_patches_per_chunk(x)):
            # Channels-last pooling is vectorised; `max` with indices is not.
            y = linear(chunk, weight)[:, :, None].permute(0, 3, 1, 2)
            values, indices = F.max_pool2d(y, (x.shape[1], 1), return_indices=True)
            maxima.append(values.flatten(1))
            winners.append(indices.flatten(1).int())
        ctx.save_for_backward(x, weight, torch.cat(winners))
        return torch.cat(maxima)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        x, weight, winners = ctx.saved_tensors
        patches, size, _ = x.shape
        rows = winners + size * torch.arange(patches, dtype=torch.int32)[:, None]  # (P, C_out)

        # A channel's gradient is a weighted sum of the points that won it.
        grad_weight = torch.zeros_like(weight, dtype=torch.promote_types(x.dtype, torch.float32))
        step = _patches_per_chunk(x)
        for chunk_rows, chunk_grad in zip(rows.split(step), grad.split(step), strict=True):
            grad_weight += F.embedding_bag(
                chunk_rows.T, x.flatten(0, 1), per_sample_weights=chunk_grad.T, mode="sum"
            )

        # A point's gradient is a weighted sum of the channels that it won.
        order = rows.flatten().argsort(stable=True)
        counts = rows.flatten().bincount(minlength=patches * size)
        grad_x = F.embedding_bag(
            order % len(weight),
            weight,
            offsets=counts.cumsum(0) - counts,
            per_sample_weights=grad.flatten()[order],
            mode="sum",
        )
        return grad_x.view_as(x), grad_weight
