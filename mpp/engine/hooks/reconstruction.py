"""Drawing what the model does with hidden patches."""

from pathlib import Path
from typing import Any

import torch
from mmengine.dist import master_only
from mmengine.hooks import Hook

from mpp.engine.hooks.picture import publish_picture
from mpp.errors import check_positive
from mpp.registry import HOOKS
from mpp.visualization import draw_reconstructions


@HOOKS.register_module()
class ReconstructionHook(Hook):
    """Draws Point-MPP's Fig. 4 after each validation or test, on the same shapes and masks.

    The latest picture is `reconstruction.png`. All go to the visualiser's back ends.

    Args:
        num_shapes: How many, spread evenly over the data set.
        out_dir: Where the latest picture goes, if not in the work folder.
    """

    priority = "LOWEST"

    def __init__(self, num_shapes: int = 6, out_dir: str | None = None) -> None:
        self.num_shapes = check_positive("num_shapes", num_shapes)
        self.out_dir = out_dir

    def after_val_epoch(self, runner: Any, metrics: Any = None) -> None:
        self._draw(runner, runner.val_dataloader.dataset)

    def after_test_epoch(self, runner: Any, metrics: Any = None) -> None:
        self._draw(runner, runner.test_dataloader.dataset)

    @master_only
    @torch.no_grad()
    def _draw(self, runner: Any, reader: Any) -> None:
        model = runner.bare_model
        predictions = model.val_step(reader.read_spread(self.num_shapes))
        picture = draw_reconstructions(predictions, model.data_preprocessor.up)
        path = Path(self.out_dir or runner.work_dir, "reconstruction.png")
        publish_picture(runner, picture, path, runner.epoch)
