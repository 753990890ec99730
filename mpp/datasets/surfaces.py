"""The points that stand for a file when all of it is labelled."""

import numpy as np

from mpp.io.cloud import Cloud

_ON_OBJECT_MESH, _ON_SCENE_MESH = 2**13, 2**18  # the fewest points to sample


def spread_points(cloud: Cloud, is_scene: bool) -> np.ndarray:
    """All of a cloud's points. A mesh is sampled, as its vertices may leave whole faces bare."""
    return cloud.sample(max(len(cloud.xyz), _ON_SCENE_MESH if is_scene else _ON_OBJECT_MESH))
