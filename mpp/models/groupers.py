"""From a cloud to patches."""

from typing import NamedTuple

from torch import Tensor, nn

from mpp.errors import check_positive
from mpp.ops import farthest_point_sample, knn, take
from mpp.ops.sampling import random_start
from mpp.registry import MODELS


class Patches(NamedTuple):
    contents: Tensor  # (B, G, K, 3), relative to the centres
    centres: Tensor  # (B, G, 3)


@MODELS.register_module()
class KNNGrouper(nn.Module):
    """The nearest points to centres chosen by farthest point sampling.

    The first centre is random in training, so patches differ between epochs, and otherwise point 0.
    """

    def __init__(self, num_patches: int = 64, patch_size: int = 32) -> None:
        super().__init__()
        self.num_patches = check_positive("num_patches", num_patches)
        self.patch_size = check_positive("patch_size", patch_size)

    def forward(self, points: Tensor) -> Patches:
        start = random_start(points) if self.training else None
        centres = take(points, farthest_point_sample(points, self.num_patches, start))
        _, neighbours = knn(centres, points, self.patch_size)
        return Patches(take(points, neighbours) - centres[:, :, None], centres)
