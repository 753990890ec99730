"""Gradient clipping that sets its own limit."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils import get_total_norm

from mpp.errors import UserError


class PercentileClipper:
    """Clips to a percentile of the gradient norms of all steps so far, this one included.

    The norms stay on the device. One that is not finite, as when float16 overflows and the step is
    skipped, is kept as infinity and does not count.
    """

    def __init__(self, percentile: float = 10) -> None:
        if not 0 <= percentile <= 100:
            raise UserError(f"clip_grad.percentile must lie from 0 to 100, got {percentile}.")
        self.percentile = percentile
        self.norms = torch.empty(0)  # sorted

    def __call__(self, parameters: list[Tensor]) -> Tensor:
        gradients = [p.grad for p in parameters if p.grad is not None]
        norm = get_total_norm(gradients)
        finite, norms = norm.isfinite(), self.norms.to(norm)
        # A sorted insertion: each place takes the new norm, held between its two old neighbours.
        self.norms = norm.where(finite, torch.inf).clamp(
            F.pad(norms, (1, 0), value=0), F.pad(norms, (0, 1), value=torch.inf)
        )
        last = (self.norms.isfinite().sum() - 1).clamp(min=0)
        place = last.to(norm) * (self.percentile / 100)
        low, high = self.norms[torch.stack([place.floor(), place.ceil()]).long()]
        scale = low.lerp(high, place.frac()) / (norm + 1e-6)  # as in torch's clip_grad_norm_
        torch._foreach_mul_(gradients, scale.clamp(max=1).where(finite, 1))
        return norm
