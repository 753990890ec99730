"""3DETR's decoder."""

import torch
from torch import Tensor, nn

from mpp.errors import UserError
from mpp.models.embedders.fourier import FourierPositions
from mpp.models.layers.detr import DecoderLayer
from mpp.models.layers.linear import Linear
from mpp.models.layers.pointwise import Pointwise
from mpp.models.layers.precision import widen
from mpp.models.settings import Count, CountOrZero, Rate, checked
from mpp.ops import take
from mpp.registry import MODELS


@MODELS.register_module()
class BoxDecoder(nn.Module):
    """Gives each query a feature, from its place, the other queries and the encoder's output.

    Args:
        hidden: The width inside a layer's MLP.
        projections: How many pointwise layers the encoder's output passes first.
        warm_start: A query starts from the feature at its place, and not as in 3DETR from zero.
    """

    @checked
    def __init__(
        self,
        width: Count,
        depth: Count = 8,
        heads: Count = 4,
        hidden: Count = 256,
        dropout: Rate = 0.1,
        projections: CountOrZero = 3,
        warm_start: bool = False,
    ) -> None:
        super().__init__()
        if width % 2:
            raise UserError(f"model.backbone.width must be even for a BoxDecoder, got {width}.")
        self.warm_start = warm_start
        self.project = nn.Sequential(*(Pointwise(width, width, False) for _ in range(projections)))
        self.fourier = FourierPositions(width)
        self.query = nn.Sequential(Linear(width, width), nn.ReLU(), Linear(width, width), nn.ReLU())
        self.layers = nn.ModuleList(
            DecoderLayer(width, heads, hidden, dropout) for _ in range(depth)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, places: Tensor, features: Tensor, queries: Tensor) -> Tensor:
        """(B, M, 3), (B, M, width), their rows (B, Q) -> (layers, B, Q, width).

        Coordinates run from 0 to 1 across the scene.
        """
        memory, waves = self.project(features), self.fourier(places)
        keys, positions = memory + waves, self.query(take(waves, queries))
        x = widen(take(memory, queries) if self.warm_start else torch.zeros_like(positions))
        outputs = [x := layer(x, positions, keys, memory) for layer in self.layers]
        return self.norm(torch.stack(outputs))
