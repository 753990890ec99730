"""Binary PLY. trimesh would round the coordinates to float32."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.records import PLY_TYPES
from mpp.io.writers.columns import Fields, number_columns, one_line, overlay, with_axes

_NAMES = {np.dtype(f"<{code}"): name for name, code in PLY_TYPES.items()}


def write(file: BinaryIO, cloud: Cloud, fields: Fields, comments: Sequence[str]) -> None:
    columns = number_columns(with_axes(cloud, overlay(cloud.fields, fields)))
    columns = {name: _in_ply_type(name, values) for name, values in columns.items()}
    header = ["ply", "format binary_little_endian 1.0"]
    header += (f"comment {one_line(comment)}" for comment in comments)
    header.append(f"element vertex {len(cloud.stored)}")
    header += (f"property {_NAMES[values.dtype]} {name}" for name, values in columns.items())
    if cloud.faces is not None:
        header += [f"element face {len(cloud.faces)}", "property list uchar int vertex_indices"]
    file.write("\n".join([*header, "end_header\n"]).encode())
    layout = [(name, values.dtype) for name, values in columns.items()]
    file.write(np.rec.fromarrays(list(columns.values()), layout).data)
    if cloud.faces is not None:
        faces = np.empty(len(cloud.faces), [("size", "u1"), ("corners", "<i4", 3)])
        faces["size"], faces["corners"] = 3, cloud.faces
        file.write(faces.data)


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
