"""Point-MAE: rebuild the points of hidden patches, given their positions (Pang et al., 2022)."""

import torch
from torch import Tensor

from mpp.models.embedders import PositionMLP
from mpp.models.groupers import Patches
from mpp.models.layers.init import init_xavier
from mpp.models.layers.linear import Linear
from mpp.models.layers.mask_token import MaskToken
from mpp.models.layers.precision import widen
from mpp.models.layers.transformer import Transformer
from mpp.models.losses import ChamferLoss, PositionLoss
from mpp.models.maskers import Mask
from mpp.models.parts import build_part
from mpp.models.selfsup.base import MaskedPretrainer
from mpp.models.settings import checked
from mpp.ops import take
from mpp.registry import MODELS


@MODELS.register_module()
class PointMAE(MaskedPretrainer):
    """Encodes the visible patches. A mask token for each hidden one joins them in the decoder.

    Args:
        decoder: Its `depth`, `heads`, `mlp_ratio` and `drop_path`.
    """

    @checked
    def __init__(
        self,
        grouper: dict,
        masker: dict,
        backbone: dict,
        decoder: dict,
        loss: dict,
        data_preprocessor: dict | None = None,
    ) -> None:
        super().__init__(grouper, masker, backbone, data_preprocessor)
        width = self.backbone.width
        self.mask_token = MaskToken(width)
        self.decoder_position = PositionMLP(width)
        self.decoder = build_part(
            "model.decoder", {"type": Transformer, **decoder}, Transformer, width=width
        )
        init_xavier(self.decoder)
        self.head = Linear(width, 3 * self.grouper.patch_size)
        self.loss = build_part("model.loss", loss, ChamferLoss | PositionLoss)

    def pretext(self, patches: Patches, mask: Mask) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        encoded = self.backbone(*self.embed(patches, mask.visible))  # (B, V, width)
        centres = take(patches.centres, torch.cat([mask.visible, mask.hidden], 1))
        tokens = self.mask_token(encoded, centres.shape[1])
        decoded = self.decoder(tokens, self.decoder_position(centres))[:, encoded.shape[1] :]
        rebuilt = widen(self.head(decoded)).unflatten(-1, (-1, 3))  # (B, M, K, 3)
        loss = self.loss(rebuilt, take(patches.contents, mask.hidden))
        return {"loss_chamfer": loss}, {"pred_contents": rebuilt}
