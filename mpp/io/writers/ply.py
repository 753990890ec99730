"""Binary PLY. trimesh would round the coordinates to float32."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.ply import TYPES, Content, Element, as_points, load, type_codes
from mpp.io.formats.stated_unit import unit_comments
from mpp.io.writers.columns import Fields, number_columns, one_line, overlay, with_axes
from mpp.io.writers.source import kept_comments, same_shape, source_file

_NAMES = {np.dtype(f"<{code}"): name for name, code in TYPES.items()}


def write(file: BinaryIO, cloud: Cloud, fields: Fields, comments: Sequence[str]) -> None:
    columns = number_columns(with_axes(cloud, overlay(cloud.fields, fields)))
    columns = {name: _in_ply_type(name, values) for name, values in columns.items()}
    types = {name: [_NAMES[values.dtype]] for name, values in columns.items()}
    old_comments, elements, tables = _source(cloud) or _fresh(cloud)
    elements["vertex"], tables["vertex"] = Element(len(cloud.stored), types), columns
    header = [f"comment {one_line(comment)}" for comment in (*unit_comments(cloud), *comments)]
    for name, element in elements.items():
        header.append(f"element {name} {element.length}")
        header += (f"property {' '.join(words)} {key}" for key, words in element.types.items())
    start = [b"ply", b"format binary_little_endian 1.0", *kept_comments(old_comments, fields)]
    file.write(b"\n".join([*start, *map(str.encode, header), b"end_header\n"]))
    for name, element in elements.items():
        _write_rows(file, element, tables[name])


def _source(cloud: Cloud) -> Content | None:
    """The file that the cloud came from, whose polygons and other elements are kept."""
    content = load(path) if (path := source_file(cloud, ".ply")) else None
    return content if content and same_shape(cloud, as_points(content)) else None


def _fresh(cloud: Cloud) -> Content:
    content = Content([], {"vertex": Element(0, {})}, {})
    if cloud.faces is not None:
        types = {"vertex_indices": ["list", "uchar", "int"]}
        content.elements["face"] = Element(len(cloud.faces), types)
        content.tables["face"] = {"vertex_indices": cloud.faces}
    return content


def _write_rows(file: BinaryIO, element: Element, table: Fields) -> None:
    columns: list[tuple[np.ndarray, str]] = []  # with their types. A list is two: length and items
    for key, words in element.types.items():
        values, (*length_code, code) = table[key], type_codes(words)
        if length_code:
            uneven = values.dtype == object
            lengths = list(map(len, values)) if uneven else values.shape[1]
            columns.append((np.broadcast_to(lengths, element.length), f"<{length_code[0]}"))
        columns.append((values, f"<{code}"))
    if any(values.dtype == object for values, _ in columns):
        for row in range(element.length):
            file.writelines(np.asarray(values[row], code).tobytes() for values, code in columns)
    elif columns:
        layout = [("", code, values.shape[1:]) for values, code in columns]
        file.write(np.rec.fromarrays([values for values, _ in columns], np.dtype(layout)).data)


def _in_ply_type(name: str, values: np.ndarray) -> np.ndarray:
    """PLY has no integers of 64 bits."""
    if values.dtype in _NAMES:
        return values
    for dtype in "<i4", "<u4", "<f8":
        narrow = values.astype(dtype)
        with np.errstate(invalid="ignore"):
            if (narrow == values).all() and (narrow.astype(values.dtype) == values).all():
                return narrow
    raise ValueError(f"PLY has no type that holds {name!r} exactly. Write .npz, .pcd or .las")
