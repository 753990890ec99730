"""Which run a work folder belongs to, and whether a config continues it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mpp.engine.checkpoints import find_checkpoints
from mpp.errors import UserError

# A checkpoint's optimiser state and place in the data mean nothing once one of these changes.
_FIXED = (
    "total_batch",
    "iters_per_epoch",
    "cfg.model",
    "cfg.optim_wrapper.optimizer",
    "cfg.optim_wrapper.accumulative_counts",
    "cfg.auto_scale_lr",
)
# These may change, but the run then differs from one left alone.
_NOTED = (
    "world_size",
    "precision",
    "dataset_meta",
    "cfg.train_cfg.max_epochs",
    "cfg.param_scheduler",
    "cfg.optim_wrapper.clip_grad",
    "cfg.train_dataloader.dataset",
)


def check_work_dir(work_dir: Path, resume: bool, load_from: str | None) -> None:
    """Refuse to write among another run's checkpoints."""
    its_own = resume and (not load_from or Path(load_from).resolve().parent == work_dir.resolve())
    if not its_own and find_checkpoints(work_dir):
        raise UserError(
            f"{work_dir} holds the checkpoints of an earlier run. Continue it with a bare "
            "--resume, or start a new one with another --work-dir."
        )


def check_continues(saved: dict, current: dict, source: str) -> list[str]:
    """Compare two runs' `meta`. Raises on a change that resuming forbids, and lists the others."""
    changes = dict(_changes(saved, current))

    def among(keys: tuple[str, ...]) -> list[str]:
        return [text.removeprefix("cfg.") for key, text in changes.items() if key.startswith(keys)]

    if forbidden := among(_FIXED):
        raise UserError(
            f"Cannot resume {source}: {'; '.join(forbidden)}. Repeat the options of that run, or "
            "start a new one from its weights with --cfg-options load_from=FILE."
        )
    return among(_NOTED)


def _changes(old: Any, new: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            yield from _changes(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield key, f"{key} was {old!r} and is now {new!r}"
