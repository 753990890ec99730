"""Data sets packed once into an array on the disk, a record per shape or per point.

A pack is a .npy file followed by its CRC-32. Those of earlier versions lack that, and open too.
"""

import hashlib
import io
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path
from tqdm import tqdm

from mpp.errors import UserError
from mpp.io.atomic import atomic_write
from mpp.io.outputs import blaming_disk
from mpp.io.sources import CHUNK

FORMAT_VERSION = 1
MOVE_THE_CACHE = "Set MPP_CACHE to a writable folder with room."

Fields = dict[str, np.ndarray]  # arrays with a row per shape


class Packed:
    """Holds a pack, which a spawned worker maps for itself. Pickled, it would be a copy each."""

    records: np.memmap

    def __getstate__(self) -> dict:
        path = Path(str(self.records.filename))
        return vars(self) | {"records": path if path.exists() else self.records}

    def __setstate__(self, state: dict) -> None:
        vars(self).update(state)
        if isinstance(state["records"], Path):
            self.records = np.load(state["records"], mmap_mode="r")


def cache_folder() -> Path:
    return Path(os.environ.get("MPP_CACHE") or user_cache_path("mpp")).expanduser()


def load_packed(
    name: str,
    settings: dict,
    sources: Iterable[Path],
    count: int | None,
    read: Callable[[], Iterable[Fields]],
    state: object = None,
) -> np.memmap:
    """The `count` records that `read` yields in chunks, mapped into memory. None: one chunk.

    They are packed anew when a source or any plain `state` has changed, or the file is damaged.
    """
    folder = cache_folder() / "packed" / f"v{FORMAT_VERSION}" / f"{name}-{_digest(settings)}"
    path = folder / f"{_version(sources, state)}.npy"
    if (records := _open(path, count)) is not None:
        return records
    with blaming_disk(f"pack {name} into {folder}", MOVE_THE_CACHE):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):  # the other ranks wait here
            if _open(path, count) is None:
                for stale in folder.glob("*.npy*"):  # and what a killed process left
                    stale.unlink()
                _pack(path, _as_bytes(_naming_sources(read), count, name))
            return np.load(path, mmap_mode="r")


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _version(sources: Iterable[Path], state: object) -> str:
    stats = ((path.name, path.stat()) for path in sources)
    stamps = [(file, stat.st_size, stat.st_mtime_ns) for file, stat in stats]
    return _digest(stamps if state is None else [stamps, state])


def _open(path: Path, count: int | None) -> np.memmap | None:
    """None unless the pack is there, and whole."""
    try:
        records = np.lib.format.open_memmap(path, mode="r")
        with path.open("rb") as file:
            checksum, size = 0, records.offset + records.nbytes
            for start in range(0, size, CHUNK):
                checksum = zlib.crc32(file.read(min(CHUNK, size - start)), checksum)
            intact = file.read(5) in (checksum.to_bytes(4), b"")
    except Exception:  # a damaged header can raise anything
        return None
    return records if intact and count in (None, len(records)) else None


def _pack(path: Path, pieces: Iterable[bytes]) -> None:
    with atomic_write(path) as file:
        checksum = 0
        for piece in pieces:
            file.write(piece)
            checksum = zlib.crc32(piece, checksum)
        file.write(checksum.to_bytes(4))


def _as_bytes(chunks: Iterable[Fields], count: int | None, name: str) -> Iterator[bytes]:
    """Those of a .npy file, which is never in memory whole."""
    with tqdm(desc=f"Packing {name}", total=count, unit="shape", delay=3, disable=not count) as bar:
        for place, fields in enumerate(chunks):
            dtype = np.dtype([(key, a.dtype, a.shape[1:]) for key, a in fields.items()], align=True)
            records = np.zeros(len(next(iter(fields.values()))), dtype)
            for key, values in fields.items():
                records[key] = values
            if place == 0:
                header = np.lib.format.header_data_from_array_1_0(records)
                header["shape"] = (count or len(records),)
                np.lib.format.write_array_header_1_0(start := io.BytesIO(), header)
                yield start.getvalue()
            yield records.tobytes()
            bar.update(len(records))


def _naming_sources(read: Callable[[], Iterable[Fields]]) -> Iterator[Fields]:
    """A source that cannot be read is no fault of the cache's."""
    try:
        yield from read()
    except OSError as error:
        raise UserError(f"Cannot read the data: {error}") from error
