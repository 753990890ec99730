"""Training and testing a config."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

import torch.distributed as dist
from mmengine.config import Config
from mmengine.dist import is_distributed

from mpp.apis.configs import require_loaders
from mpp.engine.loaders import BatchReader
from mpp.engine.runner import Runner
from mpp.errors import UserError, blaming_config
from mpp.io.atomic import write_json

_TRAINING = ("train_dataloader", "train_cfg", "optim_wrapper", "param_scheduler")
_VALIDATION = ("val_dataloader", "val_cfg", "val_evaluator")


class Scores(dict[str, float]):
    """Metrics by name, and the `data` that they were measured on."""

    def __init__(self, metrics: dict, data: BatchReader) -> None:
        super().__init__(metrics)
        self.data = data


def train(cfg: Config, stop_after: int | None = None, validate: bool = True) -> Runner:
    """Train to the config's end, or to the optimiser step `stop_after`."""
    validate = validate and bool(cfg.get("val_dataloader"))
    with _running(cfg, "train", dict.fromkeys(() if validate else _VALIDATION)) as runner:
        runner.train(stop_after)
    return runner


def test(cfg: Config, weights: str | Path, out: str | Path | None = None) -> Scores | None:
    """Score a checkpoint, and write `metrics.json` in the work folder, or the file `out`.

    Returns the scores on the first process, and None on the others.
    """
    path = Path(out or Path(cfg.work_dir, "metrics.json"))
    if path.suffix.lower() != ".json":  # so that a slip cannot overwrite weights or a config
        raise UserError(f"The scores are written as JSON, so {path} should end in .json.")
    changes = {**dict.fromkeys(_TRAINING + _VALIDATION), "load_from": str(weights), "resume": False}
    with _running(cfg, "test", changes) as runner:
        metrics = runner.test()
    if runner.rank != 0:
        return None
    write_json(path, metrics)
    return Scores(metrics, runner.test_dataloader.dataset)


@contextmanager
def _running(cfg: Config, stage: str, changes: dict) -> Iterator[Runner]:
    require_loaders(cfg, stage)
    cfg = deepcopy(cfg)
    cfg.merge_from_dict(changes)
    had_group = is_distributed()
    with blaming_config("the run"):
        runner = Runner.from_cfg(cfg)
    yield runner
    if is_distributed() and not had_group:
        dist.barrier()  # rank 0 may still be saving
        dist.destroy_process_group()
