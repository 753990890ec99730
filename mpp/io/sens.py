"""ScanNet's .sens recordings (version 4): a header, then a colour and a depth image a frame."""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from mpp.io.formats.checks import Unreadable, refusing

_VERSION, _PNG, _JPEG, _ZLIB = 4, 1, 2, 1
_MAX_PIXELS = 1 << 24  # in one image. ScanNet's largest have 1.3 million.


def read_sens(path: Path, step: int) -> Iterator[tuple[int, np.ndarray]]:
    """Every `step`th frame's number, and its pixels that have a depth as (N, 6) float32.

    The columns are xyz in metres (x right, y down, z ahead of the camera), and rgb from 0 to 1.
    """
    with refusing(f"{path} is not a whole .sens file"), path.open("rb") as file:
        yield from _frames(file, path.stat().st_size, step)


def _unpack(file: BinaryIO, layout: str) -> tuple:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _frames(file: BinaryIO, file_size: int, step: int) -> Iterator[tuple[int, np.ndarray]]:
    version, name_size = _unpack(file, "<IQ")
    if version != _VERSION:
        raise Unreadable(f"its version is {version}, not {_VERSION}")
    file.seek(name_size, io.SEEK_CUR)
    # The colour camera's intrinsics and extrinsics, then the depth camera's.
    camera = np.reshape(_unpack(file, "<64f"), (4, 4, 4))[2]
    colour_kind, depth_kind, width, height, per_metre, count = _unpack(file, "<2i8x2IfQ")
    if colour_kind not in (_PNG, _JPEG) or depth_kind != _ZLIB:
        raise Unreadable("its frames are not JPEG or PNG colours with zlib depths")
    if not (np.min([camera[0, 0], camera[1, 1], per_metre]) > 1e-3 and abs(camera).max() < 1e9):
        raise Unreadable("its depth camera has no focal length or no unit")
    if not count:
        raise Unreadable("it has no frames")
    for number in range(count):
        colour_size, depth_size = _unpack(file, "<80x2Q")  # after the pose and two times
        if file.tell() + colour_size + depth_size > file_size:
            raise Unreadable(f"it ends within frame {number} of {count}")
        if number % step:
            file.seek(colour_size + depth_size, io.SEEK_CUR)
            continue
        image = Image.open(io.BytesIO(file.read(colour_size)), formats=["JPEG", "PNG"])
        if max(image.width * image.height, width * height) > _MAX_PIXELS:
            raise Unreadable(f"its frame {number} has over {_MAX_PIXELS:,} pixels")
        depth = _depths(file.read(depth_size), height, width)
        colours = np.asarray(
            image.convert("RGB").resize((width, height), Image.Resampling.BILINEAR)
        )
        rows, columns = depth.nonzero()
        z = depth[rows, columns] / per_metre
        x = (columns - camera[0, 2]) / camera[0, 0] * z
        y = (rows - camera[1, 2]) / camera[1, 1] * z
        yield number, np.column_stack([x, y, z, colours[rows, columns] / 255]).astype(np.float32)


def _depths(packed: bytes, height: int, width: int) -> np.ndarray:
    stream = zlib.decompressobj()
    data = stream.decompress(packed, 2 * height * width + 1)
    if not stream.eof or len(data) != 2 * height * width:
        raise Unreadable(f"it has a depth image that is not {width} x {height}")
    return np.frombuffer(data, "<u2").reshape(height, width)
