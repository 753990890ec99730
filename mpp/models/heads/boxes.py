"""3DETR's heads."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mpp.models.layers.dropout import Dropout
from mpp.models.layers.pointwise import Pointwise
from mpp.models.layers.precision import full_precision, widen
from mpp.models.settings import Count, Rate, checked
from mpp.registry import MODELS


class Proposals(NamedTuple):
    """What each query says after each of the decoder's layers."""

    logits: Tensor  # (layers, B, Q, classes + 1), with the background last
    boxes: Tensor  # (layers, B, Q, 6)
    angles: Tensor | None  # (layers, B, Q, 2): the logit and the residual of the one heading

    def scores(self) -> tuple[Tensor, Tensor]:
        """The last layer's score for each class (B, Q, classes), and its objectness (B, Q)."""
        chances = self.logits[-1].softmax(2)
        objectness = 1 - chances[..., -1]
        return chances[..., :-1] * objectness[..., None], objectness


@MODELS.register_module()
class BoxHead(nn.Module):
    """An MLP for each output, shared by the decoder's layers.

    Args:
        angles: Keep 3DETR's two heads for the heading. They learn that it is 0, and move no box.
    """

    @checked
    def __init__(
        self, width: Count, num_classes: Count, dropout: Rate = 0.3, angles: bool = True
    ) -> None:
        super().__init__()
        self.num_classes = num_classes
        sizes = {"classes": num_classes + 1, "centre": 3, "size": 3}
        sizes |= {"angle_class": 1, "angle_residual": 1} if angles else {}
        self.mlps = nn.ModuleDict({name: _MLP(width, n, dropout) for name, n in sizes.items()})

    def forward(self, features: Tensor, queries: Tensor, extent: Tensor) -> Proposals:
        """(layers, B, Q, width), the queries' places (B, Q, 3), and the scenes' sizes (B, 1, 3)."""
        logits, centre, size, *angles = (mlp(features) for mlp in self.mlps.values())
        boxes = torch.cat([queries + centre.sigmoid() - 0.5, size.sigmoid() * extent], 3)
        return Proposals(logits, boxes, torch.cat(angles, 3) if angles else None)


class _MLP(nn.Module):
    def __init__(self, width: int, outputs: int, dropout: float) -> None:
        super().__init__()
        first, second = (Pointwise(width, width, bias=False) for _ in range(2))
        self.hidden = nn.Sequential(first, Dropout(dropout), second, Dropout(dropout))
        self.out = nn.Linear(width, outputs)

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.hidden(features.flatten(0, 1)).view_as(features)
        with full_precision(hidden):
            return self.out(widen(hidden))
