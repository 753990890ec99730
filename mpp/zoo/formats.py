"""Opening a safetensors or torch file by its content, and saying what any other file is.

The errors call the file "It". Callers add its name.
"""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile

import safetensors.torch
import torch

from mpp.errors import UserError
from mpp.io.impostors import name_impostor
from mpp.io.pickles import ForeignName, Skipped
from mpp.zoo.old_format import OLD_START, SKIPPED_CLASSES, read_old_format

SAFETENSORS = ".safetensors"
_HEADER_KEY = "mpp"  # in a safetensors file's metadata
_ZIP_START = b"PK\x03\x04"
_MAX_EXPANSION = 32  # of a file's size. Layers that share their weights need some
_MAX_DEPTH = 32
_NUMPY_NUMBERS = "numpy.dtype", "numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar"
_AGAIN = "Copy or download it again."


def find_suffix(file: Path) -> str:
    """The one that suits its first bytes. Its name is not trusted."""
    with file.open("rb") as content:
        start = content.read(256)
    if start.startswith((_ZIP_START, OLD_START)):
        return ".pth"
    if start[5:9] == b"\0\0\0{":  # the header's length in 8 bytes, and then its JSON
        return SAFETENSORS
    if any(each.startswith(start) for each in (_ZIP_START, OLD_START)):
        raise UserError(f"It is {'cut short' if start else 'empty'}. {_AGAIN}")
    if impostor := name_impostor(start, any_tag=True):
        raise UserError(f"It is {impostor}.")
    if start.startswith(b"\x80"):
        raise UserError(
            "It is a plain pickle, which could run code. Use weights in safetensors or torch's "
            "format."
        )
    raise UserError("It is no safetensors or torch file. Give weights, or a checkpoint.")


def open_weights(file: Path) -> Any:
    """What it holds. That of a safetensors file is our header's keys, if any, and `state_dict`."""
    try:
        content = _open_safetensors(file) if find_suffix(file) == SAFETENSORS else _open_torch(file)
    except UserError:
        raise
    except ForeignName as error:
        raise UserError(
            f"It holds more than tensors and plain data: {error}, which could run code. Use a file "
            "of the weights alone."
        ) from error
    except PermissionError as error:
        raise UserError(f"It cannot be read: {error.strerror}.") from error
    except Exception as error:  # damage can raise anything
        raise UserError(f"It is cut short or damaged. {_AGAIN}") from error
    _check_extent(content, _MAX_EXPANSION * file.stat().st_size)
    return content


def as_safetensors(tensors: dict[str, torch.Tensor], header: dict) -> bytes:
    return safetensors.torch.save(tensors, {_HEADER_KEY: json.dumps(header)})


def _open_safetensors(file: Path) -> dict:
    # Mapping would fail on some file systems, and on a name not in UTF-8.
    with safetensors.safe_open(file, "pt", backend="pread") as weights:
        header, names = (weights.metadata() or {}).get(_HEADER_KEY, "{}"), weights.keys()
        return {**json.loads(header), "state_dict": {n: weights.get_tensor(n) for n in names}}


def _open_torch(file: Path) -> Any:
    with file.open("rb") as content:
        if content.read(len(OLD_START)) == OLD_START:
            return read_old_format(file)
    status = file.stat()
    mappable = _check_archive(file.absolute(), status.st_size, status.st_ctime_ns)
    skipped: list = [(Skipped, name) for name in (*SKIPPED_CLASSES, *_NUMPY_NUMBERS)]
    with torch.serialization.safe_globals(skipped), file.open("rb") as content:
        if mappable:  # then only what is used takes memory: two thirds are the optimiser's
            # Mapping fails on some file systems, and on a name not in UTF-8. Any fault of the
            # file itself shows again below.
            with suppress(Exception):
                return torch.load(file, map_location="cpu", weights_only=True, mmap=True)
        if names := torch.serialization.get_unsafe_globals_in_checkpoint(content):
            raise ForeignName(min(names))
        content.seek(0)
        return torch.load(content, map_location="cpu", weights_only=True)


@lru_cache(16)  # a run opens its weights more than once
def _check_archive(file: Path, size: int, _changed: int) -> bool:
    """Says whether it can be mapped. torch checks no CRC, and maps compressed bytes as values."""
    with ZipFile(file) as archive:
        entries = archive.infolist()
        if not any(entry.filename.endswith("/data.pkl") for entry in entries):
            raise UserError("It is a zip archive of other files. Unpack it, and give the weights.")
        if sum(entry.file_size for entry in entries) > _MAX_EXPANSION * size:
            raise _too_large()
        summed = any(entry.CRC for entry in entries)  # torch can be told to write none
        if summed and (spoilt := archive.testzip()):
            raise BadZipFile(f"{spoilt} has another CRC")
    return all(entry.compress_type == ZIP_STORED for entry in entries)


def _check_extent(content: Any, room: int) -> None:
    """A pickle can name one list any number of times, and a tensor can repeat one value."""
    level = [content]
    for _ in range(_MAX_DEPTH):
        if (room := room - sum(map(_bytes_taken, level))) < 0:
            raise _too_large()
        level = [part for each in level for part in _parts(each)]
    if level:
        raise UserError(f"Its data are nested more than {_MAX_DEPTH} deep. Use other weights.")


def _parts(value: Any) -> Any:
    if isinstance(value, dict):
        return [*value, *value.values()]
    return value if isinstance(value, list | tuple) else ()


def _bytes_taken(value: Any) -> int:
    if isinstance(value, torch.Tensor):
        return value.numel() * value.element_size()
    return len(value) if isinstance(value, str) else 8 * len(_parts(value))


def _too_large() -> UserError:
    return UserError(
        f"It claims more than {_MAX_EXPANSION} times the data that it holds. Use other weights."
    )
