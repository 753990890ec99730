"""3DETR's loss: each true box is matched to one query, and the other queries are background."""

import numpy as np
import scipy
import torch
import torch.nn.functional as F
from mmengine.dist import all_reduce
from torch import Tensor, nn

from mpp.models.heads.boxes import Proposals
from mpp.models.settings import NonNegative, checked
from mpp.ops import box_giou
from mpp.registry import MODELS


@MODELS.register_module()
class SetLoss(nn.Module):
    """Each term is summed over the decoder's layers, and each argument is a term's weight.

    Args:
        background: The weight of that class in the cross-entropy.
        giou_cost: Of the overlap in matching, where the true class's probability has 1.
    """

    @checked
    def __init__(
        self,
        classes: NonNegative = 1.0,
        centre: NonNegative = 5.0,
        size: NonNegative = 1.0,
        giou: NonNegative = 1.0,
        angle_class: NonNegative = 0.1,
        angle_residual: NonNegative = 0.5,
        background: NonNegative = 0.25,
        giou_cost: NonNegative = 2.0,
    ) -> None:
        super().__init__()
        self.weights = {"classes": classes, "centre": centre, "size": size, "giou": giou}
        self.weights |= {"angle_class": angle_class, "angle_residual": angle_residual}
        self.background, self.giou_cost = background, giou_cost

    @torch.no_grad()
    def match(self, proposals: Proposals, boxes: Tensor, labels: Tensor) -> Tensor:
        """The cheapest pairs in each layer and scene: (4, pairs) of layer, scene, query and box."""
        logits, proposed, _ = proposals
        chances = logits.softmax(3).gather(
            3, labels.clamp(min=0)[:, None].expand(*logits.shape[:3], -1)
        )
        overlaps = box_giou(proposed, boxes.expand(len(logits), -1, -1, -1))  # (layers, B, Q, K)
        # A model that has diverged is reported by its loss, and not by SciPy.
        costs = (-self.giou_cost * overlaps - chances).nan_to_num(0, 0, 0).cpu().numpy()
        real, pairs = list(map(np.flatnonzero, (labels >= 0).cpu().numpy())), []
        for layer, scene in np.ndindex(costs.shape[:2]):
            cost = costs[layer, scene][:, real[scene]]
            queries, found = scipy.optimize.linear_sum_assignment(cost)
            pairs.append(np.broadcast_arrays(layer, scene, queries, real[scene][found]))
        return torch.from_numpy(np.concatenate(pairs, 1)).to(boxes.device)

    def forward(
        self, proposals: Proposals, boxes: Tensor, labels: Tensor, extent: Tensor
    ) -> dict[str, Tensor]:
        """Against true boxes (B, K, 6) with labels (B, K), where -1 marks padding."""
        layer, scene, query, box = self.match(proposals, boxes, labels)
        logits, background = proposals.logits, proposals.logits.shape[3] - 1
        targets = labels.new_full(logits.shape[:3], background)
        targets[layer, scene, query] = labels[scene, box]
        weights = F.pad(logits.new_ones(background), (0, 1), value=self.background)
        classes = len(logits) * F.cross_entropy(logits.flatten(0, 2), targets.flatten(), weights)

        proposed, true = proposals.boxes[layer, scene, query], boxes[scene, box]  # (pairs, 6)
        errors = (proposed - true).abs() / extent[scene, 0].repeat(1, 2)
        sums = {
            "centre": errors[:, :3].sum(),
            "size": errors[:, 3:].sum(),
            "giou": (1 - box_giou(proposed[:, None], true[:, None])).sum(),
        }
        if proposals.angles is not None:
            heading, residual = proposals.angles[layer, scene, query].split(1, 1)
            sums["angle_class"] = -heading.log_softmax(1).sum()
            sums["angle_residual"] = F.huber_loss(residual, 0 * residual.detach(), reduction="sum")
        count = _share_of_boxes(labels)
        terms = {"classes": classes} | {name: total / count for name, total in sums.items()}
        return {f"loss_{name}": self.weights[name] * value for name, value in terms.items()}


def _share_of_boxes(labels: Tensor) -> Tensor:
    """The true boxes of all ranks, times this one's share of the scenes, by which DDP weighs it."""
    counts = torch.stack([(labels >= 0).sum(), labels.new_full((), len(labels))])
    all_reduce(counts)
    return counts[0].clamp(min=1) * len(labels) / counts[1]
