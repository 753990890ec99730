"""CSV with a header, and numbers in full. It has no place for faces or comments."""

import csv
import io
import math
import re
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.units import UNITS
from mpp.io.writers.columns import Fields, overlay, split_columns, with_axes

_CHUNK = 1 << 16  # rows
# Where decimals have commas, a spreadsheet also starts a cell after a semicolon, a tab or a line.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[ "]*[-=+@\uff0d\uff1d\uff0b\uff20])|^(?= *[\t\r])""")


def write(file: BinaryIO, cloud: Cloud, fields: Fields, comments: Sequence[str]) -> None:
    columns = split_columns(with_axes(cloud, overlay(cloud.fields, fields)))
    text = io.TextIOWrapper(file, "utf-8", newline="")
    table = csv.writer(text)
    units = dict(zip("xyz", map(_unit_name, cloud.unit or ()), strict=False))
    names = (f"{name} ({units[name]})" if name in units else name for name in columns)
    table.writerow(inert(" ".join(name.split())) for name in names)
    for start in range(0, len(cloud.stored), _CHUNK):
        cells = (_cells(values[start : start + _CHUNK]) for values in columns.values())
        table.writerows(zip(*cells, strict=True))
    text.detach()  # flushes, and leaves `file` open


def _unit_name(metres: float) -> str:
    if math.isnan(metres):
        return "deg"
    return next((name for name in UNITS if math.isclose(UNITS[name], metres)), f"{metres:.12g} m")


def _cells(values: np.ndarray) -> list:
    if values.dtype.kind in "biuf":
        return (values.view(np.uint8) if values.dtype == bool else values).tolist()
    cells = values.tolist()
    return [
        inert(cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell))
        for cell in cells
    ]


def inert(text: str) -> str:
    """`text` as a cell that a spreadsheet does not take for a formula."""
    return _FORMULA.sub("\\1'", text)
