"""Showing which classes a model confuses."""

from typing import Any

import numpy as np
from mmengine.dist import all_gather_object, is_main_process

from mpp.engine.hooks.picture import PictureHook
from mpp.evaluation.accuracy import confusion_matrix
from mpp.io.atomic import write_json
from mpp.models.tasks import Classifier
from mpp.registry import HOOKS
from mpp.visualization import draw_confusion


@HOOKS.register_module()
class ConfusionMatrixHook(PictureHook):
    """Writes `confusion_matrix.json` and `.png` after a test or a run's last validation."""

    draws = Classifier

    def _before_epoch(self, runner: Any, mode: str = "train") -> None:
        self.pairs: list[tuple[int, int]] = []

    def _after_iter(self, runner: Any, outputs: Any, mode: str, **_: Any) -> None:
        if mode != "train":
            self.pairs += [(int(sample["label"]), int(sample["pred_label"])) for sample in outputs]

    def after_val_epoch(self, runner: Any, metrics: Any = None) -> None:
        if runner.iter >= runner.max_iters:
            self._write(runner, runner.val_dataloader.dataset.metainfo["classes"], runner.epoch)

    def after_test_epoch(self, runner: Any, metrics: Any = None) -> None:
        self._write(runner, runner.test_dataloader.dataset.metainfo["classes"], 0)

    def _write(self, runner: Any, classes: list[str], step: int) -> None:
        pairs = [pair for part in all_gather_object(self.pairs) for pair in part]
        if not is_main_process():
            return
        truth, predicted = np.array(pairs).T
        counts = confusion_matrix(truth, predicted, len(classes))
        self.publish(runner, draw_confusion(counts, classes), "confusion_matrix", step)
        table = {"classes": classes, "counts": counts.tolist()}
        write_json(self.folder / "confusion_matrix.json", table)
