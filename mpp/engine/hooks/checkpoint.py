"""When to save, and what to keep."""

import math
from pathlib import Path
from typing import Any

from mmengine.dist import master_only
from mmengine.hooks import Hook

from mpp.engine.weights.checkpoints import read_checkpoint
from mpp.engine.work_dir import find_best, find_checkpoints, mark_latest
from mpp.errors import UserError, unknown
from mpp.registry import HOOKS

_LOWER_IS_BETTER = ("loss", "mse", "distance", "error")


@HOOKS.register_module()
class CheckpointHook(Hook):
    """Saves at intervals and wherever a run stops. Removes a file only once a newer one is safe.

    Files are `epoch_N.pth` at the end of an epoch, and `iter_N.pth` within one.

    Args:
        interval: In epochs, or without `by_epoch` in optimiser steps. Below 1, never.
        max_keep_ckpts: How many to keep. Below 1, all.
        save_best: A validation score. The best weights by it are kept as `best_*.pth`.
        rule: Whether `less` or `greater` is better, where the score's name does not tell.
    """

    priority = "VERY_LOW"

    def __init__(
        self,
        interval: int = 1,
        by_epoch: bool = True,
        max_keep_ckpts: int = -1,
        save_best: str | None = None,
        rule: str | None = None,
    ) -> None:
        if rule is None:
            lower = any(word in str(save_best) for word in _LOWER_IS_BETTER)
            rule = "less" if lower else "greater"
        if rule not in ("less", "greater"):
            raise unknown("rule", rule, ["less", "greater"])
        if not isinstance(save_best, str | None):
            raise UserError(f"save_best takes the name of one score, got {save_best!r}.")
        self.interval, self.by_epoch, self.max_keep_ckpts = interval, by_epoch, max_keep_ckpts
        self.save_best, self.sign = save_best, 1 if rule == "greater" else -1

    def before_train(self, runner: Any) -> None:
        self.folder = Path(runner.work_dir)
        self.epoch_length = len(runner.train_dataloader)
        unit = self.epoch_length if self.by_epoch else runner.train_dataloader.sampler.accumulation
        self.period = self.interval * unit  # in iterations
        self.saved_iter = runner.iter

    def after_train_iter(self, runner: Any, batch_idx: int, **_: Any) -> None:
        # An epoch's last step waits for the schedulers that step by epoch.
        if self._due(runner.iter + 1) and batch_idx + 1 < self.epoch_length:
            self._save(runner, runner.iter + 1)

    def after_train_epoch(self, runner: Any) -> None:
        if self._due(runner.iter) or self.is_last_train_epoch(runner):
            self._save(runner, runner.iter)

    def after_train(self, runner: Any) -> None:
        if runner.iter != self.saved_iter:
            self._save(runner, runner.iter)
        if runner.iter < runner.max_iters and not runner.train_loop.stop_training:
            runner.logger.info("The run is unfinished. --resume goes on with it.")

    def before_val(self, runner: Any) -> None:
        # A best file alone would not keep another run out of the folder.
        if self.save_best and not find_checkpoints(self.folder):
            self._save(runner, runner.iter)

    @master_only
    def after_val_epoch(self, runner: Any, metrics: dict[str, float]) -> None:
        if self.save_best is None:
            return
        if self.save_best not in metrics:
            raise unknown("score for save_best", self.save_best, metrics)
        score, stem = float(metrics[self.save_best]), f"best_{self.save_best.replace('/', '_')}"
        # The files themselves remember the best score, so it survives a restart.
        kept = find_best(self.folder, stem)
        to_beat = self.sign * read_checkpoint(kept[-1])["meta"]["score"] if kept else -math.inf
        if self.sign * score > to_beat:
            path = self.folder / f"{stem}_epoch_{runner.epoch}.pth"
            meta = {"iter": runner.iter, "score": score}
            runner.save_checkpoint(self.folder, path.name, meta, save_optimizer=False)
            runner.logger.info(f"Saved {path}, the best so far.")
            kept = [*(earlier for earlier in kept if earlier != path), path]
        for beaten in kept[:-1]:
            beaten.unlink()

    def _due(self, iteration: int) -> bool:
        return self.period > 0 and iteration % self.period == 0

    @master_only
    def _save(self, runner: Any, iteration: int) -> None:
        epoch, within = divmod(iteration, self.epoch_length)
        path = self.folder / (f"iter_{iteration}.pth" if within else f"epoch_{epoch}.pth")
        runner.save_checkpoint(self.folder, path.name, {"iter": iteration})
        mark_latest(path)
        self.saved_iter = iteration
        runner.logger.info(f"Saved {path}.")
        if self.max_keep_ckpts > 0:
            so_far = [p for p in find_checkpoints(self.folder) if self._iteration(p) <= iteration]
            for old in sorted(so_far, key=self._iteration)[: -self.max_keep_ckpts]:
                old.unlink()

    def _iteration(self, path: Path) -> int:
        unit, number = path.stem.split("_")
        return int(number) * (self.epoch_length if unit == "epoch" else 1)
