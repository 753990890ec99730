"""PCL's PCD, through pypcd4. The header is read here, as it refuses old and padded ones."""

import io
import math
import struct
import warnings
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from mpp.errors import needing_extra
from mpp.io.cloud import COLOURS, Cloud
from mpp.io.formats.checks import (
    Unreadable,
    check_count,
    check_distinct,
    check_spent,
    check_whole,
    unpadded,
)
from mpp.io.formats.records import from_columns, narrowed, read_header, words_of
from mpp.io.formats.stated_unit import unit_in

with needing_extra("pcd"):
    import pypcd4

MAX_VALUES = 1 << 14  # in one row. PCL's longest descriptors have 1,980.
_LZF_GAIN = 88  # at best, 3 bytes stand for 264
_BYTES = {"blue": 0, "green": 1, "red": 2, "alpha": 3}  # of a packed colour, lowest first
_NO_NUMBERS = ("rgb", "rgba", "_")


def read(path: Path) -> Cloud:
    with path.open("rb") as file:
        lines = list(map(words_of, read_header(file, "DATA")))
        metadata = _metadata({keyword: words for keyword, *words in lines})
        singles = [  # in text, these may have more digits than float32 keeps
            name
            for name, *kind in zip(metadata.fields, metadata.type, metadata.size, strict=True)
            if kind == ["F", 4] and metadata.data == "ascii" and name.lower() not in _NO_NUMBERS
        ]
        rows = _read_rows(file, path.stat().st_size - file.tell(), _plain(metadata, {*singles}))
    check_whole(len(rows), metadata.points, "points")
    unit = unit_in(words for keyword, *words in lines if keyword == "#")
    return replace(from_columns(narrowed(_columns(rows, metadata), singles)), unit=unit)


def _metadata(header: dict[str, list[str]]) -> pypcd4.MetaData:
    described = [header.get(keyword, []) for keyword in ("FIELDS", "SIZE", "TYPE")]
    described.append(header.get("COUNT", ["1"] * len(described[0])))
    if not all(described) or len(set(map(len, described))) > 1:
        raise Unreadable("its header does not give each of its FIELDS a SIZE, a TYPE and a COUNT")
    length = math.prod(map(int, header.get("POINTS") or header["WIDTH"] + header["HEIGHT"]))
    check_count(length)
    layout = zip(*described[:3], map(int, described[3]), strict=True)
    names, sizes, types, widths = zip(*(row for row in layout if row[3]), strict=True)
    check_distinct(name for name in names if name != "_")
    if sum(widths) > MAX_VALUES:
        raise Unreadable(
            f"its rows have {sum(widths):,} values, and the limit is {MAX_VALUES:,}",
            "Leave out its widest fields",
        )
    data = pypcd4.Encoding(header["DATA"][0])
    return pypcd4.MetaData(
        fields=names, size=sizes, type=types, count=widths, points=length, width=length, data=data
    )


def _plain(metadata: pypcd4.MetaData, doubled: set[str]) -> pypcd4.MetaData:
    """With names that pypcd4 can parse, and 8 bytes for the `doubled` fields."""
    sizes = zip(metadata.fields, metadata.size, strict=True)
    return metadata.derive(
        fields=tuple(f"field{index}" for index in range(len(metadata.fields))),
        size=tuple(8 if name in doubled else size for name, size in sizes),
    )


def _read_rows(file: BinaryIO, size: int, metadata: pypcd4.MetaData) -> np.ndarray:
    dtype = metadata.build_dtype()
    if metadata.data == "ascii":  # pypcd4 splits only at single spaces
        start = file.tell()
        file.seek(0)
        skipped = len(file.read(start).splitlines())  # NumPy reads a path faster than a stream
        with warnings.catch_warnings(action="ignore"):  # of a file with no rows
            return np.loadtxt(file.name, dtype, skiprows=skipped, encoding="latin1", ndmin=1)
    if metadata.data == "binary":
        check_whole(size // dtype.itemsize, metadata.points, "points")
        rows = np.frombuffer(file.read(metadata.points * dtype.itemsize), dtype)
        check_spent(unpadded(file.read()))  # PCL fills up a page with zeros
        return rows
    packed, unpacked = struct.unpack("<2I", sizes := file.read(8))
    check_whole(size - 8, packed, "compressed bytes")
    check_whole(min(unpacked, _LZF_GAIN * packed) // dtype.itemsize, metadata.points, "points")
    check_spent(unpacked > metadata.points * dtype.itemsize)
    plain = io.BytesIO(metadata.compose_header().encode() + sizes + file.read(packed))
    return pypcd4.PointCloud.from_fileobj(plain).pc_data  # type: ignore[arg-type]


def _columns(rows: np.ndarray, metadata: pypcd4.MetaData) -> dict[str, np.ndarray]:
    columns, keys = {}, iter(rows.dtype.names or ())
    for name, width in zip(metadata.fields, metadata.count, strict=True):
        own = [next(keys) for _ in range(width)]
        if name == "_":  # padding
            continue
        if width > 1:
            values = structured_to_unstructured(rows[own])
            # Compressed files hold a field's rows one after another, where pypcd4 sees columns.
            columns[name] = values.T.reshape(-1, width) if "compr" in metadata.data else values
        elif name.lower() in ("rgb", "rgba") and rows.dtype[own[0]].itemsize == 4:
            packed = rows[own[0]][:, None].view(np.uint8)  # by bits, though it is called a float
            columns |= {key: packed[:, _BYTES[key]] for key in [*COLOURS, "alpha"][: len(name)]}
        else:
            columns[name] = rows[own[0]]
    return columns
