"""What the metrics share."""

from collections.abc import Sequence
from typing import Any

from mmengine.evaluator import BaseMetric

from mpp.errors import UserError
from mpp.models.settings import checked
from mpp.registry import METRICS, is_ours


class Metric(BaseMetric):
    """Keeps one result for each sample, so that mmengine counts each once over all ranks."""

    @checked
    def __init__(self, prefix: str | None = None) -> None:
        # "gpu" gathers through the process group, gloo too; "cpu" needs a shared folder.
        super().__init__(collect_device="gpu", prefix=prefix)

    @staticmethod
    def suits(model: Any) -> bool:
        """Whether one of our models predicts what this measures."""
        return True

    def check_model(self, model: Any) -> None:
        """A run asks at its start, as it may first validate hours later."""
        if is_ours(type(model)) and not self.suits(model):
            known = METRICS.module_dict.items()
            names = [name for name, kind in known if is_ours(kind) and kind.suits(model)]
            raise UserError(
                f"The metric {type(self).__name__} cannot score this {type(model).__name__}. In "
                f"val_evaluator and test_evaluator, use {' or '.join(names)}."
            )

    def measure(self, sample: dict) -> Any:
        """What `compute_metrics` needs of one sample's prediction."""
        raise NotImplementedError

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        self.results.extend(map(self.measure, data_samples))
