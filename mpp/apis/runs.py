"""Training and testing a config."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

import torch
import torch.distributed as dist
from mmengine.config import Config
from mmengine.dist import is_distributed

from mpp.apis.configs import require_loaders
from mpp.datasets.folders.tree import listing_once
from mpp.engine.config.check import check_config
from mpp.engine.data.loaders import BatchReader
from mpp.engine.hooks.rehearsal import RehearsalHook
from mpp.engine.interrupts import Interrupted
from mpp.engine.runner import Runner
from mpp.errors import UserError, blaming_config
from mpp.io.atomic import write_json
from mpp.io.outputs import check_apart, check_writable

_TRAINING = ("train_dataloader", "train_cfg", "optim_wrapper", "param_scheduler")
_VALIDATION = ("val_dataloader", "val_cfg", "val_evaluator")


class Scores(dict[str, float]):
    """Metrics by name, and the `data` that they were measured on."""

    def __init__(self, metrics: dict, data: BatchReader) -> None:
        super().__init__(metrics)
        self.data = data


@listing_once()
def train(cfg: Config, stop_after: int | None = None, validate: bool = True) -> Runner:
    """Train to the config's end, or to the optimiser step `stop_after`."""
    validate = validate and bool(cfg.get("val_dataloader"))
    with _running(cfg, "train", dict.fromkeys(() if validate else _VALIDATION)) as runner:
        if validate:
            runner.register_hook(RehearsalHook())
        runner.train(stop_after)
    return runner


def test(cfg: Config, weights: str | Path, out: str | Path | None = None) -> Scores | None:
    """Score a checkpoint, and write `metrics.json` in the work folder, or the file `out`.

    Returns the scores on the first process, and None on the others.
    """
    path = Path(out or Path(cfg.work_dir, "metrics.json"))
    if path.suffix.lower() != ".json":  # so that a slip cannot overwrite weights or a config
        raise UserError(f"The scores are written as JSON, so {path} should end in .json.")
    check_apart(map(Path, filter(None, [cfg.filename, weights])), path)
    check_writable(path)
    changes = {**dict.fromkeys(_TRAINING + _VALIDATION), "load_from": str(weights), "resume": False}
    with _running(cfg, "test", changes) as runner:
        metrics = runner.test()
    if runner.rank != 0:
        return None
    write_json(path, metrics)
    return Scores(metrics, runner.test_dataloader.dataset)


@contextmanager
def _running(cfg: Config, stage: str, changes: dict) -> Iterator[Runner]:
    check_config(cfg)  # with the parts that this stage leaves out
    require_loaders(cfg, stage)
    cfg = deepcopy(cfg)
    cfg.merge_from_dict(changes)
    had_group = is_distributed()
    with blaming_config("the run"):
        runner = Runner.from_cfg(cfg)
    try:
        yield runner
    except Interrupted:  # on all ranks. After an error on one, leaving could wait for the others
        _leave_group(had_group)
        raise
    except torch.OutOfMemoryError as error:
        raise UserError(
            f"{runner.device} ran out of memory. Lower {stage}_dataloader.total_batch_size; "
            "in training, optim_wrapper.accumulative_counts makes up for that."
        ) from error
    _leave_group(had_group)


def _leave_group(was_given: bool) -> None:
    if is_distributed() and not was_given:
        dist.barrier()  # rank 0 may still be saving
        dist.destroy_process_group()
