"""Watching the features improve during pretraining."""

from typing import Any

from mmengine.dist import is_main_process
from mmengine.hooks import Hook

from mpp.engine.features import build_labelled_loader, extract_features
from mpp.errors import check_positive
from mpp.evaluation.probes import probe_features
from mpp.registry import HOOKS


@HOOKS.register_module()
class ProbeHook(Hook):
    """Logs what `mpp probe` would print. It scores the test split, so nothing can choose by it.

    Args:
        dataset: A labelled data set's config, if not the run's own.
        interval: In epochs. The last one is always probed.
    """

    priority = "LOWEST"  # after the epoch is saved

    def __init__(self, dataset: dict | None = None, interval: int = 10) -> None:
        self.dataset = dataset
        self.interval = check_positive("ProbeHook's interval", interval)

    def before_train(self, runner: Any) -> None:
        self.loaders = []
        for split in "train", "test":
            own = runner.cfg.get(f"{split}_dataloader") or runner.cfg.train_dataloader
            dataset = {**(self.dataset or own.dataset), "split": split}
            self.loaders.append(build_labelled_loader({"dataset": dataset, "batch_size": 32}))

    def after_train_epoch(self, runner: Any) -> None:
        if not (self.every_n_epochs(runner, self.interval) or self.is_last_train_epoch(runner)):
            return
        train, test = (extract_features(runner.bare_model, loader) for loader in self.loaders)
        if is_main_process():
            scores = probe_features(train, test)
            text = "  ".join(f"{name}: {score:.4g}" for name, score in scores.items())
            runner.logger.info(f"Epoch(probe) [{runner.epoch + 1}]  {text}")
            runner.visualizer.add_scalars(scores, step=runner.epoch + 1)
