"""Points on the meshes of ModelNet's release."""

import zlib
from pathlib import Path

import numpy as np

from mpp.errors import UserError, naming
from mpp.io.reading import read_points


def sample_off(path: Path, count: int) -> np.ndarray:
    """By area. The seed is the file's name, so a copy gives the same."""
    cloud = read_points(path)
    if cloud.dropped:
        raise UserError(f"{path} is damaged: it has a vertex that is not finite.")
    with naming(path):
        return cloud.sample_faces(count, zlib.crc32(path.stem.encode()))[0]
