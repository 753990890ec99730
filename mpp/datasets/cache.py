"""Data sets packed once into an array on the disk, a record per shape or per point."""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path
from tqdm import tqdm

from mpp.errors import UserError
from mpp.io.atomic import atomic_write

FORMAT_VERSION = 1

Fields = dict[str, np.ndarray]  # arrays with a row per shape


def cache_folder() -> Path:
    return Path(os.environ.get("MPP_CACHE") or user_cache_path("mpp")).expanduser()


def load_packed(
    name: str,
    settings: dict,
    sources: Sequence[Path],
    count: int | None,
    read: Callable[[], Iterable[Fields]],
    state: object = None,
) -> np.memmap:
    """The `count` records that `read` yields in chunks, mapped into memory. None: one chunk.

    They are packed anew when a source or any plain `state` has changed, or the file is damaged.
    """
    folder = cache_folder() / "packed" / f"v{FORMAT_VERSION}" / f"{name}-{_digest(settings)}"
    stats = ((path.name, path.stat()) for path in sources)
    stamps = [(file, stat.st_size, stat.st_mtime_ns) for file, stat in stats]
    path = folder / f"{_digest(stamps if state is None else [stamps, state])}.npy"
    if (records := _open(path, count)) is not None:
        return records
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):  # the other ranks wait here
            if _open(path, count) is None:
                for stale in folder.glob("*.npy*"):
                    stale.unlink()
                _pack(path, count, read(), name)
            return np.load(path, mmap_mode="r")
    except OSError as error:
        raise UserError(
            f"Cannot pack {name} into {folder}: {error}. Set MPP_CACHE to a writable folder "
            "with room."
        ) from error


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _open(path: Path, count: int | None) -> np.memmap | None:
    try:
        records = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError):
        return None
    return records if count is None or records.shape == (count,) else None


def _pack(path: Path, count: int | None, chunks: Iterable[Fields], name: str) -> None:
    progress = tqdm(
        desc=f"Packing {name}",
        total=count,
        unit="shape",
        file=sys.stderr,
        delay=3,
        disable=not count,
    )
    with atomic_write(path) as file, progress:
        for fields in chunks:
            dtype = np.dtype([(key, a.dtype, a.shape[1:]) for key, a in fields.items()], align=True)
            records = np.zeros(len(next(iter(fields.values()))), dtype)
            if file.tell() == 0:
                descr = np.lib.format.dtype_to_descr(dtype)
                header = {"descr": descr, "fortran_order": False, "shape": (count or len(records),)}
                np.lib.format.write_array_header_1_0(file, header)
            for key, values in fields.items():
                records[key] = values
            file.write(records.tobytes())
            progress.update(len(records))
