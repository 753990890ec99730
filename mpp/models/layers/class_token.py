"""A token that stands for the whole cloud."""

import torch
from torch import Tensor, nn

from mpp.models.parts import build_part
from mpp.models.settings import Count, NonNegative, checked


class ClassToken(nn.Module):
    """Puts a learned token, with a learned position, in front of the patches'.

    Both start from normal distributions, with these deviations.
    """

    @checked
    def __init__(
        self, width: Count, token_std: NonNegative = 0.02, position_std: NonNegative = 0.02
    ) -> None:
        super().__init__()
        self.token = nn.Parameter(token_std * torch.randn(width))
        # Not a vector, so that it gets weight decay as in the papers.
        self.position = nn.Parameter(position_std * torch.randn(1, width))

    def forward(self, tokens: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Twice (B, G, width) -> twice (B, 1 + G, width)."""
        batch = tokens.shape[0]
        return (
            torch.cat([self.token.expand(batch, 1, -1), tokens], 1),
            torch.cat([self.position.expand(batch, 1, -1), positions], 1),
        )


def build_class_token(cfg: bool | dict, width: int) -> ClassToken | None:
    """From a model's `class_token`: whether it has one, or that one's options."""
    if isinstance(cfg, dict):
        return build_part("model.class_token", {"type": ClassToken, **cfg}, ClassToken, width=width)
    return ClassToken(width) if cfg else None
