"""Binary PCD, through pypcd4."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from mpp.errors import needing_extra
from mpp.io.cloud import COLOURS, Cloud
from mpp.io.writers.columns import Fields, number_columns, one_line, overlay, with_axes

with needing_extra("pcd"):
    from pypcd4 import PointCloud


def write(file: BinaryIO, cloud: Cloud, fields: Fields, comments: Sequence[str]) -> None:
    columns = number_columns(with_axes(cloud, _packed(overlay(cloud.fields, fields))))
    types = [values.dtype for values in columns.values()]
    file.writelines(f"# {one_line(comment)}\n".encode() for comment in comments)
    PointCloud.from_points(list(columns.values()), list(columns), types).save(file)


def _packed(fields: Fields) -> Fields:
    """PCL and its viewers know colours only as `rgb`."""
    if not all(name in fields and fields[name].dtype == np.uint8 for name in COLOURS):
        return fields
    others = {name: values for name, values in fields.items() if name not in COLOURS}
    return overlay(others, {"rgb": PointCloud.encode_rgb([fields[name] for name in COLOURS])})
