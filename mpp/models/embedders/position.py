"""The embedding of a patch's position."""

from torch import Tensor, nn

from mpp.models.layers.precision import full_precision


class PositionMLP(nn.Sequential):
    """Coordinates (..., 3) -> (..., width), never in mixed precision."""

    def __init__(self, width: int) -> None:
        super().__init__(nn.Linear(3, 128), nn.GELU(), nn.Linear(128, width))

    def forward(self, coordinates: Tensor) -> Tensor:
        with full_precision(coordinates):
            return super().forward(coordinates)
