"""A label for each point."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mpp.apis.inference.base import Inferencer, Result, check_has_shape
from mpp.errors import UserError, unknown
from mpp.io.cloud import Cloud
from mpp.models import Segmentor


class SegmentationInferencer(Inferencer):
    """Gives `pred_point_labels`, for each row of the input an index of `names`, or else -1.

    Where the training files numbered their labels otherwise, `pred_point_ids` has their numbers.

    Args:
        category: Of the shapes, where the model has several.
    """

    task = Segmentor

    def __init__(self, *args: Any, category: str | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        self.category = None
        if self.model.category_parts:
            numbers = range(len(self.model.category_parts))
            categories = [str(name).lower() for name in self.meta.get("classes", numbers)]
            if category is None and len(categories) > 1:
                raise UserError(f"This model needs --category, one of: {', '.join(categories)}.")
            if (category := (category or categories[0]).lower()) not in categories:
                raise unknown("category", category, categories)
            self.category = categories.index(category)
        elif category:
            raise UserError("This model has no categories. Leave --category out.")

    def prepare(self, cloud: Cloud) -> Result:
        points, nearest = self.surface(cloud)
        if not self.takes_scenes:
            check_has_shape(points)
        with self.at_precision():
            labels = self.model.label_cloud(points, self.category)[nearest]
        result = {"counts": self.count(labels), "pred_point_labels": cloud.lined_up(labels, -1)}
        if ids := self.meta.get("label_ids"):
            result["pred_point_ids"] = cloud.lined_up(np.array(ids)[labels], -1)
        return result

    def predict(self, clouds: Sequence[Cloud], prepared: Sequence[Result]) -> Sequence[Result]:
        return prepared
