"""Classifying whole objects."""

from typing import Any

import torch
from torch import Tensor

from mpp.errors import unknown
from mpp.models.base import PatchModel, pool, split_samples
from mpp.models.groupers import Patches
from mpp.models.heads import ClassificationHead
from mpp.models.layers.class_token import build_class_token
from mpp.models.losses import CrossEntropyLoss
from mpp.models.parts import build_part
from mpp.models.settings import checked
from mpp.registry import MODELS


@MODELS.register_module()
class Classifier(PatchModel):
    """A head on two vectors: a summary of the patches' features, and their maximum.

    Args:
        class_token: The summary is a learned token's output, as in the papers, or else the mean.
            A dict gives the options of `ClassToken`.
        any_pose: See each cloud on its own principal axes, so that its pose changes nothing.
    """

    @checked
    def __init__(
        self,
        grouper: dict,
        backbone: dict,
        head: dict,
        loss: dict,
        class_token: bool | dict = True,
        data_preprocessor: dict | None = None,
        any_pose: bool = False,
    ) -> None:
        super().__init__(grouper, backbone, data_preprocessor)
        self.any_pose = any_pose
        self.class_token = build_class_token(class_token, self.backbone.width)
        self.head = build_part("model.head", head, ClassificationHead, width=self.backbone.width)
        self.loss = build_part("model.loss", loss, CrossEntropyLoss)

    @property
    def num_classes(self) -> int:
        return self.head.num_classes

    def embed(self, patches: Patches, keep: Tensor | None = None) -> tuple[Tensor, Tensor]:
        return super().embed(patches.on_own_axes() if self.any_pose else patches, keep)

    def classify(self, inputs: Tensor) -> Tensor:
        """Prepared clouds (B, N, 3) -> logits (B, classes)."""
        return self.logits_and_features(inputs)[0]

    def logits_and_features(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """What `classify` and `shape_features` give, from one pass."""
        if self.class_token is None:
            features = self.shape_features(inputs)
            return self.head(features), features
        tokens = self.backbone(*self.embed(self.grouper(inputs)))  # (B, 1 + G, width)
        features = pool(tokens[:, 1:])
        return self.head(torch.cat([tokens[:, 0], features.chunk(2, 1)[1]], 1)), features

    def vote(self, data: dict, votes: int) -> list[dict[str, Tensor]]:
        """`voted_label` and `voted_scores` for each cloud, from the mean logits of its views."""
        views = self.data_preprocessor.draw_views(data, votes)  # (votes, B, N, 3)
        logits = torch.stack([self.classify(view) for view in views]).mean(0)
        return split_samples({"voted_label": logits.argmax(1), "voted_scores": logits.softmax(1)})

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "tensor") -> Any:
        """Run on prepared clouds, (B, N, 3).

        Args:
            data_samples: The batch's other tensors. `loss` needs `label` (B,).
            mode: `tensor` gives the logits, `loss` the loss, and `predict` a dict for each cloud.
        """
        logits = self.classify(inputs)
        if mode == "tensor":
            return logits
        if mode == "loss":
            return {"loss": self.loss(logits, data_samples["label"]).mean()}
        if mode == "predict":
            predicted = {"pred_label": logits.argmax(1), "pred_scores": logits.softmax(1)}
            truth = {"label": data_samples["label"]} if "label" in (data_samples or {}) else {}
            return split_samples(predicted | truth)
        raise unknown("mode", mode, ["tensor", "loss", "predict"])
