"""What the readers share: from a file's columns to a cloud."""

from collections.abc import Iterable, Mapping
from typing import BinaryIO

import numpy as np

from mpp.io.cloud import COLOURS, Cloud
from mpp.io.formats.checks import Unreadable, check_count
from mpp.io.formats.polygons import Polygons, triangles

_LONGEST_HEADER = 1 << 22  # bytes
_CHUNK = 1 << 14  # values that stay in the cache
_COLOUR_SPELLINGS = (COLOURS, ("r", "g", "b"), tuple(f"diffuse_{name}" for name in COLOURS))


def read_header(file: BinaryIO, last: str) -> list[bytes]:
    """The lines that are not blank, up to the one that starts with the word `last`."""
    lines, room = [], _LONGEST_HEADER
    while line := file.readline(room):
        room -= len(line)
        if not line.isspace() and (words := words_of(line)):
            lines.append(line.strip())
            if words[0] == last:
                return lines
    raise Unreadable(f"it has no header that ends with {last}")


def words_of(line: bytes) -> list[str]:
    return line.decode("utf-8-sig", "replace").split()


def columns_of(records: np.ndarray) -> dict[str, np.ndarray]:
    return {name: records[name] for name in records.dtype.names or ()}


def narrowed(columns: Mapping[str, np.ndarray], singles: Iterable[str]) -> dict[str, np.ndarray]:
    """Text's float64 columns, with the `singles` as float32 unless they have more digits."""
    singles, axes = set(singles), set(_find("xyz", columns))
    wide = {name for name in singles if _has_more_digits(columns[name])}
    singles -= wide | axes if wide & axes else wide
    return {k: v.astype(np.float32) if k in singles else v for k, v in columns.items()}


def _has_more_digits(values: np.ndarray) -> bool:
    """Whether a value has a digit finer than the decimal place to which float32 gives it back."""
    for start in range(0, len(values), _CHUNK):
        part = np.abs(values[start : start + _CHUNK])
        with np.errstate(all="ignore"):  # exact and non-finite values end as NaN
            error = np.abs(part.astype(np.float32) - part) - 3e-16 * part  # less float64's own
            steps = part * np.exp(np.log(10) * np.floor(1e-5 - np.log10(2 * error)))
            if (np.abs(steps - steps.round()) > 1e-13 * steps).any() or np.inf in error:
                return True
    return False


def from_columns(columns: Mapping[str, np.ndarray], faces: Polygons | None = None) -> Cloud:
    """Columns named x, y and z in either case are the points, and the others are fields."""
    if not (axes := _find("xyz", columns)):
        raise Unreadable(f"it has no x, y and z, only {str(list(columns))[:200]}", "Name them so")
    fields = {name: column for name, column in columns.items() if name not in axes}
    # Whole axes are copied twice as fast as rows are put together.
    return assemble(np.stack([columns[name] for name in axes]).T, fields, faces)


def assemble(
    points: np.ndarray, fields: Mapping[str, np.ndarray], faces: Polygons | None = None
) -> Cloud:
    """A cloud in the machine's byte order, with triangles only if it has faces."""
    if points.shape[1:] != (3,) or points.dtype.kind not in "fiu":
        raise Unreadable(
            f"its points are {points.shape} {points.dtype}", "Give (N, 3) numbers: x, y and z"
        )
    check_count(len(points))
    single = points.dtype.kind == "f" and points.dtype.itemsize <= 4
    fields = {
        name: values.astype(values.dtype.newbyteorder("="), copy=False)
        for name, values in fields.items()
    }
    stored = points.astype(np.float32 if single else np.float64, copy=False)
    cut = triangles(faces, stored) if faces is not None and len(faces) else ()
    return Cloud(stored, fields, np.asarray(cut) if len(cut) else None)


def plain_colours(fields: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Colours as uint8 `red`, `green` and `blue`. The file's brightest value tells their range."""
    names = _colour_names(fields)
    if not names or not (channels := _eight_bits([fields[name] for name in names])):
        return fields
    renamed = dict(zip(names, zip(COLOURS, channels, strict=True), strict=True))
    return dict(renamed.get(name, (name, values)) for name, values in fields.items())


def raw_colours(fields: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """As `red`, `green` and `blue`, with the values that they have, unless those are uint8."""
    raw = dict(zip(COLOURS, (fields[name] for name in _colour_names(fields)), strict=False))
    return raw if any(values.dtype != np.uint8 for values in raw.values()) else {}


def _colour_names(fields: Iterable[str]) -> list[str]:
    return next(filter(None, (_find(spelling, fields) for spelling in _COLOUR_SPELLINGS)), [])


def _eight_bits(channels: list[np.ndarray]) -> list[np.ndarray] | None:
    """None for values that are no colours."""
    if any(channel.dtype.kind not in "fiu" or channel.ndim > 1 for channel in channels):
        return None
    if all(channel.dtype == np.uint8 for channel in channels):
        return channels
    if all(channel.dtype == "<u2" for channel in channels):  # LAS's: the high bytes, or the low
        deep = any(c[:stop].max() > 255 for stop in (4096, None) for c in channels)
        return [channel[:, None].view(np.uint8)[:, int(deep)] for channel in channels]
    values = np.nan_to_num(np.stack(channels, dtype=np.float32), copy=False)
    if values.min() < -0.01 or (brightest := values.max()) >= 2**16:
        return None
    if brightest >= 256:
        values //= 256
    elif brightest <= 1.01 and channels[0].dtype.kind == "f":
        values *= 255
    return list(values.round().clip(0, 255).astype(np.uint8))


def _find(wanted: Iterable[str], names: Iterable[str]) -> list[str]:
    """The `names` that spell all of `wanted`, with lower case first, or none."""
    spelt = {name.lower(): name for name in sorted(names)}
    return [spelt[name] for name in wanted] if all(name in spelt for name in wanted) else []
