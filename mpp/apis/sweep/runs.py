"""What a sweep is made of."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mpp.engine.checkpoints import as_plain

# These change where and how fast a run goes, and not what it is.
_INCIDENTAL = {"work_dir", "device", "launcher", "resume", "log_level", "downstream", "folds"}
_INCIDENTAL_IN_LOADERS = {"num_workers", "pin_memory", "persistent_workers"}


@dataclass(eq=False)
class Run:
    """One training and its test."""

    config: str  # its name
    cfg: Config
    fold: int | None = None
    parent: "Run | None" = None  # the pretraining run that it starts from
    init_digest: str | None = None  # of the file that it starts from

    @property
    def seed(self) -> int:
        return self.cfg.randomness.seed

    @cached_property
    def recipe(self) -> str:
        """Equal for runs that differ only in seed and start, whatever their configs are called."""
        cfg = {k: v for k, v in as_plain(self.cfg.to_dict()).items() if k not in _INCIDENTAL}
        for name, loader in cfg.items():
            if name.endswith("_dataloader") and loader:
                cfg[name] = {k: v for k, v in loader.items() if k not in _INCIDENTAL_IN_LOADERS}
        cfg["init_from"] = cfg["randomness"]["seed"] = None
        return json.dumps(cfg, sort_keys=True)

    @cached_property
    def key(self) -> str:
        """Equal for runs that would give the same result."""
        start = self.parent.key if self.parent else self.init_digest
        return hashlib.sha256(f"{self.recipe} {self.seed} {start}".encode()).hexdigest()[:10]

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
    runs: list[Run] = field(default_factory=list)

    @property
    def pretrained(self) -> bool:
        return self.start != "scratch"
