"""How a layer is run on a CPU."""

from collections.abc import Callable

import torch
from torch import Tensor

_CHUNK = 2**20  # values worked on at once, so that they stay in the cache


def is_eager_cpu(x: Tensor) -> bool:
    """Whether shapes may depend on values. GPUs, tracers and `torch.func` want plain layers."""
    traced = torch.compiler.is_compiling()
    return x.is_cpu and not traced and not torch._C._are_functorch_transforms_active()


def chunk_length(values_each: int) -> int:
    """How many items of this size to work on at once."""
    return max(1, _CHUNK // values_each)


def in_chunks(function: Callable[..., Tensor], *inputs: Tensor, values_each: int) -> Tensor:
    """`function(*inputs)`, which treats each item of the first dimension by itself.

    `values_each` is the size of an item at its widest. The gradient also goes chunk by chunk.
    """
    if not is_eager_cpu(inputs[0]) or len(inputs[0]) <= chunk_length(values_each):
        return function(*inputs)
    return torch.cat(list(map(function, *(x.split(chunk_length(values_each)) for x in inputs))))
