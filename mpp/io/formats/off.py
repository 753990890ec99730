"""OFF. trimesh would skip its normals and colours, and fill in its concave faces."""

import re
from pathlib import Path

import numpy as np

from mpp.io.cloud import COLOURS, Cloud
from mpp.io.formats.polygons import Polygons
from mpp.io.formats.records import assemble, check_count, check_whole

# The counts may follow at once: ModelNet40 has "OFF120 60 0".
_HEADER = re.compile(r"\s*(?:ST)?(C?)(N?)(C?)OFF\s*(\d+)\s+(\d+).*")


def read(path: Path) -> Cloud:
    text = re.sub("#.*", "", path.read_text("utf-8-sig", "replace"))
    if not (header := _HEADER.match(text)):
        raise ValueError("it does not start with OFF and the counts of vertices and faces")
    count, face_count = int(header[4]), int(header[5])
    check_count(count)
    lines = list(filter(str.strip, text[header.end() :].splitlines()))
    check_whole(len(lines), count + face_count, "vertices and faces")
    names = (["nx", "ny", "nz"] if header[2] else []) + (
        [*COLOURS, "alpha"] if header[1] or header[3] else []
    )
    table = np.loadtxt(lines[:count], ndmin=2, usecols=None if names else range(3))
    faces = _faces(lines[count : count + face_count]) if face_count else None
    return assemble(table[:, :3], dict(zip(names, table.T[3:], strict=False)), faces)


def _faces(lines: list[str]) -> Polygons:
    """Each line has a count, the corners, and perhaps a colour."""
    if all(line.startswith("3 ") for line in lines):
        return np.loadtxt(lines, np.int64, ndmin=2, usecols=(1, 2, 3))
    faces = []
    for size, *words in map(str.split, lines):
        check_whole(len(words), int(size), "corners of a face")
        faces.append(list(map(int, words[: int(size)])))
    return faces
