"""LAS and LAZ, through laspy."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mpp.errors import needing_extra
from mpp.io.cloud import Cloud
from mpp.io.formats.checks import Unreadable, check_count, check_unpacked
from mpp.io.formats.records import assemble
from mpp.io.formats.stated_unit import unit_in

with needing_extra("las"):
    import laspy
    import lazrs
    from laspy.point.dims import COMPOSED_FIELDS

    from mpp.io.formats.crs import read_unit
    from mpp.io.formats.las_layout import check_records, check_rows, find_chunks

COMMENTS = ("LASF_Spec", 3, "mpp")  # ours, as the specification's "text area description"
_CHUNK = 1 << 13  # rows that stay in the cache while each of their values is taken


def read(path: Path) -> Cloud:
    return as_points(load(path))


def as_points(las: laspy.LasData) -> Cloud:
    names = [name for name in las.point_format.dimension_names if name not in ("X", "Y", "Z")]
    fields = _bit_fields(las)
    fields = {name: fields[name] if name in fields else np.asarray(las[name]) for name in names}
    unit = read_unit(las.header) or unit_in(map(str.split, _comments(las)))
    return replace(assemble(_coordinates(las), fields), unit=unit)


def _comments(las: laspy.LasData) -> list[str]:
    ours = (vlr for vlr in las.vlrs if (vlr.user_id, vlr.record_id, vlr.description) == COMMENTS)
    return [line for vlr in ours for line in vlr.record_data.decode("latin1").splitlines()]


def _bit_fields(las: laspy.LasData) -> dict[str, np.ndarray]:
    """laspy would go through all rows for each. Here each shared byte is taken out once."""
    fields = {}
    for byte, parts in COMPOSED_FIELDS[las.point_format.id].items():
        shared = np.ascontiguousarray(las.points.array[byte])
        used = np.bitwise_or.reduce(shared)
        for name, mask in parts:
            lowest = mask & -mask
            # Most flags are never set, and untouched zeros take no memory.
            fields[name] = (shared & mask) // lowest if used & mask else np.zeros(len(shared), "u1")
    return fields


def _coordinates(las: laspy.LasData) -> np.ndarray:
    """(N, 3) float64, the same as laspy's slower `xyz`."""
    rows, header = las.points.array, las.header
    axes = np.empty((3, len(rows)))
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        for axis, name in enumerate("XYZ"):
            axes[axis, part] = rows[name][part] * header.scales[axis] + header.offsets[axis]
    return axes.T


def load(path: Path) -> laspy.LasData:
    with path.open("rb") as file:
        check_records(file)
        header = laspy.LasHeader.read_from(file, read_evlrs=True)
        check_count(header.point_count)
        if not header.scales.all():
            raise Unreadable("its header scales a coordinate by 0")
        if header.are_points_compressed:
            data = _decompress(file, header)
        else:
            check_rows(file, header)
            file.seek(header.offset_to_point_data)
            data = np.fromfile(file, np.uint8, header.point_count * header.point_format.size)
    return laspy.LasData(header, laspy.PackedPointRecord.from_buffer(data, header.point_format))


def _decompress(file: BinaryIO, header: laspy.LasHeader) -> np.ndarray:
    """Unlike laspy's reader, this touches no memory for points that turn out to be missing."""
    layout = header.vlrs.extract("LasZipVlr")[0].record_data
    chunks = find_chunks(file, header, layout)
    check_unpacked(size := header.point_count * header.point_format.size)
    file.seek(header.offset_to_point_data + 8)  # after the place of the table of chunks
    packed, data = file.read(sum(size for _, size in chunks)), np.empty(size, np.uint8)
    lazrs.decompress_points_with_chunk_table(packed, layout, data, chunks)
    return data
