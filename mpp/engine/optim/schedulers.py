"""The learning rate schedule of the papers."""

import math
from typing import Any

from mmengine.logging import MMLogger
from mmengine.optim import OptimWrapper, _ParamScheduler

from mpp.registry import PARAM_SCHEDULERS


@PARAM_SCHEDULERS.register_module()
class WarmupCosineLR(_ParamScheduler):
    """A linear rise from `min_lr`, then a cosine down to it, counted from the start of the run.

    The rate changes each epoch, or with `convert_to_iter_based=True` each step.
    """

    def __init__(
        self,
        optimizer: OptimWrapper,
        end: int,
        warmup_epochs: float = 0,
        min_lr: float = 1e-6,
        steps_per_epoch: int = 1,
    ) -> None:
        if warmup_epochs >= end:
            MMLogger.get_current_instance().warning(
                f"All {end} epochs lie within the warm-up of {warmup_epochs}, so the rate stays "
                "low. Lower param_scheduler.warmup_epochs."
            )
        peak = max(group.get("initial_lr", group["lr"]) for group in optimizer.param_groups)
        self.warmup = warmup_epochs * steps_per_epoch
        self.min_lr = min(min_lr, peak)  # or it would train above the rate that was asked for
        super().__init__(optimizer, "lr", end=end * steps_per_epoch, by_epoch=steps_per_epoch == 1)

    @classmethod
    def build_iter_from_epoch(cls, epoch_length: int, **options: Any) -> "WarmupCosineLR":
        return cls(**options, steps_per_epoch=epoch_length)

    def _get_value(self) -> list[float]:
        if self.last_step < self.warmup:
            level = self.last_step / self.warmup
        else:
            level = (1 + math.cos(math.pi * self.last_step / self.end)) / 2
        return [self.min_lr + (peak - self.min_lr) * level for peak in self.base_values]

    def state_dict(self) -> dict:
        return {"steps": self._global_step}

    def load_state_dict(self, state_dict: dict) -> None:
        """Only the place is restored, so that a run resumed with more epochs follows them."""
        self._global_step = state_dict["steps"]
        self.last_step = min(self._global_step, self.end - 1)  # past its end, the rate stays
        self._last_value = self._get_value()
        for group, rate in zip(self.optimizer.param_groups, self._last_value, strict=True):
            group["lr"] = rate
