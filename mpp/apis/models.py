"""Models by name."""

from copy import deepcopy
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from torch import nn

import mpp.models  # noqa: F401  (registers the components)
from mpp.apis.configs import apply_options, config_name, config_names, find_config, load_config
from mpp.datasets.transforms import UnitSphere
from mpp.engine.config.check import check_model_config
from mpp.engine.config.inheritance import inherit_from_file
from mpp.engine.devices import pick_device
from mpp.engine.weights.checkpoints import as_plain, load_weights, read_checkpoint
from mpp.engine.weights.compatibility import LOADING, check_compatible
from mpp.engine.weights.stored import build_stored_model
from mpp.errors import UserError, unknown
from mpp.registry import MODELS
from mpp.zoo import read_index


def list_models(pattern: str | None = None) -> list[str]:
    """The names that `get_model` takes, or those that contain a shell-style pattern."""
    return [name for name in config_names() if fnmatch(name, f"*{pattern or ''}*")]


def get_model(
    model: str | Path | Config,
    pretrained: bool | str | Path = False,
    device: str | torch.device | None = None,
    **overrides: Any,
) -> nn.Module:
    """Build a config's model, in evaluation mode.

    Args:
        model: A name from `list_models` or from the zoo, a config file, or a config.
        pretrained: Weights to load, whole, or True for the zoo's. They bring the settings that
            --init gave them, and their classes and up axis as the model's `dataset_meta`.
        overrides: Changes to the model's config, such as `masker={"ratio": 0.6}`.
    """
    if isinstance(model, str) and (entry := read_index().get(model)):
        model, pretrained = entry["config"], model if pretrained is True else pretrained
    cfg = deepcopy(model) if isinstance(model, Config) else load_config(_find_config(model))
    if pretrained is True:
        pretrained = _zoo_name(cfg.filename)
    apply_options(cfg, {"model": overrides})
    check_model_config(cfg)
    target = pick_device(str(device or "cpu"))
    if pretrained:
        checkpoint = read_checkpoint(pretrained)
        inherit_from_file(cfg, checkpoint, pretrained, whole=True)
    built = MODELS.build(cfg.model)
    if pretrained:
        load_weights(built, checkpoint["state_dict"], pretrained)
        built.dataset_meta = checkpoint["meta"]["dataset_meta"]
        check_compatible(checkpoint, {"cfg": as_plain(cfg.to_dict())}, LOADING, pretrained)
    return built.to(target).eval()


def stored_model(weights: str | Path, trained: bool = True) -> Any:
    """The model that weights describe, in evaluation mode: with them, or fresh."""
    checkpoint = read_checkpoint(weights)
    model = build_stored_model(checkpoint, weights)
    if trained:
        load_weights(model, checkpoint["state_dict"], weights)
    return model.eval()


def as_model(model: str | Path | Config | nn.Module, pretrained: bool | str | Path = True) -> Any:
    """Weights alone, a config with `pretrained` weights, or a model that is built already."""
    if isinstance(model, nn.Module):
        return model
    if pretrained is True and not isinstance(model, Config) and Path(model).suffix != ".py":
        return stored_model(model)
    return get_model(model, pretrained)


def sees_unit_sphere(model: Any) -> bool:
    """Whether its transforms or its data set put each training shape on the unit sphere."""
    own = any(isinstance(step, UnitSphere) for step in model.data_preprocessor.transforms)
    return own or getattr(model, "dataset_meta", {}).get("unit_sphere", False)


def _find_config(model: str | Path) -> Path:
    try:
        return find_config(model)
    except UserError:  # the zoo has names that no config has
        raise unknown("model", str(model), [*read_index(), *config_names()]) from None


def _zoo_name(config: str | Path) -> str:
    """Of the first weights that have this config."""
    own = config and config_name(config)
    for name, entry in read_index().items():
        if entry["config"] == own and entry["weights"]:
            return name
    raise UserError(
        f"The zoo has no weights for {config}. Pass a checkpoint's path as `pretrained`, or "
        "choose a model from `mpp zoo list`."
    )
