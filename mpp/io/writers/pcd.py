"""Binary PCD, through pypcd4. A cloud that came from one keeps its grid and its viewpoint."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from mpp.errors import needing_extra
from mpp.io.cloud import COLOURS, Cloud
from mpp.io.formats.pcd import MAX_VALUES, read
from mpp.io.formats.records import read_header, words_of
from mpp.io.formats.stated_unit import unit_comments
from mpp.io.writers.columns import Fields, number_columns, one_line, overlay, with_axes
from mpp.io.writers.source import kept_comments, same_shape, source_file

with needing_extra("pcd"):
    from pypcd4 import PointCloud


def write(file: BinaryIO, cloud: Cloud, fields: Fields, comments: Sequence[str]) -> None:
    columns = number_columns(with_axes(cloud, _packed(overlay(cloud.fields, fields))))
    if len(columns) > MAX_VALUES:
        raise ValueError(f"PCD is limited to {MAX_VALUES:,} values a point. Write .npz")
    types = [values.dtype for values in columns.values()]
    out = PointCloud.from_points(list(columns.values()), list(columns), types)
    lines = [f"# {one_line(comment)}".encode() for comment in (*unit_comments(cloud), *comments)]
    if (path := source_file(cloud, ".pcd")) and same_shape(cloud, read(path)):
        with path.open("rb") as source:
            old = read_header(source, "DATA")
        header = {keyword: words for keyword, *words in map(words_of, old)}
        lines[:0] = kept_comments((line for line in old if line[:1] == b"#"), fields)
        grid = [int(word) for word in header.get("WIDTH", []) + header.get("HEIGHT", [])]
        if len(grid) == 2 and grid[0] * grid[1] == len(cloud.stored):
            out.metadata.width, out.metadata.height = grid
        if "VIEWPOINT" in header:
            out.metadata.viewpoint = tuple(map(float, header["VIEWPOINT"]))  # type: ignore[assignment]
    file.writelines(line + b"\n" for line in lines)
    out.save(file)


def _packed(fields: Fields) -> Fields:
    """PCL and its viewers know colours only as `rgb`."""
    if not all(name in fields and fields[name].dtype == np.uint8 for name in COLOURS):
        return fields
    others = {name: values for name, values in fields.items() if name not in COLOURS}
    return overlay(others, {"rgb": PointCloud.encode_rgb([fields[name] for name in COLOURS])})
