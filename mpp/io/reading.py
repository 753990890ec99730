"""Any file of points, by the end of its name."""

import os
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mpp.errors import UserError, naming
from mpp.io.cloud import Cloud
from mpp.io.formats.arrays import from_array
from mpp.io.formats.checks import Unreadable, brief, refusing
from mpp.io.formats.records import plain_colours, raw_colours
from mpp.io.impostors import name_impostor

# The module in `formats` for each suffix.
_FORMATS = {f".{name}": name for name in ("ply", "pcd", "las", "off", "obj", "stl", "npy", "npz")}
_FORMATS |= {".laz": "las", ".h5": "hdf5", ".hdf5": "hdf5", ".bin": "kitti"}
_FORMATS |= dict.fromkeys((".xyz", ".pts", ".csv", ".txt", ".tsv", ".asc"), "text")
_FORMATS |= dict.fromkeys((".xyzrgb", ".xyzn"), "text")
SUFFIXES = tuple(_FORMATS)


def read_points(path: str | os.PathLike) -> Cloud:
    """The points or the mesh in a file, with a row for each that it stores, in its order."""
    path = Path(path)
    _check_file(path)
    with naming(path):
        reader = import_module(f"mpp.io.formats.{_FORMATS[path.suffix.lower()]}")
    with refusing(f"Cannot read {path}"), np.errstate(all="ignore"):  # any value may come
        return _finished(replace(reader.read(path), path=path))


def as_cloud(array: ArrayLike) -> Cloud:
    """The points in an array, by the same rules as in a .npy file."""
    with refusing("Cannot use the array as a cloud"), np.errstate(all="ignore"):
        try:
            array = np.asarray(array)
        except (ValueError, TypeError, RuntimeError) as error:  # uneven rows, a tensor on a GPU
            raise Unreadable(f"NumPy says: {brief(error)}", "Give (N, 3) numbers") from error
        return _finished(from_array(array))


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check its name and folder.")
    if path.suffix.lower() not in _FORMATS:
        raise UserError(f"Cannot read {path}. Its name should end in {', '.join(SUFFIXES)}.")
    with path.open("rb", buffering=0) as file:
        start = file.read(256)
    if not start:
        raise UserError(f"{path} is empty. Copy it again, or export it anew.")
    if impostor := name_impostor(start):
        raise UserError(f"{path} is {impostor}.")


def _finished(cloud: Cloud) -> Cloud:
    if not np.isfinite(cloud.stored[:1]).all() and not cloud.finite.any():  # one row mostly tells
        raise Unreadable(
            f"none of its {len(cloud.stored):,} points is finite", "Check the step that made it"
        )
    raw = cloud.raw_colours or raw_colours(cloud.fields)
    return replace(cloud, fields=plain_colours(cloud.fields), raw_colours=raw)
