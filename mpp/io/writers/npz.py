"""NumPy's .npz: `points`, an array for each field, and any `faces`, unit and `comments`."""

from collections.abc import Sequence
from typing import BinaryIO
from zipfile import ZipFile

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.stated_unit import UNIT_KEY
from mpp.io.writers.columns import Fields, overlay


def write(file: BinaryIO, cloud: Cloud, fields: Fields, comments: Sequence[str]) -> None:
    own = {"points": cloud.stored}
    if cloud.faces is not None:
        own["faces"] = cloud.faces
    if cloud.unit:
        own[UNIT_KEY] = np.array(cloud.unit)
    if comments:
        own["comments"] = np.array("\n".join(comments))
    # np.savez would take a field named "file" for its own argument.
    with ZipFile(file, "w") as archive:
        for name, array in overlay(overlay(cloud.fields, fields), own).items():
            plain = array.astype(str) if array.dtype.kind in "OT" else array  # text, not a pickle
            # A slash would make a folder, whose arrays are not beside the points.
            with archive.open(f"{name.replace('/', '_')}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, plain, allow_pickle=False)
