"""The backbone of every method and every object task."""

from mpp.models.embedders import PositionMLP, build_embedder
from mpp.models.layers.transformer import Transformer
from mpp.models.settings import Count, Positive, Rate, checked
from mpp.registry import MODELS


@MODELS.register_module()
class PointTransformer(Transformer):
    """A standard Transformer, with the two embeddings that feed it.

    A method calls `embedder` on patch contents and `position` on patch centres, hides what it
    likes of either, and passes both to `forward`.
    """

    recipe_settings = ("drop_path",)  # the config keys that weights do not bring with them

    @checked
    def __init__(
        self,
        embedder: dict,
        width: Count = 384,
        depth: Count = 12,
        heads: Count = 6,
        mlp_ratio: Positive = 4,
        drop_path: Rate = 0.1,
    ) -> None:
        super().__init__(width, depth, heads, mlp_ratio, drop_path)
        self.embedder = build_embedder(embedder, width)
        self.position = PositionMLP(width)
