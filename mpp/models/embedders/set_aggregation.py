"""PointNet++'s set aggregation, which is 3DETR's patch embedder."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from mpp.models.layers.batch_norm import fold, patch_moments
from mpp.models.layers.linear import linear
from mpp.models.layers.linear_max import linear_max
from mpp.models.layers.pointwise import Pointwise
from mpp.models.layers.precision import full_precision, widen
from mpp.ops import take
from mpp.registry import MODELS


@MODELS.register_module()
class SetAggregation(nn.Module):
    """Patch contents (B, G, K, channels) -> tokens (B, G, width). In plain layers:

        tokens = max(layers(contents))

    As in `MiniPointNet`, each norm folds into its linear layer, and the widest output is not kept.
    """

    def __init__(self, width: int, hidden: Sequence[int] = (64, 128), channels: int = 3) -> None:
        super().__init__()
        widths = pairwise([channels, *hidden, width])
        layers = [Pointwise(*pair, bias=False) for pair in widths]
        for layer in layers:
            nn.init.kaiming_normal_(layer.linear.weight)
        self.layers: Any = nn.ModuleList(layers)

    def forward(self, contents: Tensor, keep: Tensor | None = None) -> Tensor:
        """With `keep` (B, V), only those patches' tokens, but as if all had been embedded."""
        if keep is not None and not self.training:
            contents, keep = take(contents, keep), None
        x, (*hidden, last) = contents, self.layers
        for layer in hidden:
            x = linear(x, *_folded(layer, x)).relu_()
        weight, bias = _folded(last, x)
        x = x if keep is None else take(x, keep)
        return (widen(linear_max(x.flatten(0, 1), weight)) + bias).relu().unflatten(0, x.shape[:2])


def _folded(layer: Pointwise, x: Tensor) -> tuple[Tensor, Tensor]:
    """The weight and bias that do the work of its linear layer and norm on x (B, G, K, C)."""
    weight = layer.linear.weight
    with full_precision(x):
        moments = partial(patch_moments, widen(x).flatten(0, 1), weight, weight.new_zeros(()))
        scale, shift = fold(layer.norm, moments, math.prod(x.shape[:3]))
    return scale[:, None] * weight, shift
