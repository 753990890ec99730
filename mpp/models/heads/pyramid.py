"""The segmentation head of Point-BERT and MaskPoint."""

from collections.abc import Sequence
from typing import Annotated

import torch
from torch import Tensor, nn

from mpp.errors import UserError
from mpp.models.layers.edge_conv import GROUPS, NEIGHBOURS, EdgeConv
from mpp.models.layers.linear import Linear
from mpp.models.layers.pointwise import FeaturePropagation, Pointwise
from mpp.models.settings import Count, CountOrZero, Rate, SettingError, checked, list_of, whole
from mpp.ops import farthest_point_sample, take
from mpp.registry import MODELS


@MODELS.register_module()
class PyramidHead(nn.Module):
    """Spreads the earlier blocks over more points, and passes the last block down through them.

    Args:
        num_categories: 0 for clouds that have none.
        sizes: How many points the middle and the first of the three blocks are spread over.
        edge_width: Between a level's two edge convolutions.
    """

    point_counts = ("sizes",)

    @checked
    def __init__(
        self,
        width: Count,
        num_classes: Count,
        num_categories: CountOrZero = 0,
        sizes: Annotated[Sequence[int], list_of(whole(NEIGHBOURS), exactly=2)] = (256, 512),
        edge_width: Count = 512,
        hidden: Count = 128,
        dropout: Rate = 0.5,
    ) -> None:
        super().__init__()
        self.num_classes = num_classes
        if width % GROUPS or edge_width % GROUPS:
            raise SettingError(
                f"edge_width and model.backbone.width must be multiples of {GROUPS}, got "
                f"{edge_width} and {width}."
            )
        self.sizes = tuple(sizes)
        self.levels = nn.ModuleList(_Level(width, edge_width) for _ in self.sizes)
        self.propagate = FeaturePropagation(num_categories + 3, [width, 4 * width, width])
        self.classify = nn.Sequential(
            Pointwise(width, hidden), nn.Dropout(dropout), Linear(hidden, num_classes)
        )

    def forward(
        self, levels: Sequence[Tensor], centres: Tensor, points: Tensor, category: Tensor | None
    ) -> Tensor:
        """3 x (B, G, width), (B, G, 3), (B, N, 3), one-hot (B, categories) -> (B, N, classes)."""
        if centres.shape[1] < NEIGHBOURS:
            raise UserError(
                f"A PyramidHead needs {NEIGHBOURS} patches. Raise model.grouper.num_patches."
            )
        first, middle, features = levels
        spread = take(points, farthest_point_sample(points, max(self.sizes)))  # so is each prefix
        sources = centres
        for level, size, earlier in zip(self.levels, self.sizes, (middle, first), strict=True):
            queries = spread[:, :size]
            sources, features = queries, level(centres, earlier, sources, features, queries)
        skip = points
        if category is not None:
            skip = torch.cat([category[:, None].expand(-1, points.shape[1], -1), points], 2)
        return self.classify(self.propagate(sources, features, points, skip))


class _Level(nn.Module):
    def __init__(self, width: int, edge_width: int) -> None:
        super().__init__()
        self.propagate = FeaturePropagation(3, [width, 4 * width, width])
        self.from_above = EdgeConv(width, edge_width)
        self.within = EdgeConv(edge_width, width)

    def forward(
        self, centres: Tensor, earlier: Tensor, sources: Tensor, features: Tensor, queries: Tensor
    ) -> Tensor:
        """The queries' features, from an `earlier` block's and from those of the level above."""
        own = self.propagate(centres, earlier, queries, skip=queries)
        own = self.from_above(sources, features, queries, own)
        return self.within(queries, own, queries, own)
