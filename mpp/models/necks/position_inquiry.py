"""Point-MPP's position inquiry module (PIM), Eq. 6."""

from torch import Tensor, nn

from mpp.models.embedders import PositionMLP
from mpp.models.layers.init import init_xavier
from mpp.models.layers.mask_token import MaskToken
from mpp.models.layers.transformer import Transformer
from mpp.models.settings import Count, Positive, Rate, checked
from mpp.registry import MODELS


@MODELS.register_module()
class PositionInquiry(nn.Module):
    """A few blocks that take the work of locating patches off the backbone."""

    @checked
    def __init__(
        self,
        width: Count,
        depth: Count = 4,
        heads: Count = 6,
        mlp_ratio: Positive = 4,
        drop_path: Rate = 0.1,
    ) -> None:
        super().__init__()
        self.position = PositionMLP(width)
        self.hidden_position = MaskToken(width)
        self.transformer = Transformer(width, depth, heads, mlp_ratio, drop_path)
        init_xavier(self.transformer)

    def forward(self, features: Tensor, visible_centres: Tensor) -> Tensor:
        """(B, G, width), visible first, and their centres (B, V, 3) -> the rest, (B, M, width)."""
        queries = self.hidden_position(self.position(visible_centres), features.shape[1])
        return self.transformer.tail(features, queries, visible_centres.shape[1])
