"""Drawing what the model does with hidden patches."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.dist import master_only

from mpp.engine.hooks.picture import PictureHook
from mpp.errors import UserError, check_positive
from mpp.models.selfsup.base import MaskedPretrainer
from mpp.registry import HOOKS
from mpp.visualization.reconstruction import draw_occupancy, draw_reconstructions, probe_occupancy


@HOOKS.register_module()
class ReconstructionHook(PictureHook):
    """Draws what a pretraining method makes of the same shapes and masks, at each evaluation.

    The latest picture is `reconstruction.png`. All go to the visualiser's back ends.

    Args:
        num_shapes: How many, spread evenly over the data set.
        out_dir: Where the latest picture goes, if not in the work folder.
        thresholds: For MaskPoint, a row of the points whose occupancy exceeds each.
    """

    draws = MaskedPretrainer

    def __init__(
        self,
        num_shapes: int = 6,
        out_dir: str | None = None,
        thresholds: Sequence[float] = (0.5, 0.7, 0.9),
    ) -> None:
        super().__init__(out_dir)
        if not thresholds or not all(0 <= threshold < 1 for threshold in thresholds):
            raise UserError(f"thresholds must be probabilities below 1, got {thresholds}.")
        self.thresholds = sorted(thresholds)
        self.num_shapes = check_positive("num_shapes", num_shapes)

    def after_val_epoch(self, runner: Any, metrics: Any = None) -> None:
        self._draw(runner, runner.val_dataloader.dataset)

    def after_test_epoch(self, runner: Any, metrics: Any = None) -> None:
        self._draw(runner, runner.test_dataloader.dataset)

    @master_only
    @torch.no_grad()
    def _draw(self, runner: Any, reader: Any) -> None:
        model = runner.bare_model
        predictions = model.val_step(reader.read_spread(self.num_shapes))
        up = model.data_preprocessor.up
        if hasattr(model, "occupancy"):
            probed = [sample | probe_occupancy(model, sample) for sample in predictions]
            picture = draw_occupancy(probed, self.thresholds, up)
        else:
            picture = draw_reconstructions(predictions, up)
        self.publish(runner, picture, "reconstruction", runner.epoch)
