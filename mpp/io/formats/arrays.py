"""Clouds in arrays, alone or among others by name."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from mpp.io.cloud import COLOURS, Cloud
from mpp.io.formats.checks import Unreadable, check_count, check_unpacked
from mpp.io.formats.records import assemble, columns_of, from_columns
from mpp.io.formats.stated_unit import UNIT_KEY, as_unit

_USUAL_NAMES = {"xyz", "pos", "positions", "coord", "coords", "vertices", "verts", "data"}
_USUAL_NAMES |= {"pc", "cloud", "pointcloud", "point_cloud"}
_COLOUR_NAMES = {"color", "colors", "colour", "colours", "rgb"}
_WIDEST = 32  # columns; a longer last axis may as well count points


class Unread(NamedTuple):
    """An array in a file, which is loaded only if it belongs to the cloud."""

    shape: tuple[int, ...]
    dtype: np.dtype
    load: Callable[[], np.ndarray]


def from_array(array: np.ndarray) -> Cloud:
    if array.dtype.names:
        return from_columns(columns_of(array.reshape(-1)))
    rows = _rows(array)
    fields = {f"column_{index + 1}": rows[:, index] for index in range(3, rows.shape[1])}
    return assemble(rows[:, :3], fields)


def count_points(shape: tuple[int, ...], dtype: np.dtype) -> int:
    """The points that an array would give, to check before it is loaded."""
    return math.prod(shape) // (1 if dtype.names else max(min(shape[-2:], default=1), 3))


def _rows(array: np.ndarray) -> np.ndarray:
    """(N, 3 or more)."""
    shape = array.shape
    if not array.size:
        check_count(0)
    if array.ndim == 3 and 1 in shape[:2]:
        array = array.reshape(-1, shape[2])
    if array.ndim == 3 and array.dtype.kind in "fiu" and min(shape[1:]) >= 3:
        if _is_image(array):
            return array.reshape(-1, shape[2])
        raise Unreadable(
            f"its shape {shape} looks like a stack of {shape[0]:,} clouds",
            "Give each alone, or, if it is one cloud, reshape it to (N, 3)",
        )
    if array.ndim != 2 or (array.shape[1] < 3 and len(array) != 3):
        raise Unreadable(f"it is {shape} {array.dtype}", "Give (N, 3) numbers: x, y and z")
    length, width = array.shape
    if length == 3 and not 3 <= width <= _WIDEST:
        return array.T
    if width > length and (length == 3 or width > _WIDEST):
        raise Unreadable(
            f"its shape {shape} leaves open whether the points are rows or columns",
            "Make it (N, 3)",
        )
    return array


def _is_image(array: np.ndarray) -> bool:
    """Whether (H, W, C) is a depth camera's grid, with near neighbours both across and down."""
    short, long = sorted(array.shape[:2])
    if short < 16 or long > 4 * short or array.shape[2] > _WIDEST:
        return False
    grid = array[..., :3]

    def gap(a: np.ndarray, b: np.ndarray) -> float:
        step = max(short // 64, 1)
        with np.errstate(invalid="ignore"):
            gaps = np.abs(a[::step, ::step].astype(np.float64) - b[::step, ::step]).sum(-1)
            gaps = gaps[gaps > 0]  # no depth is stored as NaN or as 0
        return float(np.median(gaps)) if gaps.size else math.nan

    far = short // 2
    down = gap(grid[1:], grid[:-1]) < gap(grid[far:], grid[:-far]) / 4
    return down and gap(grid[:, 1:], grid[:, :-1]) < gap(grid[:, far:], grid[:, :-far]) / 4


def from_named(arrays: Mapping[str, Unread]) -> Cloud:
    """The cloud among an archive's arrays. Those beside it with a row a point are its fields."""
    key = _choose(arrays)
    folder = key[: key.rfind("/") + 1]
    beside = {
        name.removeprefix(folder): array
        for name, array in arrays.items()
        if name.startswith(folder) and name != key
    }
    unpacked = 0

    def load(array: Unread) -> np.ndarray:
        nonlocal unpacked
        check_unpacked(unpacked := unpacked + math.prod(array.shape) * array.dtype.itemsize)
        return array.load()

    chosen = arrays[key]
    if _name(key) == "x" and len(chosen.shape) == 1:
        check_count(chosen.shape[0])
        axes = {name: beside.pop(name) for name in list(beside) if name.lower() in ("y", "z")}
        if any(axis.shape != chosen.shape for axis in axes.values()):
            raise Unreadable("its x, y and z differ in shape", "Give each a number for each point")
        cloud = from_columns({name: load(axis) for name, axis in {"x": chosen, **axes}.items()})
    else:
        check_count(count_points(chosen.shape, chosen.dtype))
        cloud = from_array(load(chosen))
    faces = load(beside.pop("faces")) if "faces" in beside and _are_faces(beside["faces"]) else None
    unit = as_unit(load(beside.pop(UNIT_KEY))) if UNIT_KEY in beside else None
    fields, length = dict(cloud.fields), len(cloud.stored)
    for name, array in beside.items():
        if any(math.prod(array.shape[:n]) == length for n in range(1, len(array.shape) + 1)):
            fields |= _fields(name, load(array).reshape(length, -1))
    return replace(assemble(cloud.stored, fields, faces), unit=unit)


def _are_faces(array: Unread) -> bool:
    return array.shape[1:] == (3,) and array.dtype.kind in "iu"


def _fields(name: str, rows: np.ndarray) -> dict[str, np.ndarray]:
    if name.lower() in _COLOUR_NAMES and rows.shape[1] in (3, 4):
        return dict(zip([*COLOURS, "alpha"], rows.T, strict=False))
    if rows.dtype.names:
        return columns_of(rows[:, 0])
    return {name: rows[:, 0] if rows.shape[1] == 1 else rows}


def _name(key: str) -> str:
    return PurePosixPath(key).name.lower()


def _choose(arrays: Mapping[str, Unread]) -> str:
    """The key of the points, or of their x."""
    tables = [
        key
        for key, (shape, dtype, _) in arrays.items()
        if {"x", "y", "z"} <= set(map(str.lower, dtype.names or ()))
        or (dtype.kind in "fiu" and len(shape) > 1 and min(shape[-2:]) >= 1 and shape[-1] >= 3)
    ]
    has_axes = {"x", "y", "z"} <= set(map(_name, arrays))
    ranks = (
        [key for key in tables if _name(key) == "points"],
        [key for key in arrays if has_axes and _name(key) == "x" and len(arrays[key].shape) == 1],
        [key for key in tables if _name(key) in _USUAL_NAMES],
        [key for key in tables if _name(key) not in {*_COLOUR_NAMES, "faces", "normal", "normals"}],
    )
    keys = next(filter(None, ranks), [])
    if len(keys) == 1:
        return keys[0]
    listed = ", ".join(f"{key} {arrays[key].shape}" for key in (keys or list(arrays))[:8])
    cause = "several of its arrays could be" if keys else "none of its arrays can be"
    raise Unreadable(
        f"{cause} the points: {listed or 'it has none'}", "Save one cloud, as (N, 3) 'points'"
    )
