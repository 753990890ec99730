"""Changing which axis is up."""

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
    rotation = points.new_tensor(_TO_Z[target]).T @ points.new_tensor(_TO_Z[source])
    # One term of each sum is not zero. Unlike a matrix product, this is exact under autocast.
    return (points[..., None, :] * rotation).sum(-1)
