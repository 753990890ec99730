"""Pickles that hold only NumPy arrays of numbers and plain containers.

NumPy's own classes would let a file forge an array of object pointers. So the names in a pickle
lead to stand-ins, which build nothing but arrays of numbers.
"""

import os
import pickle
import re
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

import numpy as np

from mpp.errors import UserError


def read_pickle(path: Path) -> Any:
    with path.open("rb") as file:
        try:
            return StandInUnpickler(file, NUMPY_STAND_INS).load()
        except Exception as error:  # damage can raise anything
            raise UserError(
                f"Cannot read {path}: {error}. It must be a whole pickle of NumPy arrays of "
                "numbers and plain containers."
            ) from error


class ForeignName(pickle.UnpicklingError):
    """A pickle asks for a class, a function or a type of array that has no stand-in."""

    def __str__(self) -> str:
        return f"it asks for {self.args[0]}"


class Skipped:
    """Stands in for an object that nobody needs, so that it is never built."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


class _Dtype:
    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch(r"[biuf]\d+", code):
            raise ForeignName(f"an array of type {code}")
        self.real = np.dtype(code)

    def __setstate__(self, state: tuple) -> None:
        self.real = self.real.newbyteorder(state[1])


class _Array(np.ndarray):
    def __setstate__(self, state: Any) -> None:
        version, shape, dtype, fortran, data = state
        super().__setstate__((version, shape, dtype.real, fortran, data))


def _from_buffer(data: Any, dtype: _Dtype, shape: Any = (), order: Any = "C") -> np.ndarray:
    data = data.encode("latin1") if isinstance(data, str) else bytes(memoryview(data))
    return np.frombuffer(data, dtype.real).reshape(shape, order=order).view(_Array)


NUMPY_STAND_INS: dict[str, Any] = {
    "numpy.dtype": _Dtype,
    "numpy.ndarray": None,  # only ever an argument of _reconstruct
    "numpy.core.multiarray._reconstruct": lambda *_: _Array(0),
    "numpy.core.multiarray.scalar": lambda dtype, data: _from_buffer(data, dtype).item(),
    "numpy.core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": lambda text, _: text.encode("latin1"),  # bytes, up to protocol 2
}


class _Bounded:
    """A file, for an unpickler that trusts each length in it."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.size = file, os.fstat(file.fileno()).st_size

    def read(self, count: int) -> bytes:
        return self.file.read(min(count, self.size))  # it reserves all that it is asked for

    def readline(self) -> bytes:
        if not (line := self.file.readline()).endswith(b"\n"):  # half a name would seem foreign
            raise EOFError("it ends within a name")
        return line


class StandInUnpickler(pickle._Unpickler):
    """Imports nothing: a name leads to its stand-in, or is refused.

    The base is the one in Python, as the one in C fills as much memory as a file's indices ask for.
    """

    def __init__(self, file: BinaryIO, stand_ins: dict[str, Any]) -> None:
        super().__init__(_Bounded(file), encoding="latin1")  # Python 2 kept bytes in strings
        self.stand_ins = stand_ins

    def find_class(self, module: str, name: str) -> Any:
        known = f"{module}.{name}".replace("numpy._core.", "numpy.core.")  # moved in NumPy 2
        if known not in self.stand_ins:
            raise ForeignName(f"{module}.{name}")
        return self.stand_ins[known]

    def _load_bytearray(self: Any) -> None:
        """The stock one fills the claimed length before it reads."""
        self.append(bytearray(self.read(int.from_bytes(self.read(8), "little"))))

    dispatch: ClassVar = pickle._Unpickler.dispatch | {pickle.BYTEARRAY8[0]: _load_bytearray}
