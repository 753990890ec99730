"""For each kind of model, all that lies between a user's points and the answer."""

from typing import Any

import torch
from torch import Tensor, nn

from mpp.apis.models import sees_unit_sphere
from mpp.datasets.transforms import UnitSphere
from mpp.engine.weights.classes import class_names
from mpp.models import Classifier, Detector, Segmentor
from mpp.ops import turn_boxes_up, turn_up


class Pipeline(nn.Module):
    """Clouds (B, `num_points`, 3) whose up axis is `up` -> the `outputs`: here an encoder's."""

    outputs: tuple[str, ...] = ("features",)

    def __init__(self, model: Any, up: str) -> None:
        super().__init__()
        self.model, self.up = model, up
        tiler = getattr(model, "tiler", None)
        self.num_points = (tiler or model.data_preprocessor.sampler).num_points
        self.frame = UnitSphere() if sees_unit_sphere(model) else nn.Identity()
        self.eval()

    def prepare(self, points: Tensor) -> Tensor:
        # Runtimes sum in different orders, and in float32 the last bit can change which points
        # are sampled. From float64, all round to the same input.
        points = self.frame({"points": points.double()})["points"]
        preprocessor = self.model.data_preprocessor
        return preprocessor.place(turn_up(points, self.up, preprocessor.up)).float()

    def forward(self, points: Tensor) -> tuple[Tensor, ...]:
        return (self.model.shape_features(self.prepare(points)),)

    def example(self, batch: int, seed: int) -> dict[str, Tensor]:
        """Random inputs. The points lie on a grid, so that there are ties to break."""
        generator = torch.Generator().manual_seed(seed)
        cells = torch.randint(128, (batch, self.num_points, 3), generator=generator)
        return {"points": cells * torch.tensor([2, 3, 1]) / 128}

    def names(self) -> dict[str, list[str]]:
        """Of what the inputs and outputs number."""
        if "scores" not in self.outputs:
            return {}
        return {"classes": class_names(self.model, self.model.dataset_meta)}


class Classifying(Pipeline):
    outputs = ("scores", "features")

    def forward(self, points: Tensor) -> tuple[Tensor, ...]:
        logits, features = self.model.logits_and_features(self.prepare(points))
        return logits.softmax(1), features


class Segmenting(Pipeline):
    outputs = ("scores",)

    @property
    def takes_category(self) -> bool:
        return len(self.model.category_parts) > 1

    def forward(self, points: Tensor, category: Tensor | None = None) -> tuple[Tensor, ...]:
        if category is None:
            category = points.new_zeros(points.shape[0], dtype=torch.long)
        return (self.model.point_scores(self.prepare(points), category),)

    def example(self, batch: int, seed: int) -> dict[str, Tensor]:
        inputs = super().example(batch, seed)
        if self.takes_category:
            inputs["category"] = (seed + torch.arange(batch)) % len(self.model.category_parts)
        return inputs

    def names(self) -> dict[str, list[str]]:
        names = super().names()
        if self.takes_category:
            names["categories"] = self.model.dataset_meta["classes"]
        return names


class Detecting(Pipeline):
    outputs = ("scores", "boxes")

    def forward(self, points: Tensor) -> tuple[Tensor, ...]:
        proposals, _ = self.model.propose(self.prepare(points))
        boxes = turn_boxes_up(proposals.boxes[-1], self.model.data_preprocessor.up, self.up)
        return proposals.scores()[0], boxes


def build_pipeline(model: nn.Module, up: str) -> Pipeline:
    kinds = {Classifier: Classifying, Segmentor: Segmenting, Detector: Detecting}
    kind = next((kind for task, kind in kinds.items() if isinstance(model, task)), Pipeline)
    return kind(model, up)
