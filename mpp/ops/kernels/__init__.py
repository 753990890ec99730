"""Three implementations of the same searches, which round alike and so choose the same points.

Each module has `farthest_point_sample`, `knn` and `ball_query`, for input that `mpp.ops` checked.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from mpp.ops.kernels import operators, plain

_FAST = {"cpu": "mpp.ops.kernels.numba_cpu", "cuda": "mpp.ops.kernels.triton_gpu"}
_traced: list[Any] = [plain]  # the last is what a tracer sees


@contextmanager
def traced_as(implementation: Any) -> Iterator[None]:
    """Lets an exporter record its own form of the searches, in place of the tensor operations."""
    _traced.append(implementation)
    try:
        yield
    finally:
        _traced.pop()


def run(name: str, clouds: Tensor, *args: Any) -> Any:
    """Run the fastest kernel for the device of `clouds`; tensor operations when exporting."""
    if torch.compiler.is_dynamo_compiling() and _traced[-1] is plain:
        return getattr(torch.ops.mpp, name)(clouds, *args)
    if torch.compiler.is_compiling():
        return getattr(_traced[-1], name)(clouds, *args)
    return _launch(name, clouds, *args)


def _launch(name: str, clouds: Tensor, *args: Any) -> Any:
    if (device := clouds.device.type) in _FAST:
        try:
            return getattr(import_module(_FAST[device]), name)(clouds, *args)
        except (MemoryError, torch.OutOfMemoryError):
            raise
        except Exception as error:  # Triton, for one, needs a C compiler at its first launch
            found = getattr(plain, name)(clouds, *args)  # raises where the input is at fault
            _FAST.pop(device, None)
            warnings.warn(
                f"The fast {device} kernels failed ({error!r}). Going on with tensor operations, "
                "which are slower and give the same results.",
                stacklevel=4,
            )
            return found
    return getattr(plain, name)(clouds, *args)


operators.define(_launch)
