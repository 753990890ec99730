"""The points of a file that are shown."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.units import UNITS
from mpp.visualization.display import Display
from mpp.visualization.viewpoint import MOST_POINTS

_METRES_PER_DEGREE = 111_200


def shown_points(cloud: Cloud) -> np.ndarray:
    """A cloud's finite points, or points all over a mesh."""
    return cloud.xyz if cloud.faces is None else cloud.sample(MOST_POINTS)


def with_values(cloud: Cloud, columns: Sequence[np.ndarray], blend: bool) -> list[np.ndarray]:
    """Points to show (N, 3), then the values there (N,) of each of the stored points' `columns`.

    On a mesh those are a `blend` of a triangle's corners, or else the nearest corner's.
    """
    if cloud.faces is None or not columns:
        rows = cloud.finite if cloud.dropped else slice(None)
        return [shown_points(cloud), *(column[rows] for column in columns)]
    points, corners, weights = cloud.sample_faces(MOST_POINTS)
    if blend:
        return [points, *((column[corners] * weights).sum(1) for column in columns)]
    nearest = corners[np.arange(len(corners)), weights.argmax(1)]
    return [points, *(column[nearest] for column in columns)]


def of_file(display: Display, cloud: Cloud, units: str | None) -> Display:
    """With the file's name and unit, and its count of points that cannot be shown."""
    notes = [*display.notes, *[f"{cloud.dropped:,} not finite"] * bool(cloud.dropped)]
    title = cloud.path.name if cloud.path else ""
    return replace(display, title=title, notes=notes, metres=_metres(cloud, units))


def _metres(cloud: Cloud, units: str | None) -> list[float]:
    """In a unit along x, y and z, well enough for a picture."""
    unit = cloud.unit or (UNITS[units or "m"],) * 3
    if np.isnan(unit[0]):  # degrees of longitude and latitude
        east = _METRES_PER_DEGREE * np.cos(np.radians(float(cloud.xyz[0, 1])))
        return [max(east, 1), _METRES_PER_DEGREE, float(np.nan_to_num(unit[2], nan=1))]
    return list(unit)


def size_note(cloud: Cloud) -> str:
    if cloud.faces is not None:
        return f"{len(cloud.faces):,} triangles, sampled by area"
    return f"{len(cloud.xyz):,} point{'s' * (len(cloud.xyz) > 1)}"
