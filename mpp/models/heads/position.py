"""Point-MPP's position regression head, Eq. 7."""

from torch import Tensor, nn

from mpp.models.layers.precision import full_precision, widen
from mpp.models.settings import Count, checked
from mpp.registry import MODELS


@MODELS.register_module()
class PositionHead(nn.Linear):
    """Latents (..., width) -> coordinates (..., 3), never in mixed precision."""

    @checked
    def __init__(self, width: Count) -> None:
        super().__init__(width, 3)

    def forward(self, latents: Tensor) -> Tensor:
        with full_precision(latents):
            return super().forward(widen(latents))
