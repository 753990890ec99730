"""A run's learning curves, in one file however often it was restarted."""

import json
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from mmengine.dist import master_only
from mmengine.hooks import Hook
from torch import Tensor

from mpp.io.atomic import write_json
from mpp.registry import HOOKS


@HOOKS.register_module()
class HistoryHook(Hook):
    """Keeps `history.json`: for each epoch, its mean training `loss` and any validation scores."""

    def __init__(self) -> None:
        self.losses: list[Tensor] = []  # of the epoch so far

    def before_train(self, runner: Any) -> None:
        self.path = Path(runner.work_dir, "history.json")
        resumed = runner.iter > 0 and self.path.exists()
        self.epochs: dict[str, dict] = json.loads(self.path.read_bytes()) if resumed else {}

    def before_save_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        checkpoint["epoch_losses"] = [loss.item() for loss in self.losses]

    def after_load_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        if runner.resuming:
            self.losses = list(torch.tensor(checkpoint.get("epoch_losses", [])))

    def after_train_iter(self, runner: Any, outputs: dict, **_: Any) -> None:
        self.losses.append(outputs["loss"].detach().clone())  # reading it would wait for a GPU

    def after_train_epoch(self, runner: Any) -> None:
        self._note(runner.epoch + 1, {"loss": fmean(loss.item() for loss in self.losses)})
        self.losses = []

    def after_val_epoch(self, runner: Any, metrics: dict[str, float]) -> None:
        self._note(runner.epoch, metrics)

    @master_only
    def _note(self, epoch: int, values: dict[str, float]) -> None:
        self.epochs.setdefault(str(epoch), {}).update(values)
        write_json(self.path, self.epochs)
