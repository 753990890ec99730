"""How well a model does its pretraining task."""

from statistics import fmean

import numpy as np

from mpp.errors import UserError
from mpp.evaluation.base import Metric
from mpp.models import MaskPoint, PointMPP
from mpp.models.selfsup.base import MaskedPretrainer
from mpp.registry import METRICS


@METRICS.register_module()
class PretextLoss(Metric):
    """The mean of each loss, and their sum as `loss`."""

    default_prefix = "pretext"

    @staticmethod
    def suits(model: object) -> bool:
        return isinstance(model, MaskedPretrainer)

    def measure(self, sample: dict) -> dict[str, float]:
        losses = {name: float(value) for name, value in sample.items() if name.startswith("loss")}
        if not losses:
            raise UserError("This model predicts no `loss...`. Remove the metric PretextLoss.")
        return losses

    def compute_metrics(self, results: list[dict[str, float]]) -> dict[str, float]:
        losses = {name: fmean(result[name] for result in results) for name in results[0]}
        return {"loss": sum(losses.values()), **losses}


@METRICS.register_module()
class PositionError(Metric):
    """The error of the hidden centres, in the model's frame.

    `mse` is per coordinate, and `distance` Euclidean. `mse_mean_guess` is the score of the best
    constant answer: the mean of all the hidden centres.
    """

    default_prefix = "position"

    @staticmethod
    def suits(model: object) -> bool:
        return isinstance(model, PointMPP)

    def measure(self, sample: dict) -> np.ndarray:
        truth = sample["centres"][sample["hidden"]]
        return np.stack([sample["pred_centres"].numpy(), truth.numpy()])  # (2, M, 3)

    def compute_metrics(self, results: list[np.ndarray]) -> dict[str, float]:
        predicted, truth = np.concatenate(results, axis=1, dtype=np.float64)
        return {
            "mse": float(np.square(predicted - truth).mean()),
            "distance": float(np.linalg.norm(predicted - truth, axis=1).mean()),
            "mse_mean_guess": float(truth.var(axis=0).mean()),
        }


@METRICS.register_module()
class OccupancyAccuracy(Metric):
    """The percentage of the unambiguous queries that are classified rightly.

    `accuracy_common_guess` is that of always giving the commoner answer.
    """

    default_prefix = "occupancy"

    @staticmethod
    def suits(model: object) -> bool:
        return isinstance(model, MaskPoint)

    def measure(self, sample: dict) -> list[int]:
        real = sample["real"][sample["counted"]]
        called_real = sample["pred_occupancy"][sample["counted"]] > 0.5
        return [len(real), int(real.sum()), int((called_real == real).sum())]

    def compute_metrics(self, results: list[list[int]]) -> dict[str, float]:
        total, real, right = np.sum(results, 0).tolist()
        return {
            "accuracy": 100 * right / total,
            "accuracy_common_guess": 100 * max(real, total - real) / total,
        }
