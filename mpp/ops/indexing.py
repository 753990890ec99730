"""Indexing each sample of a batch by its own indices."""

import torch
from torch import Tensor


def take(values: Tensor, indices: Tensor) -> Tensor:
    """Rows of `values` (B, N, ...) at `indices` (B, *shape) -> (B, *shape, ...)."""
    batch, count = values.shape[:2]
    offsets = torch.arange(batch, device=indices.device).view(-1, *[1] * (indices.ndim - 1)) * count
    # Unlike advanced indexing, index_select has a deterministic gradient on a CPU.
    rows = values.flatten(0, 1).index_select(0, (indices + offsets).flatten())
    return rows.view(*indices.shape, *values.shape[2:])
