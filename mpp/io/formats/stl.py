"""STL, through trimesh. It stores three points for each triangle, and so does its cloud."""

import io
from pathlib import Path

import numpy as np
from trimesh.exchange.stl import load_stl_ascii, load_stl_binary

from mpp.io.cloud import Cloud
from mpp.io.formats.records import assemble, check_count

_HEADER, _TRIANGLE = 84, 50  # bytes
_NOT_ASCII = bytes(range(128, 256))  # in names, whose encoding trimesh would try to guess


def read(path: Path) -> Cloud:
    size = path.stat().st_size
    with path.open("rb") as file:
        count = int.from_bytes(file.read(_HEADER)[80:], "little")
        file.seek(max(size - 512, 0))
        last_line = file.read().rstrip(b"\0\x1a \t\r\n").rpartition(b"\n")[2]
        file.seek(0)
        # The first word tells nothing: binary files start with "solid" too.
        if size == _HEADER + _TRIANGLE * count:
            check_count(3 * count)
            points = load_stl_binary(file)["vertices"]
        elif b"endsolid" in last_line.lower():
            # Normals are not needed, and trimesh logs a traceback for ones such as -1.#IND.
            text = file.read().lower().replace(b"normal", b"").translate(None, _NOT_ASCII)
            mesh = load_stl_ascii(io.BytesIO(text))
            solids = mesh.get("geometry", {"": mesh}).values()
            points = np.concatenate([np.empty((0, 3)), *(solid["vertices"] for solid in solids)])
        else:
            raise ValueError(
                "it is cut short or no STL: it neither ends with 'endsolid' nor has the size that "
                "a binary header gives"
            )
    return assemble(points, {}, np.arange(len(points)).reshape(-1, 3))
