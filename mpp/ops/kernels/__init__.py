"""Three implementations of the same searches, which round alike and so choose the same points.

Each module has `farthest_point_sample`, `knn` and `ball_query`, for input that `mpp.ops` checked.
"""

import warnings
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from mpp.ops.kernels import plain

_FAST = {"cpu": "mpp.ops.kernels.numba_cpu", "cuda": "mpp.ops.kernels.triton_gpu"}


def run(name: str, clouds: Tensor, *args: Any) -> Any:
    """Run the fastest kernel for the device of `clouds`; tensor operations when exporting."""
    device = clouds.device.type
    exporting = torch.compiler.is_compiling() or torch.jit.is_tracing()
    if device in _FAST and not exporting:
        try:
            return getattr(import_module(_FAST[device]), name)(clouds, *args)
        except (MemoryError, torch.OutOfMemoryError):
            raise
        except Exception as error:  # Triton, for one, needs a C compiler at its first launch
            _FAST.pop(device, None)
            warnings.warn(
                f"The fast {device} kernels failed ({error!r}). Going on with tensor operations, "
                "which are slower and give the same results.",
                stacklevel=3,
            )
    return getattr(plain, name)(clouds, *args)
