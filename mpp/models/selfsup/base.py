"""What the pretraining methods share."""

from typing import Any

import torch
from torch import Tensor

from mpp.errors import unknown
from mpp.models.base import PatchModel, split_samples
from mpp.models.groupers import Patches
from mpp.models.layers.init import init_normal
from mpp.models.maskers import Mask, Masker
from mpp.models.parts import build_part, within


class MaskedPretrainer(PatchModel):
    """Groups a cloud into patches, masks some, and sets the backbone the task in `pretext`."""

    def __init__(
        self, grouper: dict, masker: dict, backbone: dict, data_preprocessor: dict | None
    ) -> None:
        super().__init__(grouper, backbone, data_preprocessor)
        self.masker = build_part("model.masker", masker, Masker)
        for option in "num_patches", "training_patches":
            if isinstance(self.masker, Masker) and hasattr(self.grouper, option):
                with within("model.masker"):
                    self.masker.count_hidden(getattr(self.grouper, option))
        init_normal(self.backbone)

    def pose(self, points: Tensor, indices: Tensor | None) -> tuple:
        """Further arguments of `pretext`, drawn afresh, or fixed by the samples' `indices` (B,)."""
        return ()

    def pretext(self, patches: Patches, mask: Mask) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """The losses, each (B,), and what metrics and pictures need, each (B, ...)."""
        raise NotImplementedError

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "tensor") -> Any:
        """Run on prepared clouds, (B, N, 3).

        Args:
            data_samples: The batch's other tensors. `index` fixes the masks of `predict`.
            mode: `tensor` gives the patch features with nothing hidden, (B, G, width), `loss`
                the losses under fresh masks, and `predict` a dict for each cloud.
        """
        patches = self.grouper(inputs)
        if mode == "tensor":
            return self.patch_features(patches)
        if mode == "loss":
            losses, _ = self.pretext(
                patches, self.masker(patches.centres), *self.pose(inputs, None)
            )
            return {name: values.mean() for name, values in losses.items()}
        if mode == "predict":
            indices = (data_samples or {}).get("index", torch.zeros(len(inputs), dtype=torch.long))
            mask = self.masker(patches.centres, indices)
            losses, outputs = self.pretext(patches, mask, *self.pose(inputs, indices))
            shown = {"points": inputs, **patches._asdict(), **mask._asdict()}
            return split_samples(shown | losses | outputs)
        raise unknown("mode", mode, ["tensor", "loss", "predict"])
