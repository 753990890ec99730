"""Saying what a run is about to do."""

from typing import Any

from mmengine.hooks import Hook

from mpp.registry import HOOKS


@HOOKS.register_module()
class SummaryHook(Hook):
    """Logs the model's size, the data, the total batch and the precision."""

    def before_train(self, runner: Any) -> None:
        meta, loader = runner.describe(), runner.train_dataloader
        parameters = sum(parameter.numel() for parameter in runner.model.parameters())
        model = f"{runner.model_name} ({parameters:,} parameters)"
        _log(runner, f"Training {model} in {meta['precision']}", loader)
        runner.logger.info(
            f"Total batch {meta['total_batch'] * loader.sampler.accumulation} "
            f"(processes: {runner.world_size}, accumulation: {loader.sampler.accumulation}), "
            f"{runner.max_epochs} epochs of {len(loader)} iterations."
        )

    def before_val(self, runner: Any) -> None:
        _log(runner, "Validating", runner.val_dataloader)

    def before_test(self, runner: Any) -> None:
        _log(runner, "Testing", runner.test_dataloader)


def _log(runner: Any, action: str, loader: Any) -> None:
    runner.logger.info(f"{action} on {loader.dataset.describe()}.")
    if loader.dataset.caveat:
        runner.logger.warning(loader.dataset.caveat)
