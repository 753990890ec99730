"""How well a model labels points. All scores are in percent."""

from logging import WARNING
from statistics import fmean

import numpy as np
from mmengine.logging import print_log

from mpp.evaluation.accuracy import confusion_matrix
from mpp.evaluation.base import Metric
from mpp.models import Segmentor
from mpp.registry import METRICS


def _confusions(sample: dict, num_classes: int) -> np.ndarray:
    truth, predicted = sample["point_labels"].numpy(), sample["pred_point_labels"].numpy()
    return confusion_matrix(truth[truth != -1], predicted[truth != -1], num_classes)


def _ratio(part: np.ndarray, whole: np.ndarray, empty: float) -> np.ndarray:
    return 100 * np.where(whole > 0, part / np.maximum(whole, 1), empty)


def _iou(counts: np.ndarray, empty: float) -> np.ndarray:
    """Each class's, and `empty` for one that is in neither truth nor prediction."""
    return _ratio(counts.diagonal(), counts.sum(0) + counts.sum(1) - counts.diagonal(), empty)


@METRICS.register_module()
class PartIoU(Metric):
    """A shape's IoU is the mean over its category's parts. One that is rightly absent scores 1.

    `miou_instance` is the mean over shapes, `iou_<category>` that within a category, and
    `miou_class` the mean of those, over the categories that have any shape.
    """

    default_prefix = "parts"

    @staticmethod
    def suits(model: object) -> bool:
        return isinstance(model, Segmentor) and model.tiler is None

    def measure(self, sample: dict) -> tuple[int, float]:
        category, parts = int(sample["label"]), self.dataset_meta["category_parts"]
        first = sum(parts[:category])
        ious = _iou(_confusions(sample, sum(parts)), empty=1)
        return category, float(ious[first : first + parts[category]].mean())

    def compute_metrics(self, results: list[tuple[int, float]]) -> dict[str, float]:
        categories, ious = map(np.array, zip(*results, strict=True))
        names = self.dataset_meta["classes"]
        each = {
            f"iou_{names[c]}": float(ious[categories == c].mean()) for c in np.unique(categories)
        }
        return {"miou_instance": float(ious.mean()), "miou_class": fmean(each.values()), **each}


@METRICS.register_module()
class SceneIoU(Metric):
    """`oa`, `macc`, `miou` and `iou_<class>`, from one confusion matrix over all labelled points.

    As in the benchmarks, the means are over all classes, and a class with no points scores 0.
    """

    default_prefix = "scenes"

    @staticmethod
    def suits(model: object) -> bool:
        return isinstance(model, Segmentor)

    def measure(self, sample: dict) -> np.ndarray | None:
        if "point_labels" not in sample:
            return None
        return _confusions(sample, len(self.dataset_meta["point_classes"]))

    def compute_metrics(self, results: list[np.ndarray | None]) -> dict[str, float]:
        if not (labelled := [counts for counts in results if counts is not None]):
            return {}
        counts, names = np.sum(labelled, 0), self.dataset_meta["point_classes"]
        sizes, ious = counts.sum(1), _iou(counts, empty=0)
        if absent := [name for name, size in zip(names, sizes, strict=True) if not size]:
            print_log(f"No point is of {', '.join(absent)}. Each counts as 0.", "current", WARNING)
        return {
            "oa": float(_ratio(counts.trace(), sizes.sum(), empty=0)),
            "macc": float(_ratio(counts.diagonal(), sizes, empty=0).mean()),
            "miou": float(ious.mean()),
            **{f"iou_{name}": float(iou) for name, iou in zip(names, ious, strict=True)},
        }
