"""What the metrics share."""

from collections.abc import Sequence
from typing import Any

from mmengine.evaluator import BaseMetric


class Metric(BaseMetric):
    """Keeps one result for each sample, so that mmengine counts each once over all ranks."""

    def __init__(self, prefix: str | None = None) -> None:
        # "gpu" gathers through the process group, gloo too; "cpu" needs a shared folder.
        super().__init__(collect_device="gpu", prefix=prefix)

    def measure(self, sample: dict) -> Any:
        """What `compute_metrics` needs of one sample's prediction."""
        raise NotImplementedError

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        self.results.extend(map(self.measure, data_samples))
