"""How well a model classifies."""

import numpy as np

from mpp.datasets.release import check_labels
from mpp.evaluation.base import Metric
from mpp.models import Classifier
from mpp.registry import METRICS


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, num_classes: int) -> np.ndarray:
    """Counts (num_classes, num_classes), with a row for each true class."""
    truth = check_labels(truth, num_classes, "The data set")
    counts = np.bincount(truth * num_classes + predicted, minlength=num_classes**2)
    return counts.reshape(num_classes, num_classes)


@METRICS.register_module()
class Accuracy(Metric):
    """In percent: `top1` over all shapes, and `mean_class` over the classes that have any.

    With voting, also `top1_voted` and `mean_class_voted`.
    """

    default_prefix = "accuracy"

    @staticmethod
    def suits(model: object) -> bool:
        return isinstance(model, Classifier)

    def measure(self, sample: dict) -> list[int]:
        return [int(sample[key]) for key in ("label", "pred_label", "voted_label") if key in sample]

    def compute_metrics(self, results: list[list[int]]) -> dict[str, float]:
        truth, *answers = np.array(results).T
        scores = {}
        for suffix, predicted in zip(("", "_voted"), answers, strict=False):
            counts = confusion_matrix(truth, predicted, len(self.dataset_meta["classes"]))
            right, sizes = counts.diagonal(), counts.sum(1)
            scores[f"top1{suffix}"] = float(100 * right.sum() / sizes.sum())
            scores[f"mean_class{suffix}"] = float(
                100 * np.mean(right[sizes > 0] / sizes[sizes > 0])
            )
        return scores
