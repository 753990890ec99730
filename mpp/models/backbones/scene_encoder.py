"""3DETR's encoders."""

from collections.abc import Sequence
from typing import Annotated

import torch
from torch import Tensor, nn

from mpp.models.embedders import PositionMLP, build_embedder
from mpp.models.embedders.set_aggregation import SetAggregation
from mpp.models.groupers import BallGrouper, Patches
from mpp.models.layers.detr import EncoderLayer
from mpp.models.parts import build_part
from mpp.models.settings import POSITIVE, Count, Rate, checked, list_of
from mpp.ops import take
from mpp.registry import MODELS


@MODELS.register_module()
class SceneEncoder(nn.Module):
    """Set aggregation, and then Transformer layers that know no positions.

    Args:
        hidden: The width inside a layer's MLP.
        pretraining: Adds what MaskPoint needs: an embedding of positions, and a final norm.
    """

    recipe_settings = ("dropout", "pretraining")
    pretraining_only = ("position", "norm")

    @checked
    def __init__(
        self,
        embedder: dict,
        width: Count = 256,
        depth: Count = 3,
        heads: Count = 4,
        hidden: Count = 128,
        dropout: Rate = 0.1,
        pretraining: bool = False,
    ) -> None:
        super().__init__()
        self.width, self.embedder = width, build_embedder(embedder, width)
        self.layers = nn.ModuleList(
            EncoderLayer(width, heads, hidden, dropout) for _ in range(depth)
        )
        self.norm = nn.LayerNorm(width) if pretraining else nn.Identity()
        if pretraining:
            self.position = PositionMLP(width)

    def forward(self, tokens: Tensor, positions: Tensor | None = None) -> Tensor:
        """(B, G, width), (B, G, width) -> (B, G, width)."""
        for layer in self.layers:
            tokens = layer(tokens, positions)
        return self.norm(tokens)

    def encode(self, patches: Patches) -> tuple[Tensor, Tensor]:
        """Places (B, M, 3) and their features (B, M, width)."""
        return patches.centres, self(self.embedder(patches.contents))


@MODELS.register_module()
class MaskedSceneEncoder(nn.Module):
    """3DETR-m: each layer sees only so far, and the places are thinned after the first.

    Args:
        reach: For each layer, in metres.
        regrouping: The options of the `BallGrouper` that thins them.
    """

    recipe_settings = ("dropout",)

    @checked
    def __init__(
        self,
        embedder: dict,
        regrouping: dict,
        width: Count = 256,
        reach: Annotated[Sequence[float], list_of(POSITIVE, least=1)] = (0.16, 0.64, 1.44),
        heads: Count = 4,
        hidden: Count = 128,
        dropout: Rate = 0.3,
    ) -> None:
        super().__init__()
        self.width, self.reach, self.embedder = width, reach, build_embedder(embedder, width)
        self.layers = nn.ModuleList(EncoderLayer(width, heads, hidden, dropout) for _ in reach)
        self.regroup = build_part("regrouping", {"type": BallGrouper, **regrouping}, BallGrouper)
        self.aggregate = SetAggregation(width, (width, width), channels=3 + width)

    def encode(self, patches: Patches) -> tuple[Tensor, Tensor]:
        places, x = patches.centres, self.embedder(patches.contents)
        for number, (layer, reach) in enumerate(zip(self.layers, self.reach, strict=True)):
            x = layer(x, allowed=_gaps(places)[:, None] < reach)
            if number == 0:
                (offsets, places), members = self.regroup.group(places)
                x = self.aggregate(torch.cat([offsets, take(x, members)], 3))
        return places, x


def _gaps(places: Tensor) -> Tensor:
    """(B, M, 3) -> the distances between them, (B, M, M)."""
    if torch.compiler.is_compiling():  # ONNX has no cdist
        return (places[:, :, None] - places[:, None]).norm(dim=3)
    return torch.cdist(places, places, compute_mode="donot_use_mm_for_euclid_dist")
