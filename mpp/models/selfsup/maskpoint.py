"""MaskPoint: from a few patches, tell a shape's points from noise (Liu, Cai and Lee, 2022)."""

from typing import Any

from torch import Tensor, nn

from mpp.errors import UserError
from mpp.models.base import embed
from mpp.models.groupers import Patches
from mpp.models.heads.occupancy import OccupancyHead
from mpp.models.layers.class_token import build_class_token
from mpp.models.layers.init import init_strong
from mpp.models.losses import FocalLoss
from mpp.models.maskers import Mask
from mpp.models.necks.query_decoder import QueryDecoder
from mpp.models.parts import build_part
from mpp.models.selfsup.base import MaskedPretrainer
from mpp.models.selfsup.moco import MomentumContrast
from mpp.models.selfsup.queries import Queries, QuerySampler
from mpp.models.settings import checked
from mpp.registry import MODELS


def _encode(encoder: Any, patches: Patches, visible: Tensor) -> tuple[Tensor, Tensor]:
    """The features of the visible patches, after any class token's, and their positions."""
    tokens, positions = embed(encoder, patches, visible)
    return encoder.backbone(tokens, positions), positions


@MODELS.register_module()
class MaskPoint(MaskedPretrainer):
    """Encodes the visible patches, and classifies query points as on the shape or off it.

    Args:
        sampler: Draws the real and fake queries.
        neck: The decoder.
        moco: The contrastive branch, or None.
        strong_init: Start from larger weights than the paper's. A query acts only through the
            attention weights, which in a narrow model would long stay blind to it.
    """

    @checked
    def __init__(
        self,
        grouper: dict,
        masker: dict,
        sampler: dict,
        backbone: dict,
        neck: dict,
        head: dict,
        loss: dict,
        class_token: bool | dict = True,
        moco: dict | None = None,
        strong_init: bool = False,
        data_preprocessor: dict | None = None,
    ) -> None:
        super().__init__(grouper, masker, backbone, data_preprocessor)
        width = self.backbone.width
        self.class_token = build_class_token(class_token, width)
        self.sampler = build_part("model.sampler", sampler, QuerySampler)
        self.neck = build_part("model.neck", neck, QueryDecoder, width=width)
        self.head = build_part("model.head", head, OccupancyHead, width=width)
        self.loss = build_part("model.loss", loss, FocalLoss)
        self.check_points()
        if strong_init:
            init_strong(self, self.backbone.position)
        self.moco: Any = None
        if moco:
            if self.class_token is None:
                raise UserError("MoCo reads the class token, so model.class_token must be True.")
            encoder = nn.ModuleDict({"backbone": self.backbone, "class_token": self.class_token})
            self.moco = build_part(
                "model.moco", moco, MomentumContrast, encoder=encoder, width=width
            )

    def after_transfer(self) -> None:
        if self.moco is not None:
            self.moco.follow(momentum=0)

    def decode(self, queries: Tensor, memory: Tensor, positions: Tensor) -> Tensor:
        """Points (B, Q, 3) -> logits (B, Q, 2): fake, then real."""
        inputs = self.backbone.position(queries), memory, positions
        if type(self.neck) is QueryDecoder and type(self.head) is OccupancyHead:
            return self.head.finish(self.neck(*inputs, then=self.head[0]))  # the same, but faster
        return self.head(self.neck(*inputs))

    def occupancy(self, patches: Patches, visible: Tensor, queries: Tensor) -> Tensor:
        """The probability (B, Q) that points (B, Q, 3) are on the shape, from patches (B, V)."""
        return self.decode(queries, *_encode(self, patches, visible)).softmax(-1)[..., 1]

    def pose(self, points: Tensor, indices: Tensor | None) -> tuple[Queries]:
        return (self.sampler(points, indices),)

    def pretext(  # type: ignore[override]
        self, patches: Patches, mask: Mask, queries: Queries
    ) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        memory, positions = _encode(self, patches, mask.visible)
        logits = self.decode(queries.points, memory, positions)
        losses = {"loss_occupancy": self.loss(logits, queries.real, queries.counted)}
        if self.moco is not None and self.training:
            other = self.masker(patches.centres).visible
            losses["loss_contrast"] = self.moco(
                memory[:, 0], lambda encoder: _encode(encoder, patches, other)[0][:, 0]
            )
        outputs = {"queries": queries.points, "real": queries.real, "counted": queries.counted}
        return losses, outputs | {"pred_occupancy": logits.softmax(-1)[..., 1]}
