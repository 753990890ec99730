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
        loader.dataset.announce(runner.logger, f"Training {model} in {meta['precision']} on")
        runner.logger.info(
            f"Total batch {meta['total_batch'] * loader.sampler.accumulation} "
            f"(processes: {runner.world_size}, accumulation: {loader.sampler.accumulation}), "
            f"{runner.max_epochs} epochs of {len(loader)} iterations."
        )

    def before_val(self, runner: Any) -> None:
        runner.val_dataloader.dataset.announce(runner.logger, "Validating on")

    def before_test(self, runner: Any) -> None:
        runner.test_dataloader.dataset.announce(runner.logger, "Testing on")
