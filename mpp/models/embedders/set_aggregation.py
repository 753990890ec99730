"""PointNet++'s set aggregation, which is 3DETR's patch embedder."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from mpp.models.layers.batch_norm import Moments, fold, patch_moments
from mpp.models.layers.linear import linear
from mpp.models.layers.linear_max import linear_max
from mpp.models.layers.pointwise import Pointwise
from mpp.models.layers.precision import full_precision, widen
from mpp.models.layers.routes import is_eager_cpu
from mpp.models.settings import Count, Counts, checked
from mpp.ops import take
from mpp.ops.indexing import flat_rows
from mpp.registry import MODELS

_POINTS_PER_PART = 2**15
_Part = tuple[Tensor, int]  # patches (P, K, C), and how many times the statistics count each point


@MODELS.register_module()
class SetAggregation(nn.Module):
    """Patch contents (B, G, K, channels) -> tokens (B, G, width). In plain layers:

        tokens = max(layers(contents))

    As in `MiniPointNet`, each norm folds into its linear layer, and the widest output is not kept.
    A ball is padded with copies of its first point. A CPU embeds that point once for all of them,
    and so gives it their gradient too.
    """

    @checked
    def __init__(self, width: Count, hidden: Counts = (64, 128), channels: Count = 3) -> None:
        super().__init__()
        widths = pairwise([channels, *hidden, width])
        layers = [Pointwise(*pair, bias=False) for pair in widths]
        for layer in layers:
            nn.init.kaiming_normal_(layer.linear.weight)
        self.layers: Any = nn.ModuleList(layers)

    def forward(self, contents: Tensor, keep: Tensor | None = None) -> Tensor:
        """With `keep` (B, V), only those patches' tokens, but as if all had been embedded."""
        measuring = any(layer.norm.training for layer in self.layers)  # they may train alone
        if keep is not None and not measuring:
            contents, keep = take(contents, keep), None
        patches, shape = contents.flatten(0, 1), contents.shape[:2] if keep is None else keep.shape
        rows = None if keep is None else flat_rows(keep, contents.shape[1]).flatten()
        if is_eager_cpu(contents):
            wanted, counted, places = _without_padding(patches, rows)
            parts, weight, bias = self._hidden(wanted + (counted if measuring else []))
            maxima = torch.cat([linear_max(x, weight) for x, _ in parts[: len(wanted)]])
            maxima = maxima.index_select(0, places)
        else:
            ((x, _),), weight, bias = self._hidden([(patches, 1)])
            maxima = linear_max(x if rows is None else x.index_select(0, rows), weight)
        return (widen(maxima) + bias).relu().unflatten(0, shape)

    def _hidden(self, parts: list[_Part]) -> tuple[list[_Part], Tensor, Tensor]:
        """The last layer's input, weight and bias."""
        *hidden, last = self.layers
        for layer in hidden:
            weight, bias = _folded(layer, parts)
            for i, (x, times) in enumerate(parts):  # in place, so that inference holds one layer
                y = linear(x.flatten(0, 1), weight, bias).relu_()  # editing a view would copy it
                parts[i] = y.unflatten(0, x.shape[:2]), times
        return parts, *_folded(last, parts)


def _without_padding(
    patches: Tensor, rows: Tensor | None
) -> tuple[list[_Part], list[_Part], Tensor]:
    """Patches (P, K, C) in parts of like length, each without the padding that all its own have.

    Returns the parts that hold `rows` (or all), the parts that only the statistics need, and where
    each of `rows` is in the former.
    """
    count, size, _ = patches.shape
    rows = torch.arange(count) if rows is None else rows
    lengths = ((patches != patches[:, :1]).any(2) * torch.arange(size)).amax(1) + 1
    order = lengths.argsort(stable=True)
    is_wanted, step = torch.isin(order, rows), max(1, _POINTS_PER_PART // size)
    wanted = order[is_wanted].split(step)
    groups = [ids for ids in (*wanted, *order[~is_wanted].split(step)) if len(ids)]
    order, parts, padding = torch.cat(groups), [], []
    pieces = patches.index_select(0, order).split([len(ids) for ids in groups])
    for ids, x in zip(groups, pieces, strict=True):
        length = int(lengths[ids].max())
        parts.append((x[:, :length].contiguous(), 1))
        if length < size:
            padding.append((x[None, :, 0].contiguous(), size - length))
    return parts[: len(wanted)], parts[len(wanted) :] + padding, order.argsort()[rows]


def _folded(layer: Pointwise, parts: list[_Part]) -> tuple[Tensor, Tensor]:
    """The weight and bias that do the work of its linear layer and norm."""
    weight = layer.linear.weight
    counts = [x.shape[0] * x.shape[1] * times for x, times in parts]

    def average(values: Iterable[Tensor]) -> Any:
        return sum(value * (n / sum(counts)) for value, n in zip(values, counts, strict=True))

    def moments() -> Moments:  # the variance is that within the parts plus that between them
        each = [patch_moments(widen(x), weight, weight.new_zeros(())) for x, _ in parts]
        mean = average(own for own, _ in each)
        return mean, average(variance + (own - mean).square() for own, variance in each)

    with full_precision(weight):
        scale, shift = fold(layer.norm, moments, sum(counts))
    return scale[:, None] * weight, shift
