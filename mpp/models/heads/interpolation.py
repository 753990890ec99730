"""The segmentation head of Point-MAE and Point-MPP."""

from collections.abc import Sequence
from typing import Annotated

import torch
from torch import Tensor, nn

from mpp.models.layers.dropout import Dropout
from mpp.models.layers.linear import Linear
from mpp.models.layers.pointwise import FeaturePropagation, Pointwise
from mpp.models.layers.precision import full_precision
from mpp.models.layers.shared_batch_norm import SharedBatchNorm
from mpp.models.settings import COUNT, Count, CountOrZero, Rate, checked, list_of
from mpp.registry import MODELS


@MODELS.register_module()
class InterpolationHead(nn.Module):
    """Labels a point from the features around it, those of the whole cloud, and its category.

    Args:
        num_categories: 0 for clouds that have none.
        local: The widths of the layers after the interpolation.
        hidden: The widths of the two layers before the logits.
    """

    @checked
    def __init__(
        self,
        width: Count,
        num_classes: Count,
        num_categories: CountOrZero = 0,
        local: Annotated[Sequence[int], list_of(COUNT, least=1)] = (1536, 1024),
        hidden: Annotated[Sequence[int], list_of(COUNT, exactly=2)] = (512, 256),
        category_width: Count = 64,
        dropout: Rate = 0.5,
    ) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.propagate = FeaturePropagation(3, [3 * width, *local])
        shared = 6 * width
        if num_categories:
            shared += category_width
            self.embed_category = nn.Sequential(
                nn.Linear(num_categories, category_width, bias=False),
                SharedBatchNorm(category_width),
                nn.LeakyReLU(0.2),
            )
        first, second = hidden
        self.fuse = Pointwise(local[-1] + shared, first)
        self.classify = nn.Sequential(
            Dropout(dropout), Pointwise(first, second), Linear(second, num_classes)
        )

    def forward(
        self, levels: Sequence[Tensor], centres: Tensor, points: Tensor, category: Tensor | None
    ) -> Tensor:
        """3 x (B, G, width), (B, G, 3), (B, N, 3), one-hot (B, categories) -> (B, N, classes)."""
        features = torch.cat(list(levels), 2)
        shared = [features.amax(1), features.mean(1)]
        if category is not None:
            with full_precision(category):
                shared.append(self.embed_category(category))
        local = self.propagate(centres, features, points, skip=points)
        return self.classify(self.fuse(local, torch.cat(shared, 1)))
