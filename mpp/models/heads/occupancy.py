"""MaskPoint's point classification head."""

from torch import Tensor, nn

from mpp.models.layers.init import init_normal
from mpp.models.layers.linear import Linear
from mpp.models.layers.precision import widen
from mpp.models.settings import Count, checked
from mpp.registry import MODELS


@MODELS.register_module()
class OccupancyHead(nn.Sequential):
    """Decoded queries (B, Q, width) -> logits (B, Q, 2): fake, then real."""

    @checked
    def __init__(self, width: Count, hidden: Count = 64) -> None:
        super().__init__(Linear(width, hidden), nn.GELU(), Linear(hidden, 2))
        init_normal(self)

    def forward(self, decoded: Tensor) -> Tensor:
        return self.finish(self[0](decoded))

    def finish(self, hidden: Tensor) -> Tensor:
        """The logits, from the first layer's output."""
        for layer in list(self)[1:]:
            hidden = layer(hidden)
        return widen(hidden)
