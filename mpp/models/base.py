"""What every model on patches shares."""

from typing import Any

import torch
from mmengine.model import BaseModel
from torch import Tensor

from mpp.models.groupers import Patches
from mpp.models.layers.class_token import ClassToken
from mpp.ops import take
from mpp.registry import MODELS


class PatchModel(BaseModel):
    """Prepares a cloud, cuts it into patches, and runs a backbone over them."""

    def __init__(self, grouper: dict, backbone: dict, data_preprocessor: dict | None) -> None:
        super().__init__(MODELS.build(data_preprocessor or {"type": "PointPreprocessor"}))
        self.grouper = MODELS.build(grouper)
        self.backbone = MODELS.build(backbone)
        self.class_token: ClassToken | None = None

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
