"""Labelling each point: the parts of an object, or the classes in a scene."""

import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mpp.datasets.tilers import Tiler, WholeShape
from mpp.errors import UserError, unknown
from mpp.models.base import PatchModel, split_samples
from mpp.models.heads import InterpolationHead, PyramidHead
from mpp.models.layers.class_token import build_class_token
from mpp.models.layers.precision import widen
from mpp.models.losses import PointCrossEntropyLoss
from mpp.models.parts import build_part
from mpp.models.settings import Counts, checked
from mpp.registry import MODELS, TRANSFORMS


@MODELS.register_module()
class Segmentor(PatchModel):
    """A head on three of the backbone's blocks: the last of each third, so 4, 8 and 12 of 12.

    Args:
        category_parts: For objects that come with a category, how many parts each one has. Parts
            are numbered through the categories, and a prediction is one of its category's.
        tiler: For scenes, how they are cut into the blocks that the model sees.
        class_token: One passes through the backbone, as in MaskPoint. The head does not get it.
    """

    classes_key = "point_classes"  # of a data set's metainfo
    backbone_needs = (*PatchModel.backbone_needs, "blocks", "tap")

    @checked
    def __init__(
        self,
        grouper: dict,
        backbone: dict,
        head: dict,
        loss: dict,
        category_parts: Counts | None = None,
        tiler: dict | None = None,
        class_token: bool | dict = False,
        data_preprocessor: dict | None = None,
    ) -> None:
        super().__init__(grouper, backbone, data_preprocessor)
        width, parts = self.backbone.width, list(category_parts or ())
        self.taps = [math.ceil(len(self.backbone.blocks) * third / 3) for third in (1, 2, 3)]
        self.class_token = build_class_token(class_token, width)
        heads = InterpolationHead | PyramidHead
        self.head = build_part("model.head", head, heads, width=width, num_categories=len(parts))
        self.loss = build_part("model.loss", loss, PointCrossEntropyLoss)
        self.tiler: Tiler | None = TRANSFORMS.build(tiler) if tiler else None
        self.category_parts = parts
        if parts and (tiler or sum(parts) != self.num_classes):
            raise UserError(
                f"model.category_parts is for objects, and its {sum(parts)} parts must be the "
                f"head's num_classes, {self.num_classes}. Without categories, set it to None."
            )
        if tiler and not isinstance(self.tiler, Tiler):
            raise UserError("model.tiler.type must be a tiler, such as ColumnTiler or BallTiler.")
        self.check_points(self.tiler)
        owners = torch.from_numpy(np.repeat(np.arange(len(parts)), parts))  # each part's category
        self.register_buffer("owners", owners, persistent=False)

    @property
    def num_classes(self) -> int:
        return self.head.num_classes

    def segment(self, inputs: Tensor, category: Tensor | None = None) -> Tensor:
        """Prepared clouds (B, N, 3), and their categories (B,) -> logits (B, N, classes)."""
        one_hot = None
        if self.category_parts:
            if category is None:
                raise UserError("This model needs each shape's category, as its `label`.")
            one_hot = F.one_hot(category, len(self.category_parts)).to(inputs.dtype)
        patches = self.grouper(inputs)
        levels = self.backbone.tap(*self.embed(patches), self.taps)
        levels = [level[:, -patches.centres.shape[1] :] for level in levels]
        return widen(self.head(levels, patches.centres, inputs, one_hot))

    def point_scores(self, inputs: Tensor, category: Tensor | None = None) -> Tensor:
        """As `segment`, but probabilities, with 0 for the parts of other categories."""
        return self._within_category(self.segment(inputs, category), category).softmax(2)

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "tensor") -> Any:
        """Run on prepared clouds, (B, N, 3).

        Args:
            data_samples: The batch's other tensors: the category `label` (B,) where the model has
                categories, and for `loss` the `point_labels` (B, N), with -1 for those to ignore.
            mode: `tensor` gives the logits, `loss` the loss, and `predict` a dict for each cloud.
        """
        given = data_samples or {}
        logits = self.segment(inputs, given.get("label"))
        if mode == "tensor":
            return logits
        if mode == "loss":
            return {"loss": self.loss(logits, given["point_labels"], given.get("class_shares"))}
        if mode == "predict":
            predicted = self._within_category(logits, given.get("label")).argmax(2)
            truth = {key: given[key] for key in ("label", "point_labels") if key in given}
            return split_samples({"points": inputs, "pred_point_labels": predicted} | truth)
        raise unknown("mode", mode, ["tensor", "loss", "predict"])

    def val_step(self, data: dict) -> list[dict[str, Tensor]]:
        """Objects are scored on the points drawn from them, and scenes whole."""
        if self.tiler is None:
            return super().val_step(data)
        scenes = []
        for place, points in enumerate(data["points"]):
            predicted = torch.from_numpy(self._label(points.cpu().numpy()))
            scenes.append({"points": points, "pred_point_labels": predicted})
            if "point_labels" in data:
                scenes[-1]["point_labels"] = data["point_labels"][place]
        return scenes

    def test_step(self, data: dict) -> list[dict[str, Tensor]]:
        return self.val_step(data)

    def label_cloud(self, points: np.ndarray, category: int | None = None) -> np.ndarray:
        """A label for each point of a z-up cloud (N, 3) of any size, in the same order."""
        if self.tiler:
            self.tiler.check(points)  # a data set may hold small pieces of scenes
        return self._label(points, category)

    @torch.no_grad()
    def _label(self, points: np.ndarray, category: int | None = None) -> np.ndarray:
        prepare: Any = self.data_preprocessor
        if not (tiler := self.tiler):
            points, block_size = prepare.prepare_whole(points)
            tiler = WholeShape(block_size)

        def score(blocks: np.ndarray) -> np.ndarray:
            batch = {"points": torch.from_numpy(blocks)}
            inputs = prepare(batch)["inputs"] if self.tiler else prepare.cast_data(batch["points"])
            labels = None
            if category is not None:
                labels = torch.full((len(blocks),), category, device=inputs.device)
            return self.point_scores(inputs, labels).cpu().numpy()

        return tiler.label(points, score)

    def _within_category(self, logits: Tensor, category: Tensor | None) -> Tensor:
        if category is None or not self.category_parts:
            return logits
        return logits.masked_fill(self.get_buffer("owners") != category[:, None, None], -math.inf)
