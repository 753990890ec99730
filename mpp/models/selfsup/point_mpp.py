"""Point-MPP: hide the positions of some patches, and predict them (Fan, Gao and Li, 2024)."""

import torch
from torch import Tensor

from mpp.errors import UserError
from mpp.models.groupers import Patches
from mpp.models.heads import PositionHead
from mpp.models.layers.init import init_strong
from mpp.models.layers.mask_token import MaskToken
from mpp.models.losses import ConsistencyLoss, PositionLoss
from mpp.models.maskers import Mask
from mpp.models.necks import PositionInquiry
from mpp.models.parts import build_part
from mpp.models.selfsup.base import MaskedPretrainer
from mpp.models.settings import checked
from mpp.ops import take
from mpp.registry import MODELS

_Error = PositionLoss | ConsistencyLoss  # both are squared errors


@MODELS.register_module()
class PointMPP(MaskedPretrainer):
    """The paper's Algorithm 1.

    Args:
        neck: The position inquiry module. Without one, the head reads the backbone.
        loss_consistency: The consistency constraint, or None.
        token_shift: Keep the hidden patches from the backbone. Their tokens join at the neck.
        strong_init: Start the backbone from larger weights than the paper's.
    """

    @checked
    def __init__(
        self,
        grouper: dict,
        masker: dict,
        backbone: dict,
        neck: dict | None,
        head: dict,
        loss_position: dict,
        loss_consistency: dict | None,
        token_shift: bool = False,
        data_preprocessor: dict | None = None,
        strong_init: bool = False,
    ) -> None:
        super().__init__(grouper, masker, backbone, data_preprocessor)
        if token_shift and not neck:
            raise UserError("model.token_shift hands tokens to model.neck, which cannot be None.")
        if strong_init:
            init_strong(self.backbone, self.backbone.position)
        width = self.backbone.width
        self.hidden_position = None if token_shift else MaskToken(width)
        self.neck = build_part("model.neck", neck, PositionInquiry, width=width) if neck else None
        self.head = build_part("model.head", head, PositionHead, width=width)
        self.loss_position = build_part("model.loss_position", loss_position, _Error)
        self.loss_consistency = None
        if loss_consistency:
            self.loss_consistency = build_part("model.loss_consistency", loss_consistency, _Error)

    def inquire(self, contents: Tensor, visible_centres: Tensor) -> Tensor:
        """Latents (B, M, width) of the hidden patches, whose centres it is never given.

        `contents` (B, G, K, 3) has the V visible patches first, then the M hidden ones.
        """
        total, visible = contents.shape[1], visible_centres.shape[1]
        tokens = self.backbone.embedder(contents)  # T, Eq. 4
        positions = self.backbone.position(visible_centres)  # L_vis, Eq. 3
        if self.hidden_position is not None:
            features = self.backbone(tokens, self.hidden_position(positions, total))  # H, Eq. 5
        else:  # token shift
            features = self.backbone(tokens[:, :visible], positions)
            features = torch.cat([features, tokens[:, visible:]], 1)
        if self.neck is not None:
            features = self.neck(features, visible_centres)  # Z, Eq. 6
        return features[:, visible - total :]

    def pretext(self, patches: Patches, mask: Mask) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        contents = take(patches.contents, torch.cat([mask.visible, mask.hidden], 1))
        latents = self.inquire(contents, take(patches.centres, mask.visible))
        predicted = self.head(latents)  # O, Eq. 7

        truth = take(patches.centres, mask.hidden)  # C_mask
        losses = {"loss_position": self.loss_position(predicted, truth)}  # Eq. 9
        if self.loss_consistency is not None:
            embedded = self.backbone.position(truth)  # L_mask
            losses["loss_consistency"] = self.loss_consistency(latents, embedded)  # Eq. 8
        return losses, {"pred_centres": predicted}
