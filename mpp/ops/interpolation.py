"""Carrying features from some points to others."""

import torch
import torch.nn.functional as F
from torch import Tensor

from mpp.errors import UserError
from mpp.ops.indexing import flat_rows, take
from mpp.ops.neighbours import knn


def three_interpolate(queries: Tensor, points: Tensor, features: Tensor) -> Tensor:
    """Features (B, N, C) of `points`, blended at each query -> (B, Q, C).

    The three nearest points (all, where there are fewer) weigh in proportion to 1 / (d^2 + 1e-8).
    Gradients reach the features only.
    """
    if features.ndim != 3 or features.shape[:2] != points.shape[:2]:
        raise UserError(
            f"Expected a row of features for each point of {tuple(points.shape)}, "
            f"got {tuple(features.shape)}."
        )
    distances, indices = knn(queries, points, min(3, points.shape[1]))
    weights = 1 / (distances.square() + 1e-8)
    weights = weights / weights.sum(-1, keepdim=True)
    if torch.compiler.is_compiling():  # ONNX would make embedding_bag a loop over the queries
        pairs = zip(indices.unbind(2), weights.to(features.dtype).split(1, 2), strict=True)
        first, *others = (take(features, rows) * weight for rows, weight in pairs)
        return sum(others, first)
    blended = F.embedding_bag(  # gathers and sums in one pass
        flat_rows(indices, points.shape[1]).flatten(0, 1),
        features.flatten(0, 1),
        per_sample_weights=weights.flatten(0, 1).to(features.dtype),
        mode="sum",
    )
    return blended.unflatten(0, queries.shape[:2])
