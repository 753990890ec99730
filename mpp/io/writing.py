"""A cloud and new values for its points, in the format that a name's end asks for."""

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import MappingProxyType, ModuleType

import numpy as np

from mpp.errors import UserError, naming
from mpp.io.atomic import atomic_write
from mpp.io.cloud import Cloud
from mpp.io.outputs import blaming_disk, check_apart
from mpp.io.writers.source import with_raw_colours

# The module in `writers` for each suffix.
_FORMATS = {
    ".ply": "ply",
    ".las": "las",
    ".laz": "las",
    ".pcd": "pcd",
    ".csv": "csv",
    ".npz": "npz",
}
WRITABLE = tuple(_FORMATS)


def write_points(
    path: str | os.PathLike,
    cloud: Cloud,
    fields: Mapping[str, np.ndarray] = MappingProxyType({}),
    comments: Sequence[str] = (),
) -> None:
    """Every stored point in order, with its own fields and the new `fields`, each (M, ...).

    A new field wins a name that the cloud has, whose own values are kept as `source_<name>`.
    """
    path = Path(path)
    writer = find_writer(path)
    check_apart([cloud.path] if cloud.path else [], path)
    fields = {name: np.asarray(values) for name, values in fields.items()}
    with blaming_disk(f"write {path}", "Make room, or choose another place."):
        try:
            _check_shapes(cloud, fields)
            cloud = with_raw_colours(cloud, path.suffix.lower(), fields)
            options = {"compress": True} if path.suffix.lower() == ".laz" else {}
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as file:
                writer.write(file, cloud, fields, comments, **options)
        except ValueError as error:
            raise UserError(f"Cannot write {path}: {str(error).rstrip('.')}.") from error


def _check_shapes(cloud: Cloud, fields: Mapping[str, np.ndarray]) -> None:
    if cloud.stored.shape[1:] != (3,) or not len(cloud.stored):
        raise ValueError(f"the points are {cloud.stored.shape}. Give (N, 3), with N above 0")
    for name, values in (*cloud.fields.items(), *fields.items()):
        if values.shape[:1] != (len(cloud.stored),):
            raise ValueError(
                f"{name!r} is {values.shape}, for {len(cloud.stored):,} points. Give it a row "
                "for each stored point"
            )


def find_writer(path: Path) -> ModuleType:
    """Call it before long work: it refuses an unknown suffix, and names a missing extra."""
    if path.suffix.lower() not in _FORMATS:
        raise UserError(f"Cannot write {path}. Its name should end in {', '.join(WRITABLE)}.")
    with naming(path):
        return import_module(f"mpp.io.writers.{_FORMATS[path.suffix.lower()]}")
