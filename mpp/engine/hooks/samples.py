"""What the hooks that look at single predictions share."""

from collections.abc import Iterator
from typing import Any

from mmengine.dist import all_gather_object, is_main_process

from mpp.engine.hooks.picture import PictureHook
from mpp.errors import check_positive


class SampleHook[T](PictureHook):
    """Gathers a few predictions from all ranks, in a test and in a run's last validation.

    Args:
        num_clouds: How many, spread evenly over the data set.
        out_dir: Where the files go, if not in the work folder.
    """

    def __init__(self, num_clouds: int = 6, out_dir: str | None = None) -> None:
        super().__init__(out_dir)
        self.num_clouds = check_positive("num_clouds", num_clouds)

    def keep(self, runner: Any, index: int, sample: dict) -> T:
        """What `write` needs of a prediction."""
        raise NotImplementedError

    def write(self, runner: Any, kept: list[T], step: int) -> None:
        """Runs in the main process only."""
        raise NotImplementedError

    def before_val_epoch(self, runner: Any) -> None:
        self._start(runner.val_dataloader.dataset, wanted=runner.iter >= runner.max_iters)

    def before_test_epoch(self, runner: Any) -> None:
        self._start(runner.test_dataloader.dataset, wanted=True)

    def _start(self, reader: Any, wanted: bool) -> None:
        self.reader, self.kept = reader, dict[int, T]()
        self.shown = reader.spread(self.num_clouds) if wanted else []

    def _after_iter(self, runner: Any, data_batch: Any, outputs: Any, mode: str, **_: Any) -> None:
        if mode == "train":
            return
        for index, sample in numbered(data_batch, outputs):
            if index in self.shown:
                self.kept[index] = self.keep(runner, index, sample)

    def after_val_epoch(self, runner: Any, metrics: Any = None) -> None:
        self._finish(runner, runner.epoch)

    def after_test_epoch(self, runner: Any, metrics: Any = None) -> None:
        self._finish(runner, 0)

    def _finish(self, runner: Any, step: int) -> None:
        kept = {index: c for part in all_gather_object(self.kept) for index, c in part.items()}
        if kept and is_main_process():
            self.write(runner, [kept[index] for index in sorted(kept)], step)


def numbered(batch: dict, outputs: list[dict]) -> Iterator[tuple[int, dict]]:
    return zip(batch["index"].tolist(), outputs, strict=True)
