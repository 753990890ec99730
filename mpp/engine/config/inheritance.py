"""Weights bring their backbone's settings, their patch size and their up axis to a config."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config

from mpp.engine.config.keys import leaves
from mpp.engine.weights.checkpoints import as_plain, read_checkpoint
from mpp.engine.weights.stored import (
    build_stored,
    check_counts,
    check_inheritable,
    check_registered,
)
from mpp.engine.work_dir import find_resumed, offering_earlier
from mpp.errors import UserError
from mpp.registry import MODELS, is_ours, look_up

_PATCH_SIZE, _UP = "model.grouper.patch_size", "model.data_preprocessor.up"
_CLASSES, _TILER = "model.head.num_classes", "model.tiler.type"


def note_stated(cfg: Config, options: Mapping[str, Any]) -> None:
    """Remember the dotted keys that the user set apart from the file. No weights override them."""
    vars(cfg).setdefault("_stated", set()).update(leaves(options))


def is_stated(cfg: Config, key: str) -> bool:
    """Whether the user set this dotted key, or one within it."""
    stated = {*vars(cfg).get("_stated", ()), *cfg.get("kept_settings", ())}
    return any(f"{name}.".startswith(f"{key}.") for name in stated)


def inherit_for_run(cfg: Config) -> str | None:
    """Inherit from the file that the run will load. Returns an account of any changes."""
    if resumed := find_resumed(cfg):
        with offering_earlier(resumed):
            checkpoint = read_checkpoint(resumed)
        return inherit_from_file(cfg, checkpoint, resumed, whole=True)
    if cfg.get("train_cfg") and (init := cfg.get("init_from")):
        return inherit_from_file(cfg, read_checkpoint(init), init)
    whole = cfg.get("load_from")
    return inherit_from_file(cfg, read_checkpoint(whole), whole, whole=True) if whole else None


def inherit_from_file(
    cfg: Config, checkpoint: dict, path: str | Path, whole: bool = False
) -> str | None:
    """A file that is loaded `whole` passes on only what its own run inherited."""
    stored = checkpoint["meta"]["cfg"]
    own, trained = cfg.model.get("backbone") or {}, stored["model"]
    if whole and cfg.get("budget"):
        _take_suited(cfg, leaves(trained, "model."), path)
    if whole and not stored.get("inherited_backbone"):
        return None
    check_inheritable(trained, path)
    if _is_the_users(own):
        return inherit(cfg, trained | {"backbone": own}, path)
    check_registered(trained.get("backbone"), path)
    if account := inherit(cfg, trained, path):
        with torch.random.fork_rng(devices=[]):  # only a trial: the run would build it unbounded
            build_stored(trained["backbone"], checkpoint["state_dict"], path)
    return account


def _take_suited(cfg: Config, trained: dict[str, Any], path: str | Path) -> None:
    """The classes and the tiler that the weights' own folder called for, by their dotted keys."""
    own = leaves(cfg.model, "model.")
    keys = [_CLASSES] if _CLASSES in own and _CLASSES in trained else []
    if _TILER in own and own[_TILER] == trained.get(_TILER):
        keys += [key for key in trained if key.startswith("model.tiler.") and key != _TILER]
    suited = {key: trained[key] for key in keys if not is_stated(cfg, key)}
    check_registered(suited, path)
    check_counts(suited, path)
    cfg.merge_from_dict(suited)


def _is_the_users(backbone: Mapping[str, Any]) -> bool:
    """Whether it has a class that is not ours, and that does not say which options may change."""
    names = [name for key, name in leaves(backbone).items() if key.rpartition(".")[2] == "type"]
    kinds = [name if callable(name) else MODELS.get(str(name)) for name in names]
    return not all(kind and (is_ours(kind) or "recipe_settings" in vars(kind)) for kind in kinds)


def inherit(cfg: Config, trained: Mapping[str, Any], source: str | Path) -> str | None:
    """Give `cfg` the settings that belong to the weights of `trained`, another model's config.

    The keys in a backbone's `recipe_settings` stay as they are. So do those that the user stated,
    and a contradiction among those is an error, except for the patch size.
    """
    if not (cfg.model.get("backbone") and trained.get("backbone")):
        return None
    before, theirs = (leaves(as_plain({"model": model})) for model in (cfg.model, trained))
    carried = {_UP: theirs.get(_UP, "z")}
    same_grouper = before.get("model.grouper.type") == theirs.get("model.grouper.type")
    if _PATCH_SIZE in theirs and (_PATCH_SIZE in before or same_grouper):
        carried[_PATCH_SIZE] = theirs[_PATCH_SIZE]
    backbone = _backbone(cfg.model.backbone, trained["backbone"], source)
    wanted = leaves(as_plain({"model.backbone": backbone})) | carried

    before.setdefault(_UP, "z")
    keys = [key for key in before | wanted if key in wanted or key.startswith("model.backbone.")]
    changed = [key for key in keys if before.get(key) != wanted.get(key)]
    kept = [key for key in changed if is_stated(cfg, key)]
    for key in kept:
        if key in wanted and key != _PATCH_SIZE:
            raise UserError(
                f"Cannot use {source}: {key} was {wanted[key]!r} and is now {before.get(key)!r}. "
                "Weights bring this setting with them, so leave it out of the options."
            )
    # True once a config has inherited, or the account of the settings that this changed.
    cfg.inherited_backbone = cfg.get("inherited_backbone") or True
    if kept:  # for the saved config, and for a sweep's workers
        cfg.kept_settings = kept
    if not (taken := [key for key in changed if key not in kept]):
        return None
    cfg.model.backbone = backbone
    if _UP in taken:
        cfg.model.setdefault("data_preprocessor", {"type": "PointPreprocessor"})
    cfg.merge_from_dict({key: carried[key] for key in taken if key in carried})
    cfg.merge_from_dict({key: before[key] for key in kept if key in before})
    settings = (f"{key}={wanted.get(key)!r} (not {before.get(key)!r})" for key in taken)
    cfg.inherited_backbone = f"Taking the settings of {source}: {', '.join(settings)}."
    return cfg.inherited_backbone


def _backbone(own: Mapping[str, Any], trained: Mapping[str, Any], source: str | Path) -> dict:
    """The trained backbone's config, with the recipe of our `own`."""
    ours = theirs = look_up(MODELS, own.get("type"))
    if str(own["type"]) != str(trained.get("type")):
        theirs = look_up(MODELS, trained.get("type"))
    if ours is not theirs:  # a user's class may stand in for one of ours, on either side
        if not is_ours(ours):
            return dict(own)
        if is_ours(theirs):
            raise UserError(
                f"{source} has a {theirs.__name__} as its backbone, and this config needs a "
                f"{ours.__name__}. Start from weights that were trained with that kind."
            )
    recipe = getattr(theirs, "recipe_settings", ("drop_path",))
    weights = {key: value for key, value in trained.items() if key not in recipe}
    return deepcopy(weights | {key: own[key] for key in recipe if key in own})
