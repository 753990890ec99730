"""NumPy's .npz: `points`, an array for each field, and any `faces`, unit and `comments`."""

import re
from collections.abc import Sequence
from typing import BinaryIO
from zipfile import ZipFile

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.stated_unit import UNIT_KEY
from mpp.io.writers.columns import Fields, overlay, spare_name

_OWN = ("points", "faces", UNIT_KEY)  # a field of such a name would be read as that


def write(file: BinaryIO, cloud: Cloud, fields: Fields, comments: Sequence[str]) -> None:
    own = {"points": cloud.stored}
    if cloud.faces is not None:
        own["faces"] = cloud.faces
    if cloud.unit:
        own[UNIT_KEY] = np.array(cloud.unit)
    if comments:
        own["comments"] = np.array("\n".join(comments))
    merged = overlay(cloud.fields, fields)
    arrays: dict[str, np.ndarray] = {}
    for name, values in merged.items():
        # A slash would make a folder, whose arrays are not beside the points.
        word = re.sub(r"[/\\\0]", "_", name)
        word = f"source_{word}" if word.lower() in _OWN else word
        arrays[name if word == name else spare_name(word, {*merged, *arrays})] = values
    # np.savez would take a field named "file" for its own argument.
    with ZipFile(file, "w") as archive:
        for name, array in overlay(arrays, own).items():
            plain = array.astype(str) if array.dtype.kind in "OT" else array  # text, not a pickle
            add_array(archive, name, plain)


def add_array(archive: ZipFile, name: str, array: np.ndarray) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array(member, array, allow_pickle=False)
