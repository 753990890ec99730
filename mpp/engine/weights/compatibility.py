"""Whether a checkpoint suits the run or model that is about to load it."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from inspect import signature
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

from addict import Dict
from mmengine.logging import MMLogger
from torch import Tensor

from mpp.engine.weights.migration import IGNORED
from mpp.errors import UserError
from mpp.registry import MODELS


class Rules(NamedTuple):
    """Patterns for the dotted keys of a checkpoint's `meta`. Other keys may change freely."""

    refused: tuple[str, ...]
    noted: tuple[str, ...]
    remedy: str
    exempt: tuple[str, ...] = ()  # from both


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
        *("cfg.optim_wrapper.constructor", "cfg.optim_wrapper.paramwise_cfg*"),
        "cfg.optim_wrapper.decay_all",
        "cfg.param_scheduler*",
        "cfg.auto_scale_lr*",
    ),
    noted=("*",),
    remedy="Repeat that run's options, or start a new run from its weights with load_from=FILE.",
    # Where the run lies and how it began have rules of their own.
    exempt=(
        *("cfg.work_dir", "cfg.load_from", "cfg.init_from", "init_digest"),
        *("cfg.inherited_backbone", "cfg.randomness.seed", "seed", "fingerprints"),
        *(f"cfg.model.{part}.{option}" for part, option in IGNORED.items()),
    ),
)


def check_compatible(checkpoint: dict, meta: dict, rules: Rules, source: str | Path) -> None:
    """Compare a checkpoint's `meta` with the entries of today's, and refuse or warn."""
    saved = Dict(checkpoint).meta
    keys = [key for key in meta if key in saved]  # an earlier version's meta has fewer
    changes = dict(change for key in keys for change in _changes(saved[key], meta[key], key))

    def matching(patterns: tuple[str, ...]) -> str:
        found = (key for key in changes if _fits(key, patterns) and not _fits(key, rules.exempt))
        return "; ".join(changes[key].removeprefix("cfg.") for key in found)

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


def _fits(key: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(key, pattern) for pattern in patterns)


def _changes(old: Any, new: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            yield from _changes(_setting(old, name), _setting(new, name), f"{key}.{name}")
    elif old != new:
        was, now = (shorten(repr(value), 200, placeholder=" ...") for value in (old, new))
        yield key, f"{key} was {was} and is now {now}"


def _setting(cfg: dict, name: str) -> Any:
    """One that the config of a model's component leaves out has its default."""
    kind = MODELS.module_dict.get(str(cfg.get("type")))  # `get` would import what a file names
    if name in cfg or kind is None:
        return cfg.get(name)
    option = signature(kind).parameters.get(name)
    return option.default if option and option.default is not option.empty else None
