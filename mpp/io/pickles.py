"""Pickles that hold only NumPy arrays of numbers and plain containers.

NumPy's own classes would let a file forge an array of object pointers. So the names in a pickle
lead to stand-ins, which build nothing but arrays of numbers.
"""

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


class _Dtype:
    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch(r"[biuf]\d+", code):
            raise pickle.UnpicklingError(f"it holds an array of type {code}")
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


class StandInUnpickler(pickle._Unpickler):
    """Imports nothing: a name leads to its stand-in, or is refused.

    The base is the one in Python, as the one in C fills as much memory as a file's indices ask for.
    """

    def __init__(self, file: BinaryIO, stand_ins: dict[str, Any]) -> None:
        super().__init__(file, encoding="latin1")  # Python 2 kept bytes in strings
        self.stand_ins = stand_ins

    def find_class(self, module: str, name: str) -> Any:
        known = f"{module}.{name}".replace("numpy._core.", "numpy.core.")  # moved in NumPy 2
        if known not in self.stand_ins:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}")
        return self.stand_ins[known]

    def _load_bytearray(self: Any) -> None:
        """The stock one fills the claimed length before it reads."""
        self.append(bytearray(self.read(int.from_bytes(self.read(8), "little"))))

    dispatch: ClassVar = pickle._Unpickler.dispatch | {pickle.BYTEARRAY8[0]: _load_bytearray}
