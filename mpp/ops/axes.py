"""Changing which axis is up."""

import numpy as np
import torch
from torch import Tensor

from mpp.errors import unknown

# The quarter turn that takes each axis to +z.
_TO_Z = {
    "x": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
}


def checked_axis(name: str) -> str:
    if str(name).lower() not in _TO_Z:
        raise unknown("up axis", name, _TO_Z)
    return name.lower()


def turn_up(points: Tensor, source: str, target: str) -> Tensor:
    """Rotate (..., 3) points whose up axis is `source` so that it is `target`. Never mirrors."""
    source, target = checked_axis(source), checked_axis(target)
    if source == target:
        return points
    rotation = np.transpose(_TO_Z[target]) @ _TO_Z[source]
    # A quarter turn only reorders and negates. Unlike a product, that is exact under autocast.
    columns = [int(row.sum()) * points[..., int(abs(row).argmax())] for row in rotation]
    return torch.stack(columns, -1)
