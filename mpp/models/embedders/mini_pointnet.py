"""The patch embedder of Point-BERT, Point-MAE, MaskPoint and Point-MPP."""

from collections.abc import Sequence
from typing import Annotated, Any

from torch import Tensor, nn

from mpp.models.layers.batch_norm import fold, patch_moments
from mpp.models.layers.linear import Linear, linear
from mpp.models.layers.linear_max import linear_max
from mpp.models.layers.precision import full_precision, widen
from mpp.models.layers.routes import in_chunks
from mpp.models.settings import COUNT, Count, checked, list_of
from mpp.ops import take
from mpp.ops.indexing import flat_rows
from mpp.registry import MODELS


def _shared_mlp(width_in: int, hidden: int, width_out: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv1d(width_in, hidden, 1),
        nn.BatchNorm1d(hidden),
        nn.ReLU(),
        nn.Conv1d(hidden, width_out, 1),
    )


@MODELS.register_module()
class MiniPointNet(nn.Module):
    """Patch contents (..., K, 3) -> tokens (..., width). In plain layers:

        features = first_conv(points)
        tokens = max(second_conv(concatenate(max(features), features)))

    The layers only hold the parameters, under the published names and shapes. `forward` gets the
    same result with less arithmetic; docs/performance.md explains how.

    Args:
        width: Channels of a token.
        hidden: Output channels of the first three linear layers.
        pooled_width: Channels of the last maximum, where a linear layer follows as in MaskPoint.
    """

    @checked
    def __init__(
        self,
        width: Count,
        hidden: Annotated[Sequence[int], list_of(COUNT, exactly=3)] = (128, 256, 512),
        pooled_width: Count | None = None,
    ) -> None:
        super().__init__()
        first, second, third = hidden
        self.first_conv = _shared_mlp(3, first, second)
        self.second_conv = _shared_mlp(2 * second, third, pooled_width or width)
        self.to_width = Linear(pooled_width, width) if pooled_width else nn.Identity()

    def forward(self, contents: Tensor, keep: Tensor | None = None) -> Tensor:
        """With `keep` (B, V), only those patches' tokens, exactly as if all had been embedded."""
        layers: list[Any] = [*self.first_conv, *self.second_conv]
        conv1, norm1, _, conv2, conv3, norm2, _, conv4 = layers
        w1, w2, w3, w4 = (conv.weight[..., 0] for conv in (conv1, conv2, conv3, conv4))
        if keep is not None and not (norm1.training or norm2.training):
            return self.forward(take(contents, keep))
        points = contents.reshape(-1, *contents.shape[-2:])  # (P, K, 3)
        count = points.shape[0] * points.shape[1]

        with full_precision(points):
            scale, shift = fold(norm1, lambda: patch_moments(points, w1, conv1.bias), count)
            low = linear(points.flatten(0, 1), scale[:, None] * w1, scale * conv1.bias + shift)
            low = low.relu_().unflatten(0, points.shape[:2])  # (P, K, hidden[0])

        pooled = widen(linear_max(low, w2)) + conv2.bias  # (P, hidden[1])

        # conv3 is a product per patch plus one per point, and conv2 folds into the second.
        w_patch, w_point = w3.chunk(2, dim=1)
        per_patch = widen(linear(pooled, w_patch))
        with full_precision(points):
            per_patch = per_patch + (w_point @ conv2.bias + conv3.bias)  # (P, hidden[2])
            per_point = w_point @ w2  # (hidden[2], hidden[0])
            scale, shift = fold(norm2, lambda: patch_moments(low, per_point, per_patch), count)
        if keep is not None:  # the others were needed only for the statistics
            rows = flat_rows(keep, contents.shape[1]).flatten()
            low, per_patch = low.index_select(0, rows), per_patch.index_select(0, rows)
        per_point, per_patch = scale[:, None] * per_point, scale * per_patch + shift

        def second_half(low: Tensor, per_patch: Tensor) -> Tensor:
            high = linear(low, per_point)  # (P, K, hidden[2])
            return linear_max(high.add_(per_patch.to(high.dtype)[:, None]).relu_(), w4)

        widest = points.shape[1] * max(w4.shape)
        tokens = widen(in_chunks(second_half, low, per_patch, values_each=widest)) + conv4.bias
        shape = contents.shape[:-2] if keep is None else keep.shape
        return widen(self.to_width(tokens)).view(*shape, -1)
