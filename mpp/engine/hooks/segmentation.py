"""Showing and saving the labels that a model gives to points."""

import re
from pathlib import Path
from typing import Any

from mmengine.hooks import Hook

from mpp.engine.hooks.samples import SampleHook, numbered
from mpp.errors import UserError
from mpp.io.cloud import Cloud
from mpp.models.tasks import Segmentor
from mpp.ops import turn_up
from mpp.registry import HOOKS
from mpp.visualization import Labelled, draw_segmentations, save_labelled


@HOOKS.register_module()
class SegmentationHook(SampleHook[Labelled]):
    """Point-MPP's Figs. 6 and 7, after a test and after a run's last validation.

    Writes `segmentation.png`, and `segmentation/<cloud>_{truth,prediction}.ply`.
    """

    draws = Segmentor

    def keep(self, runner: Any, index: int, sample: dict) -> Labelled:
        points, truth = sample["points"], sample.get("point_labels")
        if runner.bare_model.tiler:
            title = self.reader.name(index)
        else:
            title = f"{self.reader.metainfo['classes'][sample['label']]} {index}"
            points = turn_up(points, runner.bare_model.data_preprocessor.up, "z")
        predicted = sample["pred_point_labels"].numpy()
        return Labelled(title, points.numpy(), predicted, None if truth is None else truth.numpy())

    def write(self, runner: Any, kept: list[Labelled], step: int) -> None:
        names, folder = self.reader.metainfo["point_classes"], self.folder / "segmentation"
        picture = draw_segmentations(kept, names, scenes=bool(runner.bare_model.tiler))
        self.publish(runner, picture, "segmentation", step)
        for cloud in kept:
            stem = re.sub(r"\W+", "_", cloud.title)
            for kind, labels in {"truth": cloud.truth, "prediction": cloud.predicted}.items():
                if labels is not None:
                    save_labelled(folder / f"{stem}_{kind}.ply", Cloud(cloud.points), labels, names)


@HOOKS.register_module()
class SubmissionHook(Hook):
    """In a test, writes each scene's labels as its benchmark takes them.

    Args:
        out_dir: Where they go, if not in the work folder's `predictions/`.
    """

    def __init__(self, out_dir: str | None = None) -> None:
        self.out_dir = out_dir

    def before_test_epoch(self, runner: Any) -> None:
        self.dataset = runner.test_dataloader.dataset.dataset
        self.folder = Path(self.out_dir or Path(runner.work_dir, "predictions"))
        if not hasattr(self.dataset, "write_prediction"):
            raise UserError(f"{type(self.dataset).__name__} has no format for submissions.")
        runner.logger.info(f"Writing the predictions under {self.folder}.")

    def after_test_iter(self, runner: Any, data_batch: Any, outputs: Any, **_: Any) -> None:
        for index, sample in numbered(data_batch, outputs):
            self.dataset.write_prediction(index, sample["pred_point_labels"].numpy(), self.folder)
