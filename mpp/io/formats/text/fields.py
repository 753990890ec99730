"""Names and types for the columns that are not coordinates."""

import numpy as np

COLOURS = ("red", "green", "blue")
_COLOUR_NAMES = [COLOURS, ("r", "g", "b"), ("rf", "gf", "bf"), ("rgb:0", "rgb:1", "rgb:2")]


def named_fields(
    columns: dict[int, np.ndarray], names: list[str], suffix: str
) -> dict[str, np.ndarray]:
    """`columns` is narrowed in place, so that they are not all held in two types at once."""
    for at in columns:
        columns[at] = _narrowed(columns[at])
    if not any(names):
        names = _conventional_names(columns, len(names), suffix)
    fields: dict[str, np.ndarray] = {}
    for at, values in columns.items():
        name = names[at] or f"column_{at + 1}"
        while name in fields:
            name += f"_{at + 1}"
        fields[name] = values
    for trio in _COLOUR_NAMES:
        if set(trio) <= set(fields) and (colours := _colours([fields[name] for name in trio])):
            renamed = dict(zip(trio, zip(COLOURS, colours, strict=True), strict=True))
            return dict(renamed.get(name, (name, values)) for name, values in fields.items())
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


def _colours(channels: list[np.ndarray]) -> list[np.ndarray] | None:
    """Bytes, from bytes or from fractions of 1. Deeper colours stay as they are."""
    if not all(values.dtype.kind in "if" and values.min() >= 0 for values in channels):
        return None
    largest = max(values.max() for values in channels)
    if largest <= 1:
        return [np.rint(values * 255).astype(np.uint8) for values in channels]
    if largest < 2**16 and all(map(is_whole, channels)):
        return [values.astype(np.uint8 if largest < 2**8 else np.uint16) for values in channels]
    return None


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
