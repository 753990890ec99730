"""Standard pre-norm Transformer blocks."""

from collections import OrderedDict
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mpp.models.layers.drop_path import add_branch
from mpp.models.layers.linear import Linear
from mpp.models.layers.recompute import GELU, LayerNorm
from mpp.models.settings import Count, Positive, Rate, SettingError, checked

_MANY_KEYS = 512  # beyond which the attention weights would outgrow the other activations


def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Scaled dot-product attention on (B, heads, tokens, channels)."""
    # In bfloat16 on a CPU the fused kernel takes twice the time, and its gradient far more.
    if q.is_cpu and q.dtype == torch.bfloat16 and (q.requires_grad or k.shape[2] <= _MANY_KEYS):
        return (q * q.shape[-1] ** -0.5 @ k.mT).softmax(-1) @ v
    return F.scaled_dot_product_attention(q, k, v)


def check_heads(width: int, heads: int) -> int:
    if width % heads:
        raise SettingError(
            f"heads must divide model.backbone.width, but {width} channels do not divide among "
            f"{heads} attention heads."
        )
    return heads


def feed_forward(width: int, mlp_ratio: float) -> nn.Module:
    if not (hidden := int(width * mlp_ratio)):
        raise SettingError(f"mlp_ratio of {mlp_ratio} leaves none of {width} channels. Raise it.")
    return nn.Sequential(
        OrderedDict(fc1=Linear(width, hidden), act=GELU(), fc2=Linear(hidden, width))
    )


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = check_heads(width, heads)
        self.qkv = Linear(width, 3 * width, bias=False)
        self.proj = Linear(width, width)

    def forward(self, x: Tensor, first: int = 0) -> Tensor:
        parts = self.qkv(x).unflatten(2, (3, self.heads, -1)).unbind(2)
        q, k, v = (part.transpose(1, 2) for part in parts)  # (B, heads, N, channels)
        return self.proj(attend(q[:, :, first:] if first else q, k, v).transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, width: int, heads: int, mlp_ratio: float, drop_path: float) -> None:
        super().__init__()
        self.norm1 = LayerNorm(width)
        self.attn = SelfAttention(width, heads)
        self.norm2 = LayerNorm(width)
        self.mlp = feed_forward(width, mlp_ratio)
        self.drop_rate = drop_path

    def forward(self, x: Tensor, first: int = 0) -> Tensor:
        """(B, N, width) -> the outputs of the tokens from `first` on."""
        rate, wanted = self.drop_rate * self.training, x[:, first:] if first else x
        x = add_branch(wanted, lambda x: self.attn(self.norm1(x), first), x, rate)
        return add_branch(x, lambda x: self.mlp(self.norm2(x)), x, rate)


class Transformer(nn.Module):
    """Blocks and a final norm, with the positions added before every block.

    Args:
        drop_path: The last block's rate. It rises linearly from 0 in the first.
    """

    @checked
    def __init__(
        self, width: Count, depth: Count, heads: Count, mlp_ratio: Positive, drop_path: Rate
    ) -> None:
        super().__init__()
        self.width = width
        self.blocks = nn.ModuleList(
            Block(width, heads, mlp_ratio, drop_path * i / max(depth - 1, 1)) for i in range(depth)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """(B, G, width), (B, G, width) -> (B, G, width)."""
        return self.tap(tokens, positions, [len(self.blocks)])[0]

    def tail(self, tokens: Tensor, positions: Tensor, first: int) -> Tensor:
        """`forward(tokens, positions)[:, first:]`. The last block skips the other tokens."""
        *leading, last = self.blocks
        for block in leading:
            tokens = block(tokens + positions)
        return self.norm(last(tokens + positions, first))

    def tap(self, tokens: Tensor, positions: Tensor, numbers: Sequence[int]) -> list[Tensor]:
        """The outputs of these blocks, counted from 1, each through the final norm."""
        outputs = {}
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens + positions)
            if number in numbers:
                outputs[number] = self.norm(tokens)
        return [outputs[number] for number in numbers]
