"""Losses. Each gives a value per cloud, (B,), so that evaluation can count every cloud once."""

import torch.nn.functional as F
from torch import Tensor, nn

from mpp.errors import UserError
from mpp.models.layers.precision import widen
from mpp.registry import MODELS


def _mean_squared_error(prediction: Tensor, target: Tensor) -> Tensor:
    return (widen(prediction) - target).square().flatten(1).mean(1)


@MODELS.register_module()
class PositionLoss(nn.Module):
    """Point-MPP's Eq. 9: predicted against true centres."""

    def __init__(self, weight: float = 1.0) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, predicted: Tensor, centres: Tensor) -> Tensor:
        return self.weight * _mean_squared_error(predicted, centres)


@MODELS.register_module()
class ConsistencyLoss(nn.Module):
    """Point-MPP's Eq. 8: latents against the position embeddings that were hidden.

    Args:
        weight: The paper's alpha.
        detach_target: Without it, the embeddings can lower the loss by collapsing.
    """

    def __init__(self, weight: float = 0.7, detach_target: bool = True) -> None:
        super().__init__()
        self.weight = weight
        self.detach_target = detach_target

    def forward(self, latents: Tensor, embeddings: Tensor) -> Tensor:
        target = embeddings.detach() if self.detach_target else embeddings
        return self.weight * _mean_squared_error(latents, target)


@MODELS.register_module()
class CrossEntropyLoss(nn.Module):
    """Logits (B, classes) against labels (B,)."""

    def __init__(self, label_smoothing: float = 0.0) -> None:
        super().__init__()
        if not 0 <= label_smoothing < 1:
            raise UserError(f"label_smoothing must lie in [0, 1), got {label_smoothing}.")
        self.smoothing = label_smoothing

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(logits, labels, reduction="none", label_smoothing=self.smoothing)
