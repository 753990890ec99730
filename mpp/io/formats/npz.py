"""NumPy's .npz. Pickled members are passed over."""

from functools import partial
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.arrays import Unread, from_named
from mpp.io.formats.npy import read_header


def read(path: Path) -> Cloud:
    with ZipFile(path) as archive:
        arrays = {}
        for member in archive.infolist():
            if member.filename.endswith(".npy"):
                with archive.open(member) as file:
                    shape, dtype = read_header(file, member.file_size)
                if not dtype.hasobject:
                    load = partial(_load, archive, member)
                    arrays[member.filename.removesuffix(".npy")] = Unread(shape, dtype, load)
        return from_named(arrays)


def _load(archive: ZipFile, member: ZipInfo) -> np.ndarray:
    with archive.open(member) as file:
        return np.lib.format.read_array(file, allow_pickle=False)
