"""HDF5, through h5py. Nothing outside the file is read."""

import math
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.arrays import Unread, from_named
from mpp.io.formats.checks import Unreadable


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
        raise Unreadable(
            f"its {dataset.name!r} lies in other files, which are never opened",
            "Save the values in the file itself",
        )
    # HDF5 would make up zeros for what is missing.
    if dataset.chunks:
        steps = zip(dataset.shape, dataset.chunks, strict=True)
        held, needed = dataset.id.get_num_chunks(), math.prod(-(-n // step) for n, step in steps)
    else:
        held, needed = dataset.id.get_storage_size(), dataset.nbytes
    stated = dataset.id.get_create_plist().fill_value_defined() == h5py.h5d.FILL_VALUE_USER_DEFINED
    sparse_labels = stated and dataset.ndim == 1 and dataset.dtype.kind in "iu"
    if held < needed and not sparse_labels:
        raise Unreadable(f"its {dataset.name!r} was never written, or only in part")
    return dataset[()]
