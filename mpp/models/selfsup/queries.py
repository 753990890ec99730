"""The points that MaskPoint is asked about."""

from typing import Annotated, NamedTuple

import torch
from torch import Tensor, nn

from mpp.models.settings import Count, checked, whole
from mpp.ops import farthest_point_sample, knn, take
from mpp.ops.sampling import random_start
from mpp.registry import MODELS
from mpp.seeding import draw_per_sample


class Queries(NamedTuple):
    points: Tensor  # (B, Q, 3), the real ones first
    real: Tensor  # (B, Q), bool
    counted: Tensor  # (B, Q), False where ambiguous. Removing those would make shapes vary.


def spread_in_box(fractions: Tensor, points: Tensor) -> Tensor:
    """From the unit cube (B, Q, 3) to the bounding box of `points` (B, N, 3)."""
    low, high = points.aminmax(dim=1, keepdim=True)
    return low + fractions.to(points) * (high - low)


@MODELS.register_module()
class QuerySampler(nn.Module):
    """Real queries by farthest point sampling of the whole cloud, and fake ones in their box.

    A fake query is ambiguous if it is nearer the cloud than the mean spacing of the real ones.
    """

    point_counts = ("num_real",)

    @checked
    def __init__(self, num_real: Annotated[int, whole(2)] = 256, num_fake: Count = 256) -> None:
        super().__init__()
        self.num_real = num_real
        self.num_fake = num_fake

    def forward(self, points: Tensor, indices: Tensor | None = None) -> Queries:
        """Fresh queries, or with the samples' data set `indices` (B,), fixed ones for each."""

        def draw(clouds: Tensor) -> Tensor:
            return torch.rand(len(clouds), self.num_fake, 3, device=clouds.device)

        if indices is None:
            start, fractions = random_start(points), draw(points)
        else:
            start, fractions = None, torch.cat(draw_per_sample(draw, points, indices))
        real = take(points, farthest_point_sample(points, self.num_real, start))
        fake = spread_in_box(fractions, real)
        spacing = knn(real, real, 2)[0][..., 1].mean(1, keepdim=True)  # (B, 1)
        clear = knn(fake, points, 1)[0][..., 0] >= spacing  # (B, num_fake)
        yes, no = clear.new_ones(real.shape[:2]), torch.zeros_like(clear)
        return Queries(*(torch.cat(pair, 1) for pair in [(real, fake), (yes, no), (yes, clear)]))
