"""OBJ's `v` and `f` lines.

trimesh regroups vertices by material, texture and normal, so its rows are not the file's.
"""

import re
from pathlib import Path

import numpy as np

from mpp.io.cloud import COLOURS, Cloud
from mpp.io.formats.checks import Unreadable, check_count, check_marks
from mpp.io.formats.polygons import Polygons
from mpp.io.formats.records import assemble


def read(path: Path) -> Cloud:
    check_marks(path, b"\nv ")
    text = "\n" + path.read_text("utf-8-sig", "replace")
    if "\\\n" in text:  # a line that goes on; a comment never does
        text = re.sub("#.*", "", text).replace("\\\n", " ")
    lines = _lines("v", text)
    check_count(len(lines))
    if not all(map(str.strip, lines)):
        raise Unreadable("it has a vertex with no numbers")
    try:
        table = np.loadtxt(lines, ndmin=2)
    except ValueError:  # only some vertices have colours
        table = np.loadtxt(lines, ndmin=2, usecols=range(3))
    names = [*COLOURS, "alpha"] if table.shape[1] >= 6 else ["w"]
    return assemble(table[:, :3], dict(zip(names, table.T[3:], strict=False)), _faces(text))


def _lines(keyword: str, text: str) -> list[str]:
    return re.findall(rf"\n[ \t]*{keyword}[ \t]([^\n#]*)", text)


def _faces(text: str) -> Polygons | None:
    if not (lines := _lines("f", text)):
        return None
    # Vertices count from 1, so 0 can end each face. After a slash come textures and normals.
    numbers = np.fromstring(re.sub(r"/\S*", "", " 0 ".join([*lines, ""])), np.int64, sep=" ")
    sizes = np.diff(np.flatnonzero(numbers == 0), prepend=-1) - 1
    if len(sizes) != len(lines) or sizes[-1] < 3:
        raise Unreadable("it has a face that is cut short, or whose corners do not count from 1")
    corners = numbers[numbers != 0] - 1
    if (relative := corners < 0).any():  # -1 is the last vertex above the face
        is_vertex = np.array(re.findall(r"\n[ \t]*([vf])[ \t]", text)) == "v"
        corners += relative * (is_vertex.cumsum()[~is_vertex].repeat(sizes) + 1)
    if (sizes == sizes[0]).all():
        return corners.reshape(len(sizes), -1)
    return np.split(corners, sizes.cumsum()[:-1])
