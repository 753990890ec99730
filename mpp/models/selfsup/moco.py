"""Momentum contrast (He et al., 2020), MaskPoint's optional second task."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
import torch.nn.functional as F
from mmengine.dist import all_gather, all_gather_object, get_world_size
from torch import Tensor, nn

from mpp.errors import UserError
from mpp.models.layers.init import init_normal
from mpp.models.layers.precision import full_precision, widen
from mpp.models.settings import Count, NonNegative, Positive, Share, checked
from mpp.registry import MODELS


@MODELS.register_module()
class MomentumContrast(nn.Module):
    """Tells another view of a cloud from the earlier clouds of all ranks.

    Args:
        encoder: What makes the queries. Its slowly following copy makes the keys.
        channels: Of the projection.
    """

    queue: Tensor
    queue_ptr: Tensor

    @checked
    def __init__(
        self,
        encoder: nn.Module,
        width: Count,
        channels: Count = 512,
        queue_size: Count = 16384,
        momentum: Share = 0.999,
        temperature: Positive = 0.07,
        weight: NonNegative = 0.01,
    ) -> None:
        super().__init__()
        self.momentum, self.temperature, self.weight = momentum, temperature, weight
        self.projection = nn.Sequential(
            nn.Linear(width, channels), nn.GELU(), nn.Linear(channels, channels)
        )
        init_normal(self.projection)
        self.key_encoder = deepcopy(encoder).requires_grad_(False)
        self.key_projection = deepcopy(self.projection).requires_grad_(False)
        self._leaders = encoder, self.projection  # in a tuple, so that it is not stored twice
        queue = torch.randn(channels, queue_size)
        self.register_buffer("queue", F.normalize(queue, dim=0))
        self.register_buffer("queue_ptr", torch.zeros(1, dtype=torch.long))
        self._shares: dict[int, list[int]] = {}

    @torch.no_grad()
    def follow(self, momentum: float) -> None:
        """Move the copy's parameters towards the trained ones. Its batch norms stay its own."""
        copies = [*self.key_encoder.parameters(), *self.key_projection.parameters()]
        trained = [p for module in self._leaders for p in module.parameters()]
        torch._foreach_lerp_(copies, trained, 1 - momentum)  # type: ignore[arg-type]

    def forward(self, summaries: Tensor, view: Callable[[Any], Tensor]) -> Tensor:
        """The loss (B,) of `summaries` (B, width). `view(encoder)` gives those of another view."""
        self.follow(self.momentum)
        others = view(self.key_encoder)
        with full_precision(summaries):
            queries = F.normalize(self.projection(widen(summaries)))
            keys = F.normalize(self.key_projection(widen(others)))
            positive = (queries * keys).sum(1, keepdim=True)
            negative = queries @ self.queue.clone()  # it changes before the backward pass
            logits = torch.cat([positive, negative], 1) / self.temperature
        self._enqueue(self._gather(keys))
        return -self.weight * logits.log_softmax(1)[:, 0]

    def _gather(self, keys: Tensor) -> Tensor:
        """The keys of all ranks, whose shares of a batch may differ."""
        if get_world_size() == 1:
            return keys
        if len(keys) not in self._shares:  # they hold for a run, and asking waits for the GPU
            self._shares[len(keys)] = all_gather_object(len(keys))
        shares = self._shares[len(keys)]
        parts = all_gather(F.pad(keys, (0, 0, 0, max(shares) - len(keys))))
        return torch.cat([part[:share] for part, share in zip(parts, shares, strict=True)])

    def _enqueue(self, keys: Tensor) -> None:
        count, size = len(keys), self.queue.shape[1]
        if count > size:
            raise UserError(f"A batch of {count} overflows the queue. Raise model.moco.queue_size.")
        slots = (self.queue_ptr + torch.arange(count, device=keys.device)) % size
        self.queue.index_copy_(1, slots, keys.T)
        self.queue_ptr.add_(count).remainder_(size)
