"""Models by name."""

from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from torch import nn

from mpp.apis.configs import config_names, load_config
from mpp.engine.checkpoints import as_plain, load_weights, read_checkpoint
from mpp.engine.compatibility import LOADING, check_compatible
from mpp.errors import UserError
from mpp.registry import MODELS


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
        model: A name from `list_models`, a config file, or a config.
        pretrained: A checkpoint to load, whole.
        overrides: Changes to the model's config, such as `masker={"ratio": 0.6}`.
    """
    if pretrained is True:
        raise UserError("mpp ships no weights yet. Pass a checkpoint's path as `pretrained`.")
    cfg = Config({"model": (model if isinstance(model, Config) else load_config(model)).model})
    cfg.merge_from_dict({"model": overrides})
    built = MODELS.build(cfg.model)
    if pretrained:
        checkpoint = read_checkpoint(pretrained)
        load_weights(built, checkpoint["state_dict"], pretrained)
        check_compatible(checkpoint, {"cfg": as_plain(cfg.to_dict())}, LOADING, pretrained)
    return built.to(device or "cpu").eval()
