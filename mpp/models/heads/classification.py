"""The classification heads of Point-MAE, Point-MPP and MaskPoint."""

from itertools import pairwise

from torch import Tensor, nn

from mpp.models.layers.precision import full_precision, widen
from mpp.models.layers.shared_batch_norm import SharedBatchNorm
from mpp.models.settings import Count, Counts, Rate, checked
from mpp.registry import MODELS


@MODELS.register_module()
class ClassificationHead(nn.Sequential):
    """Two pooled vectors (B, 2 x width) -> logits (B, num_classes), never in mixed precision."""

    @checked
    def __init__(
        self,
        width: Count,
        num_classes: Count,
        hidden: Counts = (256, 256),
        dropout: Rate = 0.5,
        norm: bool = True,
    ) -> None:
        super().__init__()
        self.num_classes = num_classes
        widths = [2 * width, *hidden]
        for before, after in pairwise(widths):
            norms = [SharedBatchNorm(after)] if norm else []
            self.extend([nn.Linear(before, after), *norms, nn.ReLU(), nn.Dropout(dropout)])
        self.append(nn.Linear(widths[-1], num_classes))

    def forward(self, pooled: Tensor) -> Tensor:
        with full_precision(pooled):
            return super().forward(widen(pooled))
