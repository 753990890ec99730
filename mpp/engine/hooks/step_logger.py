"""A log that stays short when an epoch is only a step or two."""

from typing import Any

from mmengine.hooks import LoggerHook

from mpp.registry import HOOKS


@HOOKS.register_module()
class StepLoggerHook(LoggerHook):
    """Counts its `interval` through the run. mmengine's logs at least once in each epoch."""

    def after_train_iter(self, runner: Any, batch_idx: int, **_: Any) -> None:
        if self.every_n_train_iters(runner, self.interval) or self.is_last_train_iter(runner):
            scalars, line = runner.log_processor.get_log_after_iter(runner, batch_idx, "train")
            runner.logger.info(line)
            runner.visualizer.add_scalars(scalars, runner.iter + 1, self.json_log_path)
