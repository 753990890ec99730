"""LAS and LAZ, through laspy."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mpp.errors import needing_extra
from mpp.io.cloud import Cloud
from mpp.io.formats.records import assemble, check_count, check_whole
from mpp.io.formats.stated_unit import unit_in

with needing_extra("las"):
    import laspy
    import lazrs
    from laspy.point.dims import COMPOSED_FIELDS

    from mpp.io.formats.crs import read_unit

COMMENTS = ("LASF_Spec", 3, "mpp")  # ours, as the specification's "text area description"
_CHUNK = 1 << 13  # rows that stay in the cache while each of their values is taken


def read(path: Path) -> Cloud:
    las = load(path)
    names = [name for name in las.point_format.dimension_names if name not in ("X", "Y", "Z")]
    fields = _bit_fields(las)
    fields = {name: fields[name] if name in fields else np.asarray(las[name]) for name in names}
    unit = read_unit(las.header) or unit_in(map(str.split, _comments(las)))
    return replace(assemble(coordinates(las), fields), unit=unit)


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


def coordinates(las: laspy.LasData) -> np.ndarray:
    """(N, 3) float64, the same as laspy's slower `xyz`."""
    rows, header = las.points.array, las.header
    axes = np.empty((3, len(rows)))
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        for axis, name in enumerate("XYZ"):
            axes[axis, part] = rows[name][part] * header.scales[axis] + header.offsets[axis]
    return axes.T


def load(path: Path) -> laspy.LasData:
    with path.open("rb") as file, laspy.open(file) as reader:
        header = reader.header
        check_count(header.point_count)
        # laspy would make room for all that the header claims, and only log what is missing.
        if header.are_points_compressed:
            layout = lazrs.LazVlr(header.vlrs.get("LasZipVlr")[0].record_data)
            try:
                held = sum(count for count, _ in lazrs.read_chunk_table(file, layout))
            except lazrs.LazrsError:
                raise ValueError("it is cut short: its table of chunks is missing") from None
            file.seek(header.offset_to_point_data)
        else:
            held = (path.stat().st_size - header.offset_to_point_data) // header.point_format.size
        check_whole(max(held, 0), header.point_count, "points")
        return reader.read()
