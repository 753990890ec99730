"""DETR's pre-norm layers: positions go to the queries and keys only, and there is dropout."""

from einops import rearrange
from torch import Tensor, nn

from mpp.models.layers.dropout import Dropout
from mpp.models.layers.dropped_attention import attend_with_dropout
from mpp.models.layers.linear import Linear, linear
from mpp.models.layers.transformer import check_heads
from mpp.models.settings import SettingError


class Attention(nn.Module):
    """What `nn.MultiheadAttention` computes, followed by dropout."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        if dropout > 0.99:
            raise SettingError(f"dropout must be at most 0.99 in attention, got {dropout}.")
        self.heads, self.drop = check_heads(width, heads), Dropout(dropout)
        self.qkv, self.proj = nn.Linear(width, 3 * width), Linear(width, width)
        for layer in self.qkv, self.proj:
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, q: Tensor, k: Tensor, v: Tensor, allowed: Tensor | None = None) -> Tensor:
        parts = zip((q, k, v), self.qkv.weight.chunk(3), self.qkv.bias.chunk(3), strict=True)
        q, k, v = (rearrange(linear(*part), "b n (h c) -> b h n c", h=self.heads) for part in parts)
        mixed = attend_with_dropout(q, k, v, self.drop.p * self.training, allowed)
        return self.drop(self.proj(rearrange(mixed, "b h n c -> b n (h c)")))


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.norm, self.attn = nn.LayerNorm(width), Attention(width, heads, dropout)
        up, down, drop = Linear(width, hidden), Linear(hidden, width), Dropout(dropout)
        self.mlp = nn.Sequential(nn.LayerNorm(width), up, nn.ReLU(), drop, down, drop)
        for layer in up, down:
            nn.init.xavier_uniform_(layer.weight)

    def attend_to_self(self, x: Tensor, positions: Tensor | None, allowed: Tensor | None) -> Tensor:
        normed = self.norm(x)
        placed = normed if positions is None else normed + positions
        return x + self.attn(placed, placed, normed, allowed)

    def forward(
        self, x: Tensor, positions: Tensor | None = None, allowed: Tensor | None = None
    ) -> Tensor:
        x = self.attend_to_self(x, positions, allowed)
        return x + self.mlp(x)


class DecoderLayer(nn.Module):
    """An encoder's layer, with attention to a memory between its two halves."""

    def __init__(self, width: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.own = EncoderLayer(width, heads, hidden, dropout)
        self.norm, self.cross = nn.LayerNorm(width), Attention(width, heads, dropout)

    def forward(self, x: Tensor, positions: Tensor, keys: Tensor, memory: Tensor) -> Tensor:
        """`keys` are the memory with its positions added."""
        x = self.own.attend_to_self(x, positions, None)
        x = x + self.cross(self.norm(x) + positions, keys, memory)
        return x + self.own.mlp(x)
