"""The backbone alone sets the width of the parts around it."""

from torch import nn

from mpp.errors import UserError
from mpp.registry import MODELS


def build_at_width(cfg: dict, width: int) -> nn.Module:
    if cfg.get("width", width) != width:
        raise UserError(f"{cfg.get('type')} takes its width from model.backbone.width, {width}.")
    return MODELS.build(cfg, default_args={"width": width})
