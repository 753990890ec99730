"""PointNet's schedule for batch norm."""

from typing import Any

from mmengine.hooks import Hook
from torch import nn

from mpp.errors import UserError, check_positive
from mpp.registry import HOOKS


@HOOKS.register_module()
class NormMomentumHook(Hook):
    """Halves the momentum of the running statistics every `period` epochs, down to `last`."""

    def __init__(self, first: float = 0.1, last: float = 0.01, period: int = 20) -> None:
        if not 0 <= last <= first <= 1:
            raise UserError(f"NormMomentumHook needs 0 <= last <= first <= 1, got {last}, {first}.")
        self.first, self.last, self.period = first, last, check_positive("period", period)

    def before_train_epoch(self, runner: Any) -> None:
        for layer in runner.model.modules():
            if isinstance(layer, nn.BatchNorm1d):
                layer.momentum = max(self.first * 0.5 ** (runner.epoch // self.period), self.last)
