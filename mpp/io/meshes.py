"""Points on the meshes of ModelNet's release."""

import zlib
from pathlib import Path

import numpy as np

from mpp.errors import UserError
from mpp.io.reading import read_points


def sample_off(path: Path, count: int) -> np.ndarray:
    """By area, as stored packs have them. The seed is the file's name, so a copy gives the same."""
    import trimesh  # takes a second, which runs from a pack need not pay

    cloud = read_points(path)
    mesh = trimesh.Trimesh(cloud.stored, cloud.faces, process=False)
    if not 0 < (area := 0 if cloud.faces is None else mesh.area) < np.inf:
        raise UserError(f"{path} has no surface to sample: its area is {area}.")
    return trimesh.sample.sample_surface(mesh, count, seed=zlib.crc32(path.stem.encode()))[0]
