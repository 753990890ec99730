"""From a cloud to patches."""

from typing import NamedTuple

from torch import Tensor, nn

from mpp.models.layers.precision import full_precision
from mpp.models.settings import Count, Positive, checked
from mpp.ops import ball_query, farthest_point_sample, knn, take
from mpp.ops.axes import principal_axes
from mpp.ops.sampling import random_start
from mpp.registry import MODELS


class Patches(NamedTuple):
    contents: Tensor  # (B, G, K, 3), relative to the centres
    centres: Tensor  # (B, G, 3)

    def on_own_axes(self) -> "Patches":
        """Turned, or mirrored too, onto the principal axes of their points."""
        with full_precision(self.centres):
            axes = principal_axes((self.contents + self.centres[:, :, None]).flatten(1, 2))
            contents = (self.contents.flatten(1, 2) @ axes).view_as(self.contents)
            return Patches(contents, self.centres @ axes)


@MODELS.register_module()
class KNNGrouper(nn.Module):
    """The nearest points to centres chosen by farthest point sampling.

    The first centre is random in training, so patches differ between epochs, and otherwise point 0.

    Args:
        training_patches: Fewer patches in training make a step cheaper. By default `num_patches`.
    """

    point_counts = ("num_patches", "training_patches", "patch_size")

    @checked
    def __init__(
        self, num_patches: Count = 64, patch_size: Count = 32, training_patches: Count | None = None
    ) -> None:
        super().__init__()
        self.num_patches = num_patches
        self.training_patches = training_patches or num_patches
        self.patch_size = patch_size

    def forward(self, points: Tensor) -> Patches:
        start = random_start(points) if self.training else None
        count = self.training_patches if self.training else self.num_patches
        centres = take(points, farthest_point_sample(points, count, start))
        _, neighbours = knn(centres, points, self.patch_size)
        return Patches(take(points, neighbours) - centres[:, :, None], centres)


@MODELS.register_module()
class BallGrouper(nn.Module):
    """The first points within `radius` of centres chosen by farthest point sampling.

    Contents are in units of the radius. The points should come in a random order.
    """

    point_counts = ("num_patches",)

    @checked
    def __init__(
        self, num_patches: Count = 2048, patch_size: Count = 64, radius: Positive = 0.2
    ) -> None:
        super().__init__()
        self.num_patches = num_patches
        self.patch_size = patch_size
        self.radius = radius

    def group(self, points: Tensor) -> tuple[Patches, Tensor]:
        """Also gives the rows of each patch's points, (B, G, K)."""
        centres = take(points, farthest_point_sample(points, self.num_patches))
        members, _ = ball_query(centres, points, self.radius, self.patch_size)
        offsets = take(points, members) - centres[:, :, None]
        return Patches(offsets / self.radius, centres), members

    def forward(self, points: Tensor) -> Patches:
        return self.group(points)[0]
