"""NumPy's .npy."""

import math
from pathlib import Path
from typing import IO

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.arrays import count_points, from_array
from mpp.io.formats.records import check_count, check_whole


def read(path: Path) -> Cloud:
    with path.open("rb") as file:
        shape, dtype = read_header(file, path.stat().st_size)
        if dtype.hasobject:
            raise ValueError("it holds pickled objects, which are never opened. Save plain numbers")
        check_count(count_points(shape, dtype) or 1)
        file.seek(0)
        return from_array(np.lib.format.read_array(file, allow_pickle=False))


def read_header(file: IO[bytes], size: int) -> tuple[tuple[int, ...], np.dtype]:
    """The shape and type of an array whose file has `size` bytes."""
    old = np.lib.format.read_magic(file) == (1, 0)
    parse = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    shape, _, dtype = parse(file)
    if not dtype.hasobject:
        check_whole(size - file.tell(), math.prod(shape) * dtype.itemsize, "bytes")
    return shape, dtype
