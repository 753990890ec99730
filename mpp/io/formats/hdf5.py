"""HDF5, through h5py. Nothing outside the file is read."""

from functools import partial
from pathlib import Path

import h5py
import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.arrays import Unread, from_named


def read(path: Path) -> Cloud:
    arrays = {}

    def note(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset) and item.shape and not item.dtype.hasobject:
            arrays[name] = Unread(item.shape, item.dtype, partial(_load, item))

    with h5py.File(path, "r") as file:
        file.visititems(note)  # follows neither soft nor external links
        return from_named(arrays)


def _load(dataset: h5py.Dataset) -> np.ndarray:
    if dataset.external or dataset.is_virtual:
        raise ValueError(f"its {dataset.name} lies in other files, which are never opened")
    if dataset.size and not dataset.id.get_storage_size():  # HDF5 would make up zeros
        raise ValueError(f"its {dataset.name} was never written")
    return dataset[()]
