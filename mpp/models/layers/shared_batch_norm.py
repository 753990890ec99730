"""Batch norm over the batches of all ranks. torch's SyncBatchNorm runs only on GPUs."""

from typing import Any

import torch
import torch.distributed as dist
from mmengine.dist import get_world_size
from torch import Tensor, nn

from mpp.errors import UserError
from mpp.models.layers.batch_norm import fold


class SharedBatchNorm(nn.BatchNorm1d):
    """Normalises (B, C) as one process would the whole batch, however it is divided."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or get_world_size() == 1:
            if self.training and len(x) == 1:
                raise UserError(
                    "The head's batch norm needs 2 shapes a step, and got 1. Raise "
                    "train_dataloader.total_batch_size, or give more training shapes."
                )
            return super().forward(x)
        count = x.new_full((), len(x))
        dist.all_reduce(count)
        share = len(x) / count
        mean = _MeanOverRanks.apply(x.mean(0), share)
        variance = _MeanOverRanks.apply((x - mean).square().mean(0), share)
        scale, shift = fold(self, lambda: (mean, variance), count)
        return x * scale + shift


class _MeanOverRanks(torch.autograd.Function):
    """Weighs each rank by its share of the batch.

    The gradient is the same weighted mean. It lacks this rank's share as a factor, because DDP's
    reduction applies that.
    """

    @staticmethod
    def forward(ctx: Any, values: Tensor, share: Tensor) -> Tensor:
        ctx.share = share
        weighted = values * share
        dist.all_reduce(weighted)
        return weighted

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _MeanOverRanks.apply(grad, ctx.share), None
