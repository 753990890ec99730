"""The objects in a room."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mpp.apis.inference.base import Inferencer, Result
from mpp.datasets.fitting import Fitted
from mpp.errors import UserError
from mpp.io.cloud import Cloud
from mpp.models import Detector
from mpp.models.tasks.detector import SURE_SCORE
from mpp.ops import turn_boxes_up


class DetectionInferencer(Inferencer):
    """Gives the boxes that score at least `min_score`, the best first.

    A row of `pred_boxes` is a centre and a full size, in the input's coordinates. `pred_class`,
    `pred_label` and `pred_score` have an entry for each.
    """

    task = Detector

    def __init__(self, *args: Any, min_score: float = SURE_SCORE, **options: Any) -> None:
        super().__init__(*args, **options)
        if not 0 <= min_score <= 1:
            raise UserError(f"--min-score must lie from 0 to 1, got {min_score}.")
        self.min_score = min_score

    def predict(self, clouds: Sequence[Cloud], prepared: Sequence[Fitted]) -> list[Result]:
        return list(map(self._detect, prepared))

    def _detect(self, fitted: Fitted) -> Result:
        with self.at_precision():
            (found,) = self.model.test_step(self.batch([fitted]))
        kept = found["pred_scores"] >= self.min_score
        boxes = turn_boxes_up(found["pred_boxes"][kept], self.model.data_preprocessor.up, self.up)
        centres, sizes = np.hsplit(boxes.numpy(), 2)
        labels = found["pred_labels"][kept].numpy()
        return {
            "counts": self.count(labels),
            "pred_boxes": np.hstack([fitted.to_file(centres), sizes * fitted.radius]),
            "pred_class": [self.names[label] for label in labels],
            "pred_label": labels,
            "pred_score": found["pred_scores"][kept].numpy(),
        }
