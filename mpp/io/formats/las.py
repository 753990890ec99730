"""LAS and LAZ, through laspy."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mpp.errors import needing_extra
from mpp.io.cloud import Cloud
from mpp.io.formats.records import assemble, check_count, check_whole

with needing_extra("las"):
    import laspy
    import lazrs

    from mpp.io.formats.crs import read_unit

_CHUNK = 1 << 14  # rows that stay in the cache while each of their dimensions is taken


def read(path: Path) -> Cloud:
    las = load(path)
    names = [name for name in las.point_format.dimension_names if name not in ("X", "Y", "Z")]
    columns = {name: las[name] for name in names}
    # Bit fields and scaled dimensions are computed. The others are views of the file's rows.
    computed = [name for name in names if not isinstance(columns[name], np.ndarray)]
    for name in computed:
        columns[name] = np.empty(columns[name].shape, np.asarray(las.points[:1][name]).dtype)
    for start in range(0, len(las.points), _CHUNK):
        rows = slice(start, start + _CHUNK)
        part = las.points[rows]
        for name in computed:
            columns[name][rows] = part[name]
    return replace(assemble(coordinates(las), columns), unit=read_unit(las.header))


def coordinates(las: laspy.LasData) -> np.ndarray:
    """(N, 3) float64. laspy's own `xyz` makes each axis twice more."""
    axes = np.empty((3, len(las.points)))
    for axis, name, scale, offset in zip(
        axes, "XYZ", las.header.scales, las.header.offsets, strict=True
    ):
        np.multiply(las.points.array[name], scale, out=axis)
        axis += offset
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
