"""Indexing each sample of a batch by its own indices."""

import torch
from torch import Tensor


def flat_rows(indices: Tensor, count: int) -> Tensor:
    """Indices (B, ...) into each sample's `count` rows -> indices into all B * count of them."""
    samples = torch.arange(indices.shape[0], device=indices.device)
    return indices + count * samples.view(-1, *[1] * (indices.ndim - 1))


def take(values: Tensor, indices: Tensor) -> Tensor:
    """Rows of `values` (B, N, ...) at `indices` (B, *shape) -> (B, *shape, ...)."""
    # Unlike advanced indexing, index_select has a deterministic gradient on a CPU.
    rows = values.flatten(0, 1).index_select(0, flat_rows(indices, values.shape[1]).flatten())
    return rows.view(*indices.shape, *values.shape[2:])
