"""A mesh's polygons, cut into triangles that cover them and nothing else."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mpp.io.formats.checks import Unreadable

Polygons = np.ndarray | Sequence  # rows of corners, of any lengths
_CHUNK = 1 << 14  # corners that stay in the cache
_WARPED = 0.1  # a polygon's depth over its width


def triangles(polygons: Polygons, points: np.ndarray) -> np.ndarray:
    """(F, 3). Most polygons become fans, and earcut cuts the others."""
    fans: list[np.ndarray] = []
    ears: list[np.ndarray] = []
    for alike in _by_size(polygons):
        alike = _checked(alike, len(points))
        folded = _fan_folds(alike, points)
        fans.append(_fans(alike[~folded] if folded.any() else alike))
        ears += (_ears(polygon, points) for polygon in alike[folded])
    return np.concatenate(fans + ears) if len(fans + ears) > 1 else fans[0]


def _by_size(polygons: Polygons) -> list[np.ndarray]:
    """An (F, K) for each number of corners K."""
    if isinstance(polygons, np.ndarray) and polygons.ndim == 2:
        return [polygons]
    groups = defaultdict(list)
    for polygon in polygons:
        groups[len(polygon)].append(polygon)
    return [np.array(groups[size]) for size in sorted(groups)]


def _fans(polygons: np.ndarray) -> np.ndarray:
    """(F, K) -> (F * (K - 2), 3)."""
    if (size := polygons.shape[1]) == 3:
        return polygons
    if size == 4:
        return np.concatenate([polygons[:, :3], polygons[:, [2, 3, 0]]])
    second = np.arange(1, size - 1)
    return polygons[:, np.stack([0 * second, second, second + 1], 1)].reshape(-1, 3)


def _checked(corners: np.ndarray, count: int) -> np.ndarray:
    among = not corners.size or 0 <= corners.min() <= corners.max() < count
    if not among or (corners.dtype.kind == "f" and (corners % 1).any()):
        raise Unreadable("it has a face whose corner is not among its vertices")
    return corners.astype(np.int64, copy=False)


def _normals(polygons: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(F, K) -> (3, K - 2, F): the normals of the fans' triangles, twice their areas long."""
    rows = np.ascontiguousarray(polygons.T)
    corners = np.stack([axis[rows] for axis in points.T], dtype=np.float64)  # (3, K, F)
    spokes = corners[:, 1:] - corners[:, :1]
    (x, y, z), (u, v, w) = spokes[:, :-1], spokes[:, 1:]
    return np.stack([y * w - z * v, z * u - x * w, x * v - y * u])


def _fan_folds(polygons: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(F, K) -> (F,): whether a triangle of the fan faces backwards, and so lies outside."""
    folds = np.zeros(len(polygons), bool)
    if polygons.shape[1] > 3:
        step = max(_CHUNK // polygons.shape[1], 1)
        for start in range(0, len(polygons), step):
            part = polygons[start : start + step]
            with np.errstate(invalid="ignore", over="ignore"):  # corners that are not finite
                normals = _normals(part, points)
                facing = np.einsum("atf,af->tf", normals, normals.sum(1)).min(0)
                rows = np.flatnonzero(facing < 0)
                # Corners in a line face any way, by rounding.
                size = np.ptp(points[part[rows]].astype(np.float64), axis=1).max(1)
                folds[start + rows] = facing[rows] < -1e-14 * size**4
    return folds


def _ears(polygon: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(K,) -> (up to K - 2, 3), cut as seen along its normal."""
    from mapbox_earcut import triangulate_float64

    normal = _normals(polygon[None], points).sum((1, 2))
    plane = np.linalg.svd(normal[None])[2][1:]  # (2, 3): the axes across it
    corners = points[polygon].astype(np.float64) - points[polygon[0]]
    flat = corners @ plane.T
    ears = triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3)
    depth = np.ptp(corners @ normal) / np.linalg.norm(normal)
    if len(ears) < len(polygon) - 2 and depth > _WARPED * np.ptp(flat, axis=0).max():
        return _fans(polygon[None])  # the corners that earcut left out only look to be in line
    # earcut's triangles run anticlockwise, whichever way the polygon does.
    return polygon[ears if np.linalg.det([*plane, normal]) > 0 else ears[:, ::-1]]
