"""What every model on patches shares."""

from typing import Any

import numpy as np
import torch
from mmengine.model import BaseModel
from torch import Tensor

from mpp.models.backbones import Backbone
from mpp.models.groupers import BallGrouper, KNNGrouper, Patches
from mpp.models.layers.class_token import ClassToken
from mpp.models.parts import build_part
from mpp.models.preprocessor import PointPreprocessor
from mpp.models.settings import SettingError, check_enough
from mpp.ops import take


class PatchModel(BaseModel):
    """Prepares a cloud, cuts it into patches, and runs a backbone over them."""

    key_prefix = "model."  # of its options, in messages
    backbone_needs: tuple[str, ...] = ("width", "embedder", "position")

    def __init__(self, grouper: dict, backbone: dict, data_preprocessor: dict | None) -> None:
        preparing = data_preprocessor or {"type": "PointPreprocessor"}
        super().__init__(build_part("model.data_preprocessor", preparing, PointPreprocessor))
        self.grouper = build_part("model.grouper", grouper, KNNGrouper | BallGrouper)
        self.backbone = build_part("model.backbone", backbone, Backbone)
        self.class_token: ClassToken | None = None
        for name in self.backbone_needs:
            if not hasattr(self.backbone, name):
                raise SettingError(
                    f"model.backbone has no `{name}`, which {type(self).__name__} needs. Choose "
                    "another type. A SceneEncoder has `position` only with pretraining=True."
                )
        self.check_points()

    def check_points(self, tiler: Any = None) -> None:
        """Refuse options that choose more points than a cloud has. `point_counts` names them."""
        source, last = "model.tiler.num_points", tiler
        if samplers := getattr(self.data_preprocessor, "samplers", None):
            source, last = "the num_points in model.data_preprocessor.transforms", samplers[-1]
        if last is None:
            return
        for name, part in self.named_children():
            for option in getattr(part, "point_counts", ()):
                wanted = int(np.max(getattr(part, option, 0)))
                check_enough(f"model.{name}.{option}", wanted, last.num_points, "points", source)

    def embed(self, patches: Patches, keep: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The backbone's input, for all patches or those in `keep` (B, V). A class token leads."""
        return embed(self, patches, keep)

    def patch_features(self, patches: Patches) -> Tensor:
        """The backbone's output with nothing hidden, (B, G, width)."""
        return self.backbone(*self.embed(patches))[:, -patches.centres.shape[1] :]

    def encode(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Prepared clouds (B, N, 3) -> places (B, G, 3), and their features (B, G, width)."""
        patches = self.grouper(inputs)
        return patches.centres, self.patch_features(patches)

    def after_transfer(self) -> None:
        """Called when the backbone has been given another model's weights."""

    def shape_features(self, inputs: Tensor) -> Tensor:
        """Prepared clouds (B, N, 3) -> the mean and maximum over the patches, (B, 2 x width)."""
        return pool(self.encode(inputs)[1])


def pool(features: Tensor) -> Tensor:
    """The patches' features (B, G, width) -> their mean and maximum, (B, 2 x width)."""
    return torch.cat([features.mean(1), features.amax(1)], 1)


def embed(model: Any, patches: Patches, keep: Tensor | None) -> tuple[Tensor, Tensor]:
    """Tokens and their positions, from anything with a `backbone` and a `class_token`."""
    if keep is None:
        tokens, centres = model.backbone.embedder(patches.contents), patches.centres
    else:
        tokens, centres = (
            model.backbone.embedder(patches.contents, keep),
            take(patches.centres, keep),
        )
    embedded = tokens, model.backbone.position(centres)
    return embedded if model.class_token is None else model.class_token(*embedded)


def split_samples(fields: dict[str, Tensor]) -> list[dict[str, Tensor]]:
    """A batch's outputs, each (B, ...), as a dict on the CPU for each sample."""
    rows = zip(*(values.detach().cpu() for values in fields.values()), strict=True)
    return [dict(zip(fields, row, strict=True)) for row in rows]
