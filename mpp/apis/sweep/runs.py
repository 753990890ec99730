"""What a sweep is made of."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mpp.apis.sweep.inputs import Input
from mpp.engine.config.keys import STAGES, flatten
from mpp.engine.weights.checkpoints import as_plain

# These change where, how fast and how loudly a run trains, and not what it learns.
_INCIDENTAL = (
    *("work_dir", "device", "launcher", "resume", "env_cfg", "downstream", "folds", "test_cfg"),
    "compile",
    *("log_level", "log_processor", "visualizer", "inherited_backbone", "kept_settings"),
    *(f"default_hooks.{name}" for name in ("logger", "visualization", "probe", "summary")),
    *(f"default_hooks.checkpoint.{name}" for name in ("interval", "by_epoch", "max_keep_ckpts")),
    *(
        f"{stage}_dataloader.{name}"
        for stage in STAGES
        for name in ("num_workers", "pin_memory", "persistent_workers", "on_device")
    ),
)


def read_recipe(cfg: dict, *ignored: str) -> dict:
    """What decides a config's training, as plain data, without the `ignored` dotted keys."""
    cfg = as_plain(cfg)
    sections = {"": cfg} | flatten(cfg)
    for key in *_INCIDENTAL, "init_from", "randomness.seed", *ignored:
        parent, _, name = key.rpartition(".")
        (sections.get(parent) or {}).pop(name, None)
    return cfg


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


@dataclass(eq=False)
class Run:
    """One training and its test."""

    config: str  # its name
    cfg: Config
    inputs: Mapping[Input, str | None]  # their digests
    fold: int | None = None
    parent: "Run | None" = None  # the pretraining run that it starts from

    @property
    def seed(self) -> int:
        return self.cfg.randomness.seed

    def most_processes(self, at_hand: int) -> int:
        """Each needs a sample of the batch."""
        batch = self.cfg.train_dataloader.get("total_batch_size")
        return batch if isinstance(batch, int) and 0 < batch < at_hand else at_hand

    @cached_property
    def recipe(self) -> str:
        """Equal for runs that differ only in seed and start, whatever their configs are called."""
        return json.dumps(read_recipe(self.cfg.to_dict()), sort_keys=True)

    @cached_property
    def key(self) -> str:
        """Equal for runs that would train the same weights on the same data."""
        weights = (digest for each, digest in self.inputs.items() if not each.is_data)
        start = self.parent.key if self.parent else next(weights, None)
        return _digest(f"{self.recipe} {self.seed} {start}")

    @cached_property
    def data_key(self) -> str:
        """Of the content of its data's folders, and its pretraining's. Empty if there are none."""
        digests = [digest for each, digest in self.inputs.items() if each.is_data and digest]
        known = "".join([self.parent.data_key if self.parent else "", *digests])
        return known and f"-{_digest(known)}"

    @cached_property
    def result_key(self) -> str:
        """Equal for runs that would also test them alike."""
        return _digest(f"{self.key} {sorted((self.cfg.get('test_cfg') or {}).items())}")

    @property
    def title(self) -> str:
        start = [Path(self.parent.config).name] if self.parent else []
        fold = [] if self.fold is None else [f"fold{self.fold}"]
        return "-".join([*start, Path(self.config).name, *fold, f"seed{self.seed}"])


@dataclass(eq=False)
class Row:
    """Runs that differ only in seed and fold, and give one mean."""

    config: str  # the task's
    start: str  # a pretraining config's name, a file, or "scratch"
    setting: dict[str, Any]  # a point of the grid
    split: str  # what is scored: `val` in a search, and else `test`
    source: str  # the listed config that this row comes from
    runs: list[Run]

    @property
    def pretrained(self) -> bool:
        return bool(self.runs[0].parent or self.runs[0].cfg.get("init_from"))
