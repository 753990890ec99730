"""Showing the boxes that a model finds."""

from typing import Any

from mpp.engine.hooks.samples import SampleHook
from mpp.models.settings import Share, checked
from mpp.models.tasks.detector import SURE_SCORE, Detector
from mpp.ops import turn_boxes_up, turn_up
from mpp.registry import HOOKS
from mpp.visualization import Detected, draw_detections


@HOOKS.register_module()
class DetectionHook(SampleHook[Detected]):
    """Writes `detection.png`, after a test and after a run's last validation.

    Args:
        num_clouds: How many scenes, spread evenly over the data set.
        min_score: Boxes that score less are not drawn.
        out_dir: Where it goes, if not in the work folder.
    """

    draws = Detector

    @checked
    def __init__(
        self, num_clouds: int = 2, min_score: Share = SURE_SCORE, out_dir: str | None = None
    ) -> None:
        super().__init__(num_clouds, out_dir)
        self.min_score = min_score

    def keep(self, runner: Any, index: int, sample: dict) -> Detected:
        up, sure = runner.bare_model.data_preprocessor.up, sample["pred_scores"] >= self.min_score
        return Detected(
            self.reader.name(index),
            turn_up(sample["points"], up, "z").numpy(),
            turn_boxes_up(sample["pred_boxes"][sure], up, "z").numpy(),
            sample["pred_labels"][sure].numpy(),
            sample["pred_scores"][sure].numpy(),
            turn_boxes_up(sample["boxes"], up, "z").numpy(),
            sample["box_labels"].numpy(),
        )

    def write(self, runner: Any, kept: list[Detected], step: int) -> None:
        picture = draw_detections(kept, self.reader.metainfo["box_classes"])
        self.publish(runner, picture, "detection", step)
