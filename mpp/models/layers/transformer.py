"""Standard pre-norm Transformer blocks."""

from collections import OrderedDict
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from mpp.errors import UserError
from mpp.models.layers.linear import Linear


def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Scaled dot-product attention on (B, heads, tokens, channels)."""
    if q.is_cpu and q.dtype == torch.bfloat16:  # the fused kernel's backward is slow here
        return (q * q.shape[-1] ** -0.5 @ k.mT).softmax(-1) @ v
    return F.scaled_dot_product_attention(q, k, v)


def check_heads(width: int, heads: int) -> int:
    if heads < 1 or width % heads:
        raise UserError(f"A width of {width} does not divide among {heads} attention heads.")
    return heads


def feed_forward(width: int, mlp_ratio: float) -> nn.Module:
    hidden = int(width * mlp_ratio)
    return nn.Sequential(
        OrderedDict(fc1=Linear(width, hidden), act=nn.GELU(), fc2=Linear(hidden, width))
    )


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = check_heads(width, heads)
        self.qkv = Linear(width, 3 * width, bias=False)
        self.proj = Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = rearrange(self.qkv(x), "b n (qkv h c) -> qkv b h n c", qkv=3, h=self.heads)
        return self.proj(rearrange(attend(q, k, v), "b h n c -> b n (h c)"))


class Block(nn.Module):
    def __init__(self, width: int, heads: int, mlp_ratio: float, drop_path: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width)
        self.attn = SelfAttention(width, heads)
        self.norm2 = nn.LayerNorm(width)
        self.mlp = feed_forward(width, mlp_ratio)
        self.drop_rate = drop_path

    def drop_path(self, x: Tensor) -> Tensor:
        if not (self.training and self.drop_rate):
            return x
        from timm.layers import drop_path  # takes seconds, which a prediction need not pay

        return drop_path(x, self.drop_rate, training=True)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.drop_path(self.attn(self.norm1(x)))
        return x + self.drop_path(self.mlp(self.norm2(x)))


class Transformer(nn.Module):
    """Blocks and a final norm, with the positions added before every block.

    Args:
        drop_path: The last block's rate. It rises linearly from 0 in the first.
    """

    def __init__(
        self, width: int, depth: int, heads: int, mlp_ratio: float, drop_path: float
    ) -> None:
        super().__init__()
        if depth < 1 or not 0 <= drop_path < 1:
            raise UserError(
                f"{type(self).__name__} needs depth >= 1 and 0 <= drop_path < 1, "
                f"got {depth} and {drop_path}."
            )
        self.width = width
        self.blocks = nn.ModuleList(
            Block(width, heads, mlp_ratio, drop_path * i / max(depth - 1, 1)) for i in range(depth)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """(B, G, width), (B, G, width) -> (B, G, width)."""
        return self.tap(tokens, positions, [len(self.blocks)])[0]

    def tap(self, tokens: Tensor, positions: Tensor, numbers: Sequence[int]) -> list[Tensor]:
        """The outputs of these blocks, counted from 1, each through the final norm."""
        outputs = {}
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens + positions)
            if number in numbers:
                outputs[number] = self.norm(tokens)
        return [outputs[number] for number in numbers]
