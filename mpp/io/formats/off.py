"""OFF. trimesh would skip its normals and colours, and fill in its concave faces."""

import re
from pathlib import Path

import numpy as np

from mpp.io.cloud import COLOURS, Cloud
from mpp.io.formats.checks import Unreadable, check_count, check_spent, check_whole
from mpp.io.formats.polygons import Polygons
from mpp.io.formats.records import assemble

# The counts may follow at once: ModelNet40 has "OFF120 60 0".
_HEADER = re.compile(r"\s*(?:ST)?(C?)(N?)(C?)OFF\s*(\d+)\s+(\d+)[ \t]*(\d*).*")
_START = 1 << 20  # characters, among which the header must be


def read(path: Path) -> Cloud:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(_START) + file.readline(_START)
        if not (header := _HEADER.match(text := re.sub("#.*", "", text))):
            raise Unreadable("it does not start with OFF and the counts of vertices and faces")
        count, face_count, edge_count = (int(number or 0) for number in header.groups()[3:])
        check_count(count)
        text = text[header.end() :] + re.sub("#.*", "", file.read())
    lines = list(filter(str.strip, text.rstrip("\0\x1a").split("\n")))
    check_whole(len(lines), count + face_count, "vertices and faces")
    check_spent(len(lines) > count + face_count + edge_count)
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
        if not size.isdecimal():
            raise Unreadable("it has a face that does not start with its number of corners")
        check_whole(len(words), int(size), "corners of a face")
        faces.append(list(map(int, words[: int(size)])))
    return faces
