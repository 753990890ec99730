"""NumPy's .npz. Pickled members are passed over."""

from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.arrays import Unread, from_named
from mpp.io.formats.checks import check_spent, check_whole
from mpp.io.formats.npy import read_header

_BEST_GAINS = {ZIP_STORED: 1, ZIP_DEFLATED: 1032}  # of the two methods that NumPy writes


def read(path: Path) -> Cloud:
    with ZipFile(path) as archive:
        arrays = {}
        for member in archive.infolist():
            if member.filename.endswith(".npy"):
                with archive.open(member) as file:
                    shape, dtype = read_header(file, member.file_size)
                if not dtype.hasobject:
                    load = partial(_load, archive, member, path.stat().st_size)
                    arrays[member.filename.removesuffix(".npy")] = Unread(shape, dtype, load)
        return from_named(arrays)


def _load(archive: ZipFile, member: ZipInfo, size: int) -> np.ndarray:
    check_whole(size, member.compress_size, "bytes")
    if gain := _BEST_GAINS.get(member.compress_type):
        check_whole(gain * member.compress_size, member.file_size, f"bytes of {member.filename!r}")
    with archive.open(member) as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
        check_spent(file.read(1))  # the checksum is tested only at the end
        return array
