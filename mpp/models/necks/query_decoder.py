"""MaskPoint's decoder."""

from typing import Any

import torch
from einops import rearrange
from torch import Tensor, nn

from mpp.models.layers.init import init_normal
from mpp.models.layers.linear import Linear, linear
from mpp.models.layers.precision import widen
from mpp.models.layers.recompute import without_keeping
from mpp.models.layers.transformer import attend, check_heads, feed_forward
from mpp.models.settings import Count, Positive, checked
from mpp.registry import MODELS


class CrossAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = check_heads(width, heads)
        self.q_proj, self.k_proj, self.v_proj = (Linear(width, width, bias=False) for _ in "qkv")
        self.proj = Linear(width, width)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        projected = self.q_proj(queries), self.k_proj(keys), self.v_proj(values)
        q, k, v = (rearrange(x, "b n (h c) -> b h n c", h=self.heads) for x in projected)
        return self.proj(rearrange(attend(q, k, v), "b h n c -> b n (h c)"))

    def factors(self, queries: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Weights (B, Q, heads x V) and a table (B, heads x V, width), whose product is `forward`.

        The queries' two projections are applied to the keys and the values instead.
        """
        k, v = (x.unflatten(2, (self.heads, -1)) for x in (self.k_proj(keys), self.v_proj(values)))
        into = self.q_proj.weight.unflatten(0, (self.heads, -1))
        out_of = self.proj.weight.T.unflatten(0, (self.heads, -1))
        probes = torch.einsum("bvhc,hcw->bhvw", k * k.shape[3] ** -0.5, into).flatten(1, 2)
        weights = (probes @ queries.mT).unflatten(1, (self.heads, -1)).softmax(2)
        # Each head's weights add up to 1, so each can carry a share of the bias.
        table = torch.einsum("bvhc,hcw->bhvw", v, out_of) + self.proj.bias / self.heads
        return weights.flatten(1, 2).mT, table.flatten(1, 2)


class CrossBlock(nn.Module):
    """Attention and an MLP, and `then` any linear layer. In plain layers:

        x = x + attn(norm1(x) + positions, keys, values)
        x = then(x + mlp(norm2(x)))

    The MLP's second layer folds into `then`.
    """

    def __init__(self, width: int, heads: int, mlp_ratio: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width)
        self.attn = CrossAttention(width, heads)
        self.norm2 = nn.LayerNorm(width)
        self.mlp: Any = feed_forward(width, mlp_ratio)

    def forward(
        self, x: Tensor, positions: Tensor, keys: Tensor, values: Tensor, then: nn.Linear | None
    ) -> Tensor:
        """The first block's x is (1, 1, width), as all queries start alike."""
        queries = self.norm1(x) + positions
        (_, count, width), rank = queries.shape, self.attn.heads * keys.shape[1]
        if x.shape[:2] == (1, 1) and rank * (count + width) < count * width:
            weights, table = self.attn.factors(queries, keys, values)
            table = table + x / self.attn.heads
            x, hidden = widen(weights @ table), self._expand_mixtures(weights, table)
        else:
            x = x + self.attn(queries, keys, values)
            hidden = self.mlp.fc1(self.norm2(x))
        hidden, down = self.mlp.act(hidden), self.mlp.fc2
        if then is None:
            return x + down(hidden)
        weight = then.weight @ down.weight
        return then(x + down.bias) + without_keeping(lambda h: linear(h, weight), hidden)

    def _expand_mixtures(self, weights: Tensor, table: Tensor) -> Tensor:
        """`fc1(norm2(weights @ table))`. Both act on the table, but for a scale for each query."""
        norm, up = self.norm2, self.mlp.fc1
        centred = table - table.mean(2, keepdim=True)
        scale = (widen(weights @ centred).square().mean(2, keepdim=True) + norm.eps).rsqrt()
        expanded = linear(centred * norm.weight, up.weight)  # (B, heads x V, hidden)
        return torch.baddbmm(up(norm.bias), weights * scale, expanded)


@MODELS.register_module()
class QueryDecoder(nn.Module):
    """Query points read the encoder's output. None attends to another, so each stands alone.

    Only a few patches are visible, so the first block's attention mixes only a few vectors. Where
    it is cheaper, the layers around it work on those, and not on each query.
    """

    @checked
    def __init__(
        self, width: Count, depth: Count = 1, heads: Count = 6, mlp_ratio: Positive = 4
    ) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(CrossBlock(width, heads, mlp_ratio) for _ in range(depth))
        init_normal(self)

    def forward(
        self,
        queries: Tensor,
        memory: Tensor,
        memory_positions: Tensor,
        then: nn.Linear | None = None,
    ) -> Tensor:
        """Embedded positions (B, Q, width), and twice (B, V, width) -> (B, Q, width).

        Args:
            then: A narrower layer to apply to that. It folds into the last one, which saves time.
        """
        x, keys = torch.zeros_like(queries[:1, :1]), memory + memory_positions
        for block in self.blocks:
            x = block(x, queries, keys, memory, then if block is self.blocks[-1] else None)
        return x
