"""From a sweep's arguments to its rows and runs."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mpp.apis.configs import (
    apply_options,
    config_name,
    load_config,
    require_loaders,
    set_in_loaders,
)
from mpp.apis.sweep.inputs import Input, find_inputs
from mpp.apis.sweep.runs import Row, Run
from mpp.datasets.release import first_present
from mpp.engine.config.check import check_config
from mpp.engine.config.inheritance import inherit, inherit_from_file
from mpp.engine.weights.checkpoints import read_checkpoint
from mpp.errors import UserError
from mpp.models.selfsup.base import MaskedPretrainer
from mpp.registry import DATASETS, MODELS, look_up

Setting = dict[str, Any]
_FINETUNE = "finetune."


@dataclass
class Sweep:
    """The arguments of `mpp sweep`.

    Keys of `grid` and `options` are those of the listed `configs`, or after `finetune.` those of
    the task that follows pretraining. `shared_options` reach both.
    """

    configs: Sequence[str]
    seeds: Sequence[int] = ()
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    shared_options: Mapping[str, Any] = field(default_factory=dict)
    data_root: str | None = None
    up: str | None = None
    partial: bool = False
    init: str | None = None
    finetune: Sequence[str] = ()
    finetune_data_root: str | None = None
    scratch: bool = True
    tta: bool = False
    processes: int = 1
    reading: Mapping[str, Any] = field(default_factory=dict)  # options of the scored data sets

    def __post_init__(self) -> None:
        self._digest = cache(Input.digest)
        self.seeds = list(dict.fromkeys(self.seeds))  # a repeat would shrink the deviation
        for key, values in self.grid.items():
            if not values or len(set(map(repr, values))) < len(values):
                raise UserError(f"--grid {key} needs values, each one once. Got {values}.")
            if key == "randomness.seed" or key.endswith(".fold"):
                raise UserError(f"A grid chooses its best value, and {key} is not to be chosen.")
        pretraining = {_pretrains(load_config(config)) for config in self.configs}
        staged = [key for key in (*self.grid, *self.options) if key.startswith(_FINETUNE)]
        if True not in pretraining and (staged or self.finetune or self.finetune_data_root):
            raise UserError(
                f"{staged[0] if staged else '--finetune'} is about what follows pretraining, and "
                "no config here pretrains."
            )
        if self.init and True in pretraining:
            raise UserError("--init stands in for pretraining. List only fine-tuning configs.")

    def search_rows(self) -> list[Row]:
        """Each point of the grid, scored on the validation cut."""
        points = [dict(zip(self.grid, p, strict=True)) for p in product(*self.grid.values())]
        pairs = product(self.configs, points if self.grid else [])
        return _distinct([row for cfg, point in pairs for row in self._rows(cfg, point, "val")])

    def test_rows(self, chosen: Mapping[tuple[str, str], Setting] | None = None) -> list[Row]:
        """The rows that are scored on the test split.

        After a search, `chosen` has the setting of each (listed config, task) that has one.
        """
        if chosen is None:
            rows = [row for config in self.configs for row in self._rows(config, {}, "test")]
        else:
            rows = [
                row
                for (config, task), setting in chosen.items()
                for row in self._rows(config, setting, "test")
                if row.config == task
            ]
        return _distinct(sorted(rows, key=lambda row: not row.pretrained))

    def _rows(self, config: str, setting: Setting, split: str) -> Iterator[Row]:
        options = {**self.options, **setting}
        own = {k: v for k, v in options.items() if not k.startswith(_FINETUNE)}
        cfg, name = self._load(config, self.data_root, self.up, own), config_name(config)
        baseline = self.scratch and split == "test"
        if init := self.init or cfg.get("init_from"):  # here, so that the baseline inherits too
            inherit_from_file(cfg, read_checkpoint(init), init)
        if not _pretrains(cfg):
            for start in [init, None] if init and baseline else [init]:
                runs = self._runs(name, cfg, split, init=start)
                yield Row(name, str(start or "scratch"), setting, split, config, runs)
            return

        seeds = self.seeds or [_own_seed(cfg)]
        parents = [Run(name, _seeded(cfg, seed), self._inputs(cfg)) for seed in seeds]
        later = {k.removeprefix(_FINETUNE): v for k, v in options.items() if k not in own}
        for task in self.finetune or [cfg.get("downstream")]:
            if not task:
                raise UserError(f"{name} names no `downstream` config. Pass --finetune CONFIG.")
            task_cfg, task = self._load_task(task, cfg, later), config_name(task)
            runs = [run for p in parents for run in self._runs(task, task_cfg, split, parent=p)]
            yield Row(task, name, setting, split, config, runs)
            if baseline:
                kept = {key: value for key, value in setting.items() if key not in own}
                runs = self._runs(task, task_cfg, split, seeds=seeds)
                yield Row(task, "scratch", kept, split, config, runs)

    def _load(
        self, config: str, data_root: str | None, up: str | None, *options: Setting
    ) -> Config:
        cfg = load_config(config, self.shared_options)
        for key, value in {"dataset.data_root": data_root, "dataset.up": up}.items():
            if value:
                set_in_loaders(cfg, key, value)
        for key, value in {"partial": self.partial, **self.reading}.items():
            if value and not _pretrains(cfg):
                set_in_loaders(cfg, f"dataset.{key}", value)
        for changes in options:
            apply_options(cfg, changes)
        check_config(cfg)
        require_loaders(cfg, "train", "test")
        _spell_out(cfg, self.processes)
        return cfg

    def _load_task(self, task: str, pretraining: Config, options: Setting) -> Config:
        """The task's config, with the backbone that the pretraining config trains."""
        plain = load_config(task)
        if _pretrains(plain):
            raise UserError(f"{task} pretrains, so it cannot follow pretraining.")
        kinds = {cfg.train_dataloader.dataset.type for cfg in (plain, pretraining)}
        same_data = not self.finetune_data_root and (
            len(kinds) == 1 or kinds == {"ModelNet40", "ModelNetFewShot"}
        )
        root, up = (self.data_root, self.up) if same_data else (self.finetune_data_root, None)
        shared = {
            key: pretraining[key] for key in ("custom_imports", "device") if key in pretraining
        }
        cfg = self._load(task, root, up, shared, options)
        inherit(cfg, pretraining.model, config_name(pretraining.filename))
        return cfg

    def _runs(
        self,
        name: str,
        cfg: Config,
        split: str,
        init: str | None = None,
        parent: Run | None = None,
        seeds: Sequence[int] = (),
    ) -> list[Run]:
        """A task's runs: one for each seed and fold."""
        if cfg.get("load_from"):
            raise UserError(f"A sweep starts {name} from --init or from scratch, not load_from.")
        cfg = deepcopy(cfg)
        apply_options(cfg, {"init_from": init, "default_hooks.history": {"type": "HistoryHook"}})
        if self.tta and split == "test":
            apply_options(cfg, {"test_cfg.type": "VotingLoop"})
        if split == "val":
            dataset = cfg.train_dataloader.dataset
            cfg.test_dataloader.dataset = {**dataset, "split": "val"}
            cfg.val_dataloader, dataset.split = deepcopy(cfg.test_dataloader), "fit"
        seeds = [parent.seed] if parent else seeds or self.seeds or [_own_seed(cfg)]
        folds = range(cfg.folds) if cfg.get("folds") else [None]
        runs, inputs = [], self._inputs(cfg)
        for seed, fold in product(seeds, folds):
            runs.append(run := Run(name, _seeded(cfg, seed), inputs, fold, parent))
            if fold is not None:
                set_in_loaders(run.cfg, "dataset.fold", fold)
        return runs

    def _inputs(self, cfg: Config) -> dict[Input, str | None]:
        return {each: self._digest(each) for each in find_inputs(cfg)}


def _pretrains(cfg: Config) -> bool:
    kind = look_up(MODELS, cfg.model.get("type"))
    return isinstance(kind, type) and issubclass(kind, MaskedPretrainer)


def _own_seed(cfg: Config) -> int:
    return (cfg.get("randomness") or {}).get("seed") or 0


def _seeded(cfg: Config, seed: int) -> Config:
    cfg = deepcopy(cfg)
    apply_options(cfg, {"randomness.seed": seed})
    return cfg


def _spell_out(cfg: Config, processes: int) -> None:
    """Write down what the surroundings would decide, since a run is known by its config."""
    training, here = cfg.train_dataloader, Path.cwd()
    if isinstance(training.get("batch_size"), int):
        training.total_batch_size = training.pop("batch_size") * processes
    for loader in filter(None, (training, cfg.get("val_dataloader"), cfg.test_dataloader)):
        dataset = loader.dataset
        usual = getattr(look_up(DATASETS, dataset.get("type")), "usual_roots", None)
        if given := dataset.get("data_root") or (usual and first_present(usual)):
            root = Path(os.path.abspath(Path(given).expanduser()))  # noqa: PTH100
            # Relative where it can be, so that a project's folder can move.
            dataset.data_root = str(root.relative_to(here) if root.is_relative_to(here) else root)


def _distinct(rows: list[Row]) -> list[Row]:
    """Many pretraining configs share one baseline. Where they do not, each says whose it is."""
    unique = {(row.config, row.start, *(run.result_key for run in row.runs)): row for row in rows}
    names = Counter((row.config, row.start, repr(row.setting)) for row in unique.values())
    for row in unique.values():
        if names[row.config, row.start, repr(row.setting)] > 1:
            row.start += f" (for {config_name(row.source)})"
    return list(unique.values())
