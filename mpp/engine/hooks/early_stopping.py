"""Early stopping that a restart does not move."""

from typing import Any

from mmengine import hooks

from mpp.registry import HOOKS


@HOOKS.register_module()
class EarlyStoppingHook(hooks.EarlyStoppingHook):
    """mmengine's, with its best score and its patience kept in checkpoints."""

    def before_save_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        checkpoint["early_stopping"] = [float(self.best_score), self.wait_count]

    def after_load_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        if runner.resuming and "early_stopping" in checkpoint:
            self.best_score, self.wait_count = checkpoint["early_stopping"]
