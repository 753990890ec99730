"""From patches to vectors: one for the content, one for the position."""

from typing import Any

from mpp.models.embedders.mini_pointnet import MiniPointNet
from mpp.models.embedders.position import PositionMLP
from mpp.models.embedders.set_aggregation import SetAggregation
from mpp.models.parts import build_part
from mpp.models.settings import SettingError

__all__ = ["MiniPointNet", "PositionMLP", "SetAggregation", "build_embedder"]


def build_embedder(cfg: dict, width: int) -> Any:
    """A backbone's, which gets patches of coordinates."""
    embedder = build_part("embedder", cfg, MiniPointNet | SetAggregation, width=width)
    if type(embedder) is SetAggregation and cfg.get("channels", 3) != 3:
        raise SettingError("embedder.channels must be 3, as a patch holds x, y and z.")
    return embedder
