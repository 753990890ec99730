"""A config with a `budget` leaves its classes, its tiler and its schedule to the user's folder."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from addict import Dict
from mmengine.config import Config

from mpp.datasets.folders.tree import FileTree, check_outside
from mpp.datasets.tilers import suit_columns
from mpp.engine.config.inheritance import is_stated
from mpp.engine.config.keys import STAGES, flatten
from mpp.engine.data.loaders import LoaderConfig
from mpp.engine.weights.checkpoints import read_checkpoint
from mpp.engine.work_dir import find_resumed
from mpp.errors import check_positive
from mpp.registry import DATASETS, TRANSFORMS, call_checked

_READING = ("label_field", "ignore_labels", "units")  # options that need not be repeated
_SCHEDULE = (
    "train_cfg.max_epochs",
    "train_cfg.val_interval",
    "param_scheduler.warmup_epochs",
    "default_hooks.checkpoint.interval",
)
_STOPS = 4  # validations and checkpoints in a run
_WARMUP_SHARE = 0.1
_SCENES_MEASURED = 8


class Suited(NamedTuple):
    notes: list[str]  # for the log
    fingerprints: list[str]  # of the files trained on
    warnings: Sequence[str] = ()


def suit_to_folder(cfg: Config) -> Suited:
    """Fill in what `cfg` leaves open: from its folder, or as the checkpoint to go on with says."""
    if not cfg.get("budget"):
        return Suited([], [])
    training = bool(cfg.get("train_cfg"))
    source = find_resumed(cfg) if training else cfg.get("load_from")
    stored = Dict(read_checkpoint(source)).meta if source else Dict()
    _set_reading(cfg, stored.cfg.train_dataloader.dataset)
    if not training:
        if source:
            known = {**stored.dataset_meta.to_dict(), "fingerprints": stored.fingerprints or []}
            cfg.test_dataloader.dataset.trained = known
        return Suited([], [])
    dataset = DATASETS.build(cfg.train_dataloader.dataset)
    check_outside(Path(cfg.work_dir), dataset.tree.root)
    notes = [_set_classes(cfg, dataset.metainfo), _set_tiler(cfg, dataset)]
    notes += [_set_schedule(cfg, stored.cfg), _set_validation(cfg, dataset)]
    fingerprints = sorted({*dataset.tree.fingerprints(), *(stored.fingerprints or ())})
    warnings = _find_leaks(dataset.tree, cfg.get("init_from"), cfg.get("load_from"), source)
    return Suited(list(filter(None, notes)), fingerprints, warnings)


def _find_leaks(tree: FileTree, *starts: str | Path | None) -> list[str]:
    return [
        f"{start} was trained on {count:,} of the files that are scored here, so the scores may be "
        "too high. Give both runs the same train and test folders."
        for start in dict.fromkeys(filter(None, starts))
        if (known := Dict(read_checkpoint(start)).meta.fingerprints)
        and (count := tree.count_scored(known))
    ]


def _set_reading(cfg: Config, stored: Dict) -> None:
    options = {key: stored[key] for key in _READING if key in stored}
    if cfg.get("train_cfg") and stored.up:  # a test's folder may state its own
        options["up"] = stored.up
    for step in cfg.model.data_preprocessor.get("transforms", ()):
        if step.get("type") == "SamplePoints":
            options["num_points"] = step["num_points"]
    for stage in STAGES:
        if loader := cfg.get(f"{stage}_dataloader"):
            loader.dataset = {**options, **loader.dataset}


def _set_classes(cfg: Config, metainfo: dict) -> str | None:
    if not (names := metainfo.get("point_classes") or metainfo.get("classes")):
        return None
    if "num_classes" in cfg.model.head and not is_stated(cfg, "model.head.num_classes"):
        cfg.model.head.num_classes = len(names)
    ids = map(str, metainfo.get("label_ids", names))  # which show how classes.txt was read
    names = [n if n == key else f"{n} ({key})" for n, key in zip(names, ids, strict=True)]
    return f"Found {len(names)} classes: {', '.join(names)}."


def _set_tiler(cfg: Config, scenes: Any) -> str | None:
    tiler = cfg.model.get("tiler")
    if not tiler or tiler.get("type") != "ColumnTiler" or {"size", "stride", "scale"} <= {*tiler}:
        return None
    measured = range(0, len(scenes), math.ceil(len(scenes) / _SCENES_MEASURED))
    suited = suit_columns((scenes.load(index).points for index in measured), tiler.num_points)
    ratio = tiler.get("size", suited["size"]) / suited["size"]  # the rest follows a given size
    for key in "size", "stride", "scale":
        tiler.setdefault(key, suited[key] * ratio)
    return f"Cutting the scenes into columns {tiler.size:g} m wide."


def _set_schedule(cfg: Config, resumed: Dict) -> str:
    accumulation = cfg.optim_wrapper.get("accumulative_counts", 1)
    tiler = TRANSFORMS.build(cfg.model.tiler) if cfg.model.get("tiler") else None
    loader = call_checked(LoaderConfig, cfg.train_dataloader)
    steps = len(loader.build_for_training(accumulation, 0, tiler)) // accumulation
    for key, value in resumed.budget.items():
        if not is_stated(cfg, f"budget.{key}"):
            cfg.budget[key] = value
    budgeted = call_checked(_count_epochs, {**cfg.budget, "steps_per_epoch": steps})
    if is_stated(cfg, "budget") and not is_stated(cfg, "train_cfg.max_epochs"):
        cfg.train_cfg.max_epochs = budgeted  # rather than a resumed run's, or a saved config's
    epochs = budgeted if cfg.train_cfg.max_epochs is None else cfg.train_cfg.max_epochs
    interval = math.ceil(check_positive("train_cfg.max_epochs", epochs) / _STOPS)
    chosen = epochs, interval, round(_WARMUP_SHARE * epochs, 6), interval
    for key, value in zip(_SCHEDULE, chosen, strict=True):
        if flatten(cfg).get(key, 0) is None:
            cfg.merge_from_dict({key: flatten(resumed).get(key, value)})
    return (
        f"Schedule: {cfg.train_cfg.max_epochs * steps:,} steps. For a longer one, pass "
        "--cfg-options budget.steps=N or train_cfg.max_epochs=N."
    )


def _count_epochs(steps_per_epoch: int, steps: int, min_epochs: int = 1) -> int:
    return max(math.ceil(check_positive("budget.steps", steps) / steps_per_epoch), min_epochs)


def _set_validation(cfg: Config, dataset: Any) -> str | None:
    """The user's own validation files where there are any, and else the test files."""
    if not cfg.get("val_dataloader") or cfg.val_dataloader.dataset.split is not None:
        return None
    if dataset.tree.has("val") or dataset.tree.has("test") or getattr(dataset, "strip", None):
        cfg.val_dataloader.dataset.split = "val" if dataset.tree.has("val") else "test"
        return None
    cfg.val_dataloader = cfg.val_cfg = cfg.val_evaluator = None
    return "No file is held out, so nothing is scored. Add more files, or a folder named test."
