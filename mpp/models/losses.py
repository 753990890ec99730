"""Losses. Those on whole clouds give a value for each, (B,), so that evaluation counts it once."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mpp.errors import UserError, unknown
from mpp.models.layers.precision import widen
from mpp.models.settings import NonNegative, Rate, Share, checked
from mpp.ops import knn, take
from mpp.registry import MODELS


def _mean_squared_error(prediction: Tensor, target: Tensor) -> Tensor:
    return (widen(prediction) - target).square().flatten(1).mean(1)


@MODELS.register_module()
class PositionLoss(nn.Module):
    """Point-MPP's Eq. 9: predicted against true centres."""

    @checked
    def __init__(self, weight: NonNegative = 1.0) -> None:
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

    @checked
    def __init__(self, weight: NonNegative = 0.7, detach_target: bool = True) -> None:
        super().__init__()
        self.weight = weight
        self.detach_target = detach_target

    def forward(self, latents: Tensor, embeddings: Tensor) -> Tensor:
        target = embeddings.detach() if self.detach_target else embeddings
        return self.weight * _mean_squared_error(latents, target)


@MODELS.register_module()
class FocalLoss(nn.Module):
    """MaskPoint's loss: each of the two logits is a sigmoid of its own, against the one-hot label.

    Args:
        alpha: The weight where the target is 1. Each query has one such logit, real or fake.
    """

    @checked
    def __init__(
        self, alpha: Share = 0.25, gamma: NonNegative = 2.0, weight: NonNegative = 1.0
    ) -> None:
        super().__init__()
        self.alpha, self.gamma, self.weight = alpha, gamma, weight

    def forward(self, logits: Tensor, real: Tensor, counted: Tensor) -> Tensor:
        """Logits (B, Q, 2), the labels (B, Q), and the queries (B, Q) to average over."""
        target = torch.stack([~real, real], -1)
        right = torch.where(target, logits, -logits)  # the logit of the right answer
        focus = (self.gamma * F.logsigmoid(-right)).exp()  # (1 - p) ** gamma, with a finite slope
        losses = -torch.where(target, self.alpha, 1 - self.alpha) * focus * F.logsigmoid(right)
        return self.weight * (losses.mean(-1) * counted).sum(1) / counted.sum(1)


@MODELS.register_module()
class ChamferLoss(nn.Module):
    """Patches (B, M, K, 3): the mean squared distance to the other's nearest point, both ways."""

    def forward(self, predicted: Tensor, truth: Tensor) -> Tensor:
        ours, theirs = widen(predicted).flatten(0, 1), truth.flatten(0, 1)
        errors = (  # only the nearest pairs enter the graph, not all K x K
            (a - take(b, knn(a, b, 1)[1][..., 0])).square().sum(-1).view(len(truth), -1).mean(1)
            for a, b in [(ours, theirs), (theirs, ours)]
        )
        return torch.add(*errors)


@MODELS.register_module()
class CrossEntropyLoss(nn.Module):
    """Logits (B, classes) against labels (B,)."""

    @checked
    def __init__(self, label_smoothing: Rate = 0.0) -> None:
        super().__init__()
        self.smoothing = label_smoothing

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(logits, labels, reduction="none", label_smoothing=self.smoothing)


# A class's weight, from each class's share of the training points.
_BALANCES = {
    "cube_root": lambda shares: (shares.max() / shares) ** (1 / 3),
    "inverse": lambda shares: 1 / (shares + 0.02),
}


@MODELS.register_module()
class PointCrossEntropyLoss(nn.Module):
    """Logits (B, N, classes) against labels (B, N) -> the mean over points whose label is not -1.

    Args:
        balance: How rare classes are weighed up: `cube_root` or `inverse`. None: not at all.
    """

    @checked
    def __init__(self, balance: str | None = None) -> None:
        super().__init__()
        if balance and balance not in _BALANCES:
            raise unknown("balance", balance, _BALANCES)
        self.balance = balance

    def forward(self, logits: Tensor, labels: Tensor, shares: Tensor | None = None) -> Tensor:
        weights = logits.new_ones(logits.shape[-1])
        if self.balance:
            if shares is None:
                raise UserError("Only scenes have class weights. Set model.loss.balance=None.")
            weights = torch.where(shares > 0, _BALANCES[self.balance](shares), 0).to(logits.dtype)
        labels = labels.flatten().long()
        total = F.cross_entropy(
            logits.flatten(0, 1), labels, weights, ignore_index=-1, reduction="sum"
        )
        weight = (weights[labels] * (labels >= 0)).sum()
        return total / torch.where(weight > 0, weight, 1)
