"""Files that torch saved before 1.6, as 3DETR's may be. It now opens them only unrestricted.

Three pickles of a header come first. Then come the content's pickle, whose tensors point into
storages, a pickle of the storages' keys, and for each key a count and its little-endian values.
"""

import math
from collections import OrderedDict
from io import BufferedReader
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from torch import Tensor

from mpp.io.pickles import NUMPY_STAND_INS, Skipped, StandInUnpickler

OLD_START = b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"
SKIPPED_CLASSES = ("argparse.Namespace",)  # 3DETR keeps its options beside its weights


def _view(storage: Tensor, offset: int, size: tuple, stride: tuple, *_: object) -> Tensor:
    if math.prod(size) > len(storage):
        raise UnpicklingError("a tensor is larger than its storage")
    return storage.as_strided(size, stride, offset)  # refuses to reach past the storage


_STAND_INS = {
    **NUMPY_STAND_INS,
    **dict.fromkeys(SKIPPED_CLASSES, Skipped),
    # Takes no arguments: a file could have it copy, or iterate over, anything that it has built.
    "collections.OrderedDict": lambda: OrderedDict(),
    "torch._utils._rebuild_tensor_v2": _view,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    "torch.BoolStorage": torch.bool,
    "torch.ByteStorage": torch.uint8,
    "torch.DoubleStorage": torch.float64,
    "torch.FloatStorage": torch.float32,
    "torch.HalfStorage": torch.float16,
    "torch.IntStorage": torch.int32,
    "torch.LongStorage": torch.int64,
}


class _Unpickler(StandInUnpickler):
    """Its tensors are views of `storages`, which are still to be filled."""

    def __init__(self, file: BufferedReader, room: int) -> None:
        super().__init__(file, _STAND_INS)
        self.storages: dict[str, Tensor] = {}
        self.room = room  # bytes

    def persistent_load(self, saved: tuple) -> Tensor:
        _, dtype, key, _, count, part = saved
        if part is not None:
            raise UnpicklingError("it has a view of a storage, as only torch before 0.4 wrote")
        if key not in self.storages:
            self.room -= count * dtype.itemsize
            if self.room < 0:
                raise UnpicklingError("it claims more values than it holds")
            # NumPy's memory cannot be resized, which a tensor's pickled state could ask for.
            self.storages[key] = torch.from_numpy(torch.empty(count, dtype=dtype).numpy())
        return self.storages[key]


def read_old_format(path: Path) -> Any:
    """Damage can raise anything."""
    with path.open("rb") as file:
        return _read(file, path.stat().st_size)


def _read(file: BufferedReader, size: int) -> Any:
    for _ in range(3):
        StandInUnpickler(file, {}).load()
    unpickler = _Unpickler(file, size)
    content, keys = unpickler.load(), StandInUnpickler(file, {}).load()
    if sorted(keys) != sorted(unpickler.storages):
        raise UnpicklingError("it lacks the values of a tensor")
    for storage in map(unpickler.storages.__getitem__, keys):
        count = int.from_bytes(file.read(8), "little")
        if count != len(storage) or file.readinto(storage.numpy().data) != storage.nbytes:
            raise UnpicklingError("it ends within a tensor")
    return content
