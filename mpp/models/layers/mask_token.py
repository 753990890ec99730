"""The stand-in for what a mask hides."""

import torch
from torch import Tensor, nn


class MaskToken(nn.Module):
    """One learned vector, shared by all hidden patches."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.token = nn.Parameter(0.02 * torch.randn(width))

    def forward(self, visible: Tensor, total: int) -> Tensor:
        """Fill (B, V, width) up to (B, total, width) with copies of the vector."""
        batch, count, _ = visible.shape
        return torch.cat([visible, self.token.expand(batch, total - count, -1)], 1)
