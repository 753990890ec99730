"""Whether a checkpoint suits the run or model that is about to load it."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

from addict import Dict
from mmengine.logging import MMLogger
from torch import Tensor

from mpp.errors import UserError
from mpp.registry import MODELS


class Rules(NamedTuple):
    """Patterns for the dotted keys of a checkpoint's `meta`. Other keys may change freely."""

    refused: tuple[str, ...]
    noted: tuple[str, ...]
    remedy: str


# Under these changes the tensors would fit, but mean something else.
LOADING = Rules(
    refused=("cfg.model.*.heads", "cfg.model.data_preprocessor.up", "cfg.model.any_pose"),
    noted=("cfg.model*", "dataset_meta.up"),
    remedy="Use the config that it was trained with, which lies in its work folder.",
)
TRANSFERRING = Rules(
    refused=("cfg.model.backbone.heads", "cfg.model.data_preprocessor.up"),
    noted=("cfg.model.grouper.patch_size",),
    remedy="Give the model the settings that the backbone was trained with.",
)
# The optimiser's state, and the place in the data and the schedule, belong to one recipe.
RESUMING = Rules(
    refused=(
        "total_batch",
        "iters_per_epoch",
        "cfg.model*",
        "cfg.optim_wrapper.optimizer*",
        "cfg.optim_wrapper.accumulative_counts",
        "cfg.param_scheduler*",
        "cfg.auto_scale_lr*",
    ),
    noted=(
        "world_size",
        "precision",
        "dataset_meta*",
        "cfg.train_cfg.max_epochs",
        "cfg.optim_wrapper.clip_grad*",
        "cfg.train_dataloader.dataset*",
    ),
    remedy="Repeat that run's options, or start a new run from its weights with load_from=FILE.",
)


def check_compatible(checkpoint: dict, meta: dict, rules: Rules, source: str | Path) -> None:
    """Compare a checkpoint's `meta` with the entries of today's, and refuse or warn."""
    saved = Dict(checkpoint).meta
    changes = [change for key in meta for change in _changes(saved[key], meta[key], key)]

    def matching(patterns: tuple[str, ...]) -> str:
        found = (text for key, text in changes if any(fnmatch(key, p) for p in patterns))
        return "; ".join(text.removeprefix("cfg.") for text in found)

    if refused := matching(rules.refused):
        raise UserError(f"Cannot use {source}: {refused}. {rules.remedy}")
    if noted := matching(rules.noted):
        MMLogger.get_current_instance().warning(f"Unlike in the run that wrote {source}: {noted}.")


def tensor_faults(own: Mapping[str, Tensor], weights: Mapping[str, Tensor]) -> list[str]:
    """Why `weights` cannot replace a model's `own` tensors."""
    faults = [f"it lacks {name}" for name in own if name not in weights]
    faults += [f"the model has no {name}" for name in weights if name not in own]
    return faults + [
        f"{name} is {tuple(weights[name].shape)}, not {tuple(tensor.shape)}"
        for name, tensor in own.items()
        if name in weights and weights[name].shape != tensor.shape
    ]


def _changes(old: Any, new: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            yield from _changes(_setting(old, name), _setting(new, name), f"{key}.{name}")
    elif old != new:
        yield key, f"{key} was {old!r} and is now {new!r}"


def _setting(cfg: dict, name: str) -> Any:
    """One that the config of a model's component leaves out has its default."""
    kind = MODELS.module_dict.get(str(cfg.get("type")))  # `get` would import what a file names
    if name in cfg or kind is None:
        return cfg.get(name)
    option = signature(kind).parameters.get(name)
    return option.default if option and option.default is not option.empty else None
