"""LAS and LAZ, through laspy. A cloud that came from one is written as a copy with more in it."""

import io
import math
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from mpp.io.cloud import COLOURS, Cloud
from mpp.io.formats.las import COMMENTS, as_points, laspy, load
from mpp.io.formats.records import plain_colours
from mpp.io.formats.stated_unit import unit_comments
from mpp.io.writers.columns import Fields, number_columns, one_line, overlay, spare_name
from mpp.io.writers.source import same_shape, source_file

_NAME_BYTES = 32
_WITH_COLOURS = {0: 2, 1: 3, 4: 5, 6: 7, 9: 10}  # for each point format that has none


def write(
    file: BinaryIO, cloud: Cloud, fields: Fields, comments: Sequence[str], compress: bool = False
) -> None:
    if source := _source(cloud):
        las, changed = source
        new = number_columns(overlay(changed, fields))
        new = _set_aside(las, new) | new
        if set(COLOURS) <= set(new) and las.point_format.id in _WITH_COLOURS:
            las = _with_colours(las)
    else:
        las = _fresh(cloud.stored, coloured=set(COLOURS) <= {*cloud.fields, *fields})
        new = number_columns(overlay(cloud.fields, fields))
        comments = [*unit_comments(cloud), *comments]
    extra = {}
    reserved = {*"xyz", *las.point_format.dimension_names, *las.points.array.dtype.names}
    for name, values in new.items():
        if not _set_standard(las, name, values):
            if name in fields and name in reserved:
                raise ValueError(f"LAS's own {name!r} cannot hold the new values. Rename them")
            # laspy would mix up a dimension and an attribute of its own, such as `offsets`.
            taken = name in reserved or hasattr(las, name) or hasattr(las.points, name)
            extra[spare_name(name, {*reserved, *new}) if taken else name] = values
    _add_dimensions(las, extra)
    if comments:
        text = "\n".join(map(one_line, comments)).encode()[: 2**16 - 1]
        las.vlrs.append(laspy.VLR(*COMMENTS, text))
    # lazrs would hide a full disk behind an error of its own.
    packed = io.BytesIO()
    # Names in old headers are often not ASCII.
    with laspy.LasWriter(
        packed if compress else file, las.header, compress, closefd=False, encoding_errors="ignore"
    ) as out:
        out.write_points(las.points)
        if las.evlrs:
            out.write_evlrs(las.evlrs)
    file.write(packed.getbuffer())


def _source(cloud: Cloud) -> tuple[laspy.LasData, Fields] | None:
    """The cloud's file and the fields that differ from it, unless its points have changed too."""
    if not (path := source_file(cloud, ".las", ".laz")):
        return None
    was = as_points(las := load(path))
    if not same_shape(cloud, was):
        return None
    for records in las.vlrs, las.evlrs or []:  # COPC's index would point at the old file's bytes
        records[:] = [record for record in records if record.user_id != "copc"]
    spellings = was.fields, plain_colours(was.fields)
    return las, {
        name: values
        for name, values in cloud.fields.items()
        if not any(name in old and _equal(values, old[name]) for old in spellings)
    }


def _equal(a: np.ndarray, b: np.ndarray) -> bool:
    return np.array_equal(a, b, equal_nan=a.dtype.kind == "f")


def _fresh(points: np.ndarray, coloured: bool) -> laspy.LasData:
    """LAS 1.4, with the finest decimal step at which 32 bits span the cloud."""
    if not np.isfinite(points).all():
        raise ValueError("LAS cannot hold points that are not finite. Write .ply, .pcd or .npz")
    points = points.astype(np.float64, copy=False)
    low, high = points.min(0), points.max(0)
    # Steps below float64's own at that distance would add nothing.
    reach = max((high - low).max() / 2, np.abs([low, high]).max() * 1e-6) or 1.0
    digits = math.floor(math.log10(2e9 / reach))
    header = laspy.LasHeader(version="1.4", point_format=7 if coloured else 6)
    header.global_encoding.wkt = True  # as these point formats require
    header.scales = np.full(3, 10.0**-digits)
    header.offsets = np.array([round(float(mid), digits - 7) for mid in (low + high) / 2])
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(points), header=header))
    las.X, las.Y, las.Z = np.rint((points - header.offsets) / header.scales).astype(np.int32).T
    las.return_number[:] = las.number_of_returns[:] = 1
    return las


def _with_colours(las: laspy.LasData) -> laspy.LasData:
    """Copies the values as they are stored. laspy would go through floats for scaled ones."""
    rows = las.points.array
    las.points = las.points[:0]
    coloured = laspy.convert(las, point_format_id=_WITH_COLOURS[las.point_format.id])
    coloured.points = laspy.ScaleAwarePointRecord.zeros(len(rows), header=coloured.header)
    for name in rows.dtype.names:
        coloured.points.array[name] = rows[name]
    return coloured


def _set_aside(las: laspy.LasData, new: Fields) -> dict[str, np.ndarray]:
    """Renames the extra dimensions whose names are in `new`, and copies such standard ones."""
    copies, dimensions = {}, las.point_format.dimensions
    for index, dimension in enumerate(dimensions):
        if dimension.name in new:
            name = spare_name(dimension.name, {*las.point_format.dimension_names, *new})
            if dimension.is_standard:
                copies[name] = np.array(las[dimension.name])
            else:
                dimensions[index] = dimension._replace(name=name)
    rows = las.points.array.view(las.point_format.dtype())
    las.points = laspy.PackedPointRecord(rows, las.point_format)
    return copies


def _set_standard(las: laspy.LasData, name: str, values: np.ndarray) -> bool:
    """Whether the point format has a dimension of that name that holds the values exactly."""
    if name not in set(las.point_format.standard_dimension_names) - {*"XYZ"}:
        return False
    dimension = las.point_format.dimension_by_name(name)
    if name in COLOURS and values.dtype == np.uint8:
        values = values * np.uint16(257)
    with np.errstate(invalid="ignore"):
        cast = values.astype(dimension.dtype or np.uint8)  # bit fields have no type of their own
    if not np.array_equal(cast, values, equal_nan=True) or cast.max() > dimension.max:
        return False
    las[name] = cast
    return True


def _add_dimensions(las: laspy.LasData, columns: Fields) -> None:
    """Copies the rows as bytes. laspy's `add_extra_dims` goes through floats for scaled ones."""
    if long := [name for name in columns if len(name.encode()) > _NAME_BYTES]:
        raise ValueError(f"LAS allows names of {_NAME_BYTES} bytes. Shorten {long[0]!r}")
    if not columns:
        return
    old = las.points.array[:, None].view(np.uint8)  # (N, bytes)
    las.header.add_extra_dims([laspy.ExtraBytesParams(n, v.dtype) for n, v in columns.items()])
    points = laspy.ScaleAwarePointRecord.zeros(len(old), header=las.header)
    points.array[:, None].view(np.uint8)[:, : old.shape[1]] = old
    for name, values in columns.items():
        points.array[name] = values
    las.points = points
