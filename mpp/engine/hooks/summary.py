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
        runner.logger.info(
            f"Training {runner.model_name} ({parameters:,} parameters) in {meta['precision']} "
            f"on {_describe(loader.dataset)}."
        )
        runner.logger.info(
            f"Total batch {meta['total_batch'] * loader.sampler.accumulation} "
            f"(processes: {runner.world_size}, accumulation: {loader.sampler.accumulation}), "
            f"{runner.max_epochs} epochs of {len(loader)} iterations."
        )

    def before_val(self, runner: Any) -> None:
        runner.logger.info(f"Validating on {_describe(runner.val_dataloader.dataset)}.")

    def before_test(self, runner: Any) -> None:
        runner.logger.info(f"Testing on {_describe(runner.test_dataloader.dataset)}.")


def _describe(reader: Any) -> str:
    facts = {"split": getattr(reader.dataset, "split", None), "up axis": reader.metainfo.get("up")}
    known = "".join(f", {name} {value}" for name, value in facts.items() if value)
    return f"{len(reader):,} samples of {type(reader.dataset).__name__}{known}"
