"""OFF, through trimesh. The normals and colours that it skips are read here."""

import io
import re
from pathlib import Path

import numpy as np
from trimesh.exchange.off import load_off

from mpp.io.cloud import COLOURS, Cloud
from mpp.io.formats.records import assemble, check_count, check_whole

# The counts may follow at once: ModelNet40 has "OFF120 60 0".
_HEADER = re.compile(r"\s*(?:ST)?(C?)(N?)(C?)OFF\s*(\d+)\s+(\d+).*")


def read(path: Path) -> Cloud:
    text = re.sub("#.*", "", path.read_text("utf-8-sig", "replace"))
    if not (header := _HEADER.match(text)):
        raise ValueError("it does not start with OFF and the counts of vertices and faces")
    count, face_count = int(header[4]), int(header[5])
    check_count(count)
    body = text[header.end() :]
    lines = list(filter(str.strip, body.splitlines()))
    check_whole(len(lines), count + face_count, "vertices and faces")
    if face_count:
        size, *corners = lines[count + face_count - 1].split()
        check_whole(len(corners), int(size), "corners of its last face")
    names = (["nx", "ny", "nz"] if header[2] else []) + (
        [*COLOURS, "alpha"] if header[1] or header[3] else []
    )
    extra = np.loadtxt(lines[:count], ndmin=2).T[3:] if names else ()
    del lines
    mesh = load_off(io.StringIO(f"OFF\n{count} {face_count} 0{body}"))
    return assemble(mesh["vertices"], dict(zip(names, extra, strict=False)), mesh["faces"])
