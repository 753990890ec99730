"""What the hooks that draw share."""

import gc
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.hooks import Hook

from mpp.errors import UserError
from mpp.registry import is_ours
from mpp.visualization import save_picture


class PictureHook(Hook):
    """Draws what one kind of model predicts, in `out_dir` or else in the work folder."""

    priority = "LOWEST"
    draws: type = object

    def __init__(self, out_dir: str | None = None) -> None:
        self.out_dir = out_dir

    def before_run(self, runner: Any) -> None:
        """The first picture may be hours away, so whatever would stop it is found now."""
        model = runner.bare_model
        if is_ours(type(model)) and not isinstance(model, self.draws):
            raise UserError(
                f"{type(self).__name__} draws a {self.draws.__name__}, not a "
                f"{type(model).__name__}. Remove it, as with default_hooks.visualization=None."
            )
        self.folder = Path(self.out_dir or runner.work_dir)
        self.folder.mkdir(parents=True, exist_ok=True)

    def publish(self, runner: Any, picture: np.ndarray, name: str, step: int) -> None:
        """Save it as `name`.png, and give it to the visualiser's back ends."""
        runner.visualizer.add_image(name, picture, step=step)
        save_picture(picture, path := self.folder / f"{name}.png")
        runner.logger.info(f"Drew {path}.")
        gc.collect()  # a figure is all cycles, and many would pile up before Python looked
