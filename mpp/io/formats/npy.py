"""NumPy's .npy."""

import io
import math
from pathlib import Path
from typing import IO

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.arrays import count_points, from_array
from mpp.io.formats.checks import Unreadable, check_count, check_spent, check_whole, unpadded

_LONGEST_HEADER = 1 << 14  # bytes. NumPy refuses a longer one, but only once it has read it.


def read(path: Path) -> Cloud:
    with path.open("rb") as file:
        shape, dtype = read_header(file, path.stat().st_size)
        if dtype.hasobject:
            raise Unreadable(
                "it holds pickled objects, which are never opened", "Save plain numbers"
            )
        check_count(count_points(shape, dtype) or 1)
        file.seek(0)
        array = np.lib.format.read_array(file, allow_pickle=False)
        check_spent(unpadded(file.read(_LONGEST_HEADER)))  # such as a second array
        return from_array(array)


def read_header(file: IO[bytes], size: int) -> tuple[tuple[int, ...], np.dtype]:
    """The shape and type of an array whose file has `size` bytes."""
    start = io.BytesIO(file.read(_LONGEST_HEADER))
    old = np.lib.format.read_magic(start) == (1, 0)
    parse = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    shape, _, dtype = parse(start)
    if not dtype.hasobject:
        check_whole(size - start.tell(), math.prod(shape) * dtype.itemsize, "bytes")
    return shape, dtype
