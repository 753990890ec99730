"""Names and types for the columns that are not coordinates."""

import numpy as np

from mpp.io.cloud import COLOURS

_OTHER_COLOURS = [("rf", "gf", "bf"), ("rgb:0", "rgb:1", "rgb:2")]  # CloudCompare's, ParaView's


def named_fields(
    columns: dict[int, np.ndarray], names: list[str], suffix: str
) -> dict[str, np.ndarray]:
    """`columns` is emptied, so that they are not all held in two types at once."""
    if not any(names):
        names = _conventional_names(columns, len(names), suffix)
    for trio in _OTHER_COLOURS:
        if set(trio) <= set(names) and {"r", "red"}.isdisjoint(names):
            names = [COLOURS[trio.index(name)] if name in trio else name for name in names]
    fields: dict[str, np.ndarray] = {}
    for at in list(columns):
        name = names[at] or f"column_{at + 1}"
        while name in fields:
            name += f"_{at + 1}"
        values = columns.pop(at)
        # As an integer, a colour of 1.0 would be nearly black.
        fraction = name in (*COLOURS, *"rgb") and values.dtype.kind == "f" and values.max() <= 1
        fields[name] = values if fraction else _narrowed(values)
    return fields


def is_whole(values: np.ndarray) -> bool:
    if values.dtype.kind != "f":
        return values.dtype.kind == "i"
    parts = (values[at : at + 2**16] for at in range(0, len(values), 2**16))  # stay in the cache
    return all((part == np.rint(part)).all() for part in parts)


def _narrowed(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f" or not is_whole(values):
        return values
    largest = max(values.max(), -values.min())
    return values.astype(np.int32 if largest < 2**31 else np.int64) if largest < 2**53 else values


def _conventional_names(columns: dict[int, np.ndarray], width: int, suffix: str) -> list[str]:
    """x y z r g b, the PTS format's x y z intensity r g b, and Open3D's .xyzrgb and .xyzn."""
    names = [""] * width
    if list(columns) == [3, 4, 5] or (list(columns) == [3, 4, 5, 6] and suffix == ".pts"):
        last = list(columns)[-3:]
        channels = [columns[at] for at in last]
        are_bytes = all(is_whole(values) and values.min() >= 0 for values in channels) and (
            1 < max(values.max() for values in channels) < 256
        )
        if suffix == ".xyzn":
            names[3:6] = "nx", "ny", "nz"
        elif are_bytes or suffix == ".xyzrgb":
            names[last[0] : last[0] + 3] = COLOURS
    return names
