"""How pretraining starts. Training from scratch keeps PyTorch's defaults, as the papers do."""

from collections.abc import Callable
from functools import partial

from torch import Tensor, nn


def _init_linear(fill: Callable[[Tensor], Tensor], module: nn.Module) -> None:
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.Conv1d):
            fill(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


init_normal = partial(_init_linear, partial(nn.init.normal_, std=0.02))
init_xavier = partial(_init_linear, nn.init.xavier_uniform_)


def init_default(module: nn.Module) -> None:
    """Back to PyTorch's own."""
    for layer in module.modules():
        if hasattr(layer, "reset_parameters"):
            layer.reset_parameters()  # type: ignore[operator]


def init_strong(module: nn.Module, position: nn.Module) -> None:
    """PyTorch's own, and larger still in the first layer of the `position` embedding."""
    init_default(module)
    nn.init.normal_(next(position.parameters()), std=2)
