"""3DETR: finding the objects in a scene (Misra, Girdhar and Joulin, 2021)."""

from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from mpp.errors import unknown
from mpp.models.base import PatchModel, split_samples
from mpp.models.heads.boxes import BoxHead, Proposals
from mpp.models.necks import BoxDecoder
from mpp.models.parts import build_part
from mpp.models.set_loss import SetLoss
from mpp.models.settings import Count, CountOrZero, Rate, Share, check_enough, checked
from mpp.ops import count_points_in_boxes, farthest_point_sample, nms, take
from mpp.registry import MODELS

SURE_SCORE = 0.3  # by default, a box that scores less is neither reported nor drawn


@MODELS.register_module()
class Detector(PatchModel):
    """Encodes a scene, spreads queries over it, and decodes a box and a class for each.

    Args:
        min_points: A box with fewer points is dropped.
        nms_iou: So is one that overlaps a better box of its class by more than this,
        min_objectness: and one that is no more likely than this to be an object.
    """

    classes_key = "box_classes"  # of a data set's metainfo
    backbone_needs = ("width", "encode")

    @checked
    def __init__(
        self,
        grouper: dict,
        backbone: dict,
        neck: dict,
        head: dict,
        loss: dict,
        num_queries: Count = 256,
        min_points: CountOrZero = 5,
        nms_iou: Share = 0.25,
        min_objectness: Rate = 0.05,
        data_preprocessor: dict | None = None,
    ) -> None:
        super().__init__(grouper, backbone, data_preprocessor)
        self.neck = build_part("model.neck", neck, BoxDecoder, width=self.backbone.width)
        self.head = build_part("model.head", head, BoxHead, width=self.backbone.width)
        self.loss = build_part("model.loss", loss, SetLoss)
        self.num_queries = num_queries
        self.min_points, self.nms_iou, self.min_objectness = min_points, nms_iou, min_objectness
        self._check_places()

    def _check_places(self) -> None:
        """Each of these chooses its places among those of the one before."""
        regroup = getattr(self.backbone, "regroup", None)
        counts = {
            "model.grouper.num_patches": getattr(self.grouper, "num_patches", None),
            "model.backbone.regrouping.num_patches": getattr(regroup, "num_patches", None),
            "model.num_queries": self.num_queries,
        }
        stated = [(key, count) for key, count in counts.items() if count]
        for (source, available), (key, wanted) in pairwise(stated):
            check_enough(key, wanted, available, "places", source)

    @property
    def num_classes(self) -> int:
        return self.head.num_classes

    def encode(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        return self.backbone.encode(self.grouper(inputs))

    def propose(self, inputs: Tensor, every_layer: bool = False) -> tuple[Proposals, Tensor]:
        """Prepared scenes (B, N, 3) -> the queries' answers, and the scenes' sizes (B, 1, 3)."""
        low, high = inputs.aminmax(dim=1, keepdim=True)
        extent = (high - low).clamp(min=0.1)
        places, features = self.encode(inputs)
        queries = farthest_point_sample(places, self.num_queries)
        decoded = self.neck((places - low) / extent, features, queries)
        decoded = decoded if every_layer else decoded[-1:]
        return self.head(decoded, take(places, queries), extent), extent

    def select(self, inputs: Tensor, proposals: Proposals) -> list[dict[str, Tensor]]:
        """Each scene's boxes, the best first. `pred_class_scores` has a score for each class."""
        boxes, (class_scores, objectness) = proposals.boxes[-1], proposals.scores()
        scores, labels = class_scores.max(2)
        filled = count_points_in_boxes(inputs, boxes) >= self.min_points
        best = F.one_hot(objectness.argmax(1), self.num_queries).bool()
        filled = torch.where(filled.any(1, keepdim=True), filled, best)
        kept = nms(boxes, objectness, self.nms_iou, labels, filled) & (
            objectness > self.min_objectness
        )
        found = {"boxes": boxes, "labels": labels, "scores": scores, "class_scores": class_scores}
        order = scores.argsort(dim=1, descending=True, stable=True)
        scenes = split_samples(
            {f"pred_{key}": take(values, order) for key, values in found.items()}
        )
        return _rows(scenes, take(kept, order))

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "tensor") -> Any:
        """Run on prepared scenes, (B, N, 3) in metres.

        Args:
            data_samples: The batch's other tensors. `loss` needs `boxes` (B, K, 6) and
                `box_labels` (B, K), with -1 in the rows that only fill up.
            mode: `tensor` gives the last layer's logits and boxes, `loss` the losses, and
                `predict` a dict for each scene.
        """
        given = data_samples or {}
        proposals, extent = self.propose(inputs, every_layer=mode == "loss")
        if mode == "tensor":
            return proposals.logits[-1], proposals.boxes[-1]
        if mode == "loss":
            return self.loss(proposals, given["boxes"], given["box_labels"], extent)
        if mode == "predict":
            parts = [self.select(inputs, proposals), split_samples({"points": inputs})]
            if "boxes" in given:
                truth = split_samples({key: given[key] for key in ("boxes", "box_labels")})
                parts.append(_rows(truth, given["box_labels"] >= 0))
            return [{k: v for part in s for k, v in part.items()} for s in zip(*parts, strict=True)]
        raise unknown("mode", mode, ["tensor", "loss", "predict"])


def _rows(scenes: list[dict[str, Tensor]], kept: Tensor) -> list[dict[str, Tensor]]:
    pairs = zip(scenes, kept.cpu(), strict=True)
    return [{key: values[rows] for key, values in scene.items()} for scene, rows in pairs]
