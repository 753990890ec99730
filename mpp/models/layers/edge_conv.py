"""DGCNN's edge convolution, from one set of points to another."""

import torch.nn.functional as F
from torch import Tensor, nn

from mpp.models.layers.linear import linear
from mpp.ops import knn, take

NEIGHBOURS = 4
GROUPS = 4  # of channels, in the norm


class EdgeConv(nn.Module):
    """In plain layers, over the features of each query and of its nearest sources:

        max(leaky_relu(norm(linear(concatenate(neighbour - query, query)))))

    The linear layer is a product for each source plus one for each query, not one for each edge.
    """

    def __init__(self, width_in: int, width_out: int) -> None:
        super().__init__()
        self.linear = nn.Linear(2 * width_in, width_out, bias=False)
        self.norm = nn.GroupNorm(GROUPS, width_out)

    def forward(self, sources: Tensor, features: Tensor, queries: Tensor, own: Tensor) -> Tensor:
        """(B, G, 3), (B, G, width_in), (B, N, 3), (B, N, width_in) -> (B, N, width_out)."""
        _, nearest = knn(queries, sources, NEIGHBOURS)
        of_difference, of_query = self.linear.weight.chunk(2, 1)
        edges = take(linear(features, of_difference), nearest)  # (B, N, k, width_out)
        edges = edges + linear(own, of_query - of_difference)[:, :, None]
        edges = self.norm(edges.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return F.leaky_relu(edges.amax(2), 0.2)  # it is monotonic, so it may follow the maximum
