"""STL stores three points for each triangle, and so does its cloud."""

import re
from pathlib import Path

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.checks import Unreadable, check_count, check_marks, unpadded
from mpp.io.formats.records import assemble

_HEADER = 84  # bytes
_SOLID = re.compile(rb"\W*solid", re.IGNORECASE)
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def read(path: Path) -> Cloud:
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(_HEADER)
        file.seek(max(size - 512, 0))
        end = unpadded(tail := file.read())
    count = int.from_bytes(start[80:], "little")
    # The first word tells nothing: binary files start with "solid" too.
    if 0 <= size - _HEADER - _TRIANGLE.itemsize * count <= len(tail) - len(end):
        check_count(3 * count)
        points = np.fromfile(path, _TRIANGLE, count, offset=_HEADER)["corners"].reshape(-1, 3)
    elif _SOLID.match(start) and b"endsolid" in end.rpartition(b"\n")[2].lower():
        points = _read_text(path)
    else:
        raise Unreadable(
            "it is cut short or no STL: it neither runs from 'solid' to 'endsolid' nor has the "
            "size that a binary header gives"
        )
    return assemble(points, {}, np.arange(len(points)).reshape(-1, 3))


def _read_text(path: Path) -> np.ndarray:
    check_marks(path, b"vertex")
    text = re.sub(rb"solid.*", b"", path.read_bytes().lower())  # a name may hold any word
    lines = re.findall(rb"vertex(.*)", text)
    check_count(len(lines))
    # "facet" opens and closes each, as some writers spell "endfacet" with a space.
    if 2 * len(lines) != 3 * text.count(b"facet") or not all(map(bytes.strip, lines)):
        raise Unreadable("it has a facet that is not of three vertices")
    return np.loadtxt(lines, ndmin=2, comments=None)
