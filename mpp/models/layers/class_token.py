"""A token that stands for the whole cloud."""

import torch
from torch import Tensor, nn


class ClassToken(nn.Module):
    """Puts a learned token, with a learned position, in front of the patches'."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.token = nn.Parameter(0.02 * torch.randn(width))
        # Not a vector, so that it gets weight decay as in the papers.
        self.position = nn.Parameter(0.02 * torch.randn(1, width))

    def forward(self, tokens: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Twice (B, G, width) -> twice (B, 1 + G, width)."""
        batch = tokens.shape[0]
        return (
            torch.cat([self.token.expand(batch, 1, -1), tokens], 1),
            torch.cat([self.position.expand(batch, 1, -1), positions], 1),
        )
