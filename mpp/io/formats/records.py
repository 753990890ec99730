"""What the readers share. They raise ValueError("it ..."), and `read_points` names the file."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from mpp.io.cloud import COLOURS, MAX_POINTS, Cloud
from mpp.io.formats.polygons import Polygons, triangles

PLY_TYPES = dict(
    char="b", uchar="B", short="h", ushort="H", int="i", uint="I", float="f", double="d"
)
_CHUNK = 1 << 14  # values that stay in the cache
_COLOUR_SPELLINGS = (COLOURS, ("r", "g", "b"), tuple(f"diffuse_{name}" for name in COLOURS))


class Reheaded(io.BufferedReader):
    """A file whose header is read here first, and then shown to a library in a plainer form."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self.show([])
        self.own_header: list[bytes] = []  # the lines that `header` has read, as they are

    def show(self, header: Iterable[str]) -> None:
        self.lines = (f"{line}\n".encode() for line in header)

    def readline(self, size: int | None = -1) -> bytes:
        return next(self.lines, None) or super().readline(size)

    def header(self, last: str) -> list[list[str]]:
        """The words of each line, up to the one that starts with `last`."""
        lines = []
        while self.tell() < 1 << 22 and (line := self.readline(1 << 22)):
            if words := line.decode("utf-8-sig", "replace").split():
                lines.append(words)
                self.own_header.append(line.strip())
                if words[0] == last:
                    return lines
        raise ValueError(f"it has no header that ends with {last}")


def check_count(count: int) -> None:
    if count <= 0:
        raise ValueError("it holds no points")
    if count > MAX_POINTS:
        raise ValueError(
            f"it has {count:,} points, and the limit is {MAX_POINTS:,}. Split it into tiles"
        )


def check_whole(found: int, promised: int, things: str) -> None:
    if found < promised:
        raise ValueError(f"it is cut short, with {found:,} of {promised:,} {things}")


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
            if (np.abs(steps - steps.round()) > 1e-13 * steps).any():
                return True
    return False


def from_columns(columns: Mapping[str, np.ndarray], faces: Polygons | None = None) -> Cloud:
    """Columns named x, y and z in either case are the points, and the others are fields."""
    if not (axes := _find("xyz", columns)):
        raise ValueError(f"it has no x, y and z, only {', '.join(columns)}")
    fields = {name: column for name, column in columns.items() if name not in axes}
    # Whole axes are copied twice as fast as rows are put together.
    return assemble(np.stack([columns[name] for name in axes]).T, fields, faces)


def assemble(
    points: np.ndarray, fields: Mapping[str, np.ndarray], faces: Polygons | None = None
) -> Cloud:
    """A cloud in the machine's byte order, with triangles only if it has faces."""
    if points.ndim != 2 or points.dtype.kind not in "fiu":
        raise ValueError(f"its points should be (N, 3) numbers, not {points.shape} {points.dtype}")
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
