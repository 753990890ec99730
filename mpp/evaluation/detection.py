"""How well a model finds boxes. All scores are in percent."""

from logging import WARNING
from statistics import fmean

import numpy as np
import torch
import torch.nn.functional as F
from mmengine.logging import print_log
from torch import Tensor

from mpp.evaluation.base import Metric
from mpp.models import Detector
from mpp.ops import box_iou
from mpp.registry import METRICS

_THRESHOLDS = (25, 50)  # of the IoU, in percent
_SCORES = [f"{kind}{threshold}" for kind in ("ap", "ar") for threshold in _THRESHOLDS]


@METRICS.register_module()
class BoxAP(Metric):
    """`ap25`, `ap50`, `ar25`, `ar50`, and `ap25_<class>` and `ap50_<class>`, as in PASCAL VOC.

    Each predicted box is a detection of every class, with its score for that class. A detection
    hits the true box of its class that it overlaps most, if their IoU is above the threshold and
    no better detection has hit that box. The means leave out classes that have no true box.
    """

    default_prefix = "detection"

    @staticmethod
    def suits(model: object) -> bool:
        return isinstance(model, Detector)

    def measure(self, sample: dict) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores (K, C), the hits (K, C, thresholds), and the true boxes of each class (C,)."""
        scores, labels = sample["pred_class_scores"].float(), sample["box_labels"]
        of_class = labels == torch.arange(scores.shape[1])[:, None]  # (C, T)
        ious = box_iou(sample["pred_boxes"], sample["boxes"])[:, None].where(of_class, 0)
        best, targets = F.pad(ious, (0, 1)).max(-1)  # (K, C); the padding is for T = 0
        hits = [_first_claims(best > percent / 100, targets, scores) for percent in _THRESHOLDS]
        return scores.numpy(), torch.stack(hits, -1).numpy(), of_class.sum(1).numpy()

    def compute_metrics(self, results: list[tuple[np.ndarray, ...]]) -> dict[str, float]:
        scores, hits, counts = zip(*results, strict=True)
        all_scores, all_hits = np.concatenate(scores), np.concatenate(hits)
        names, totals = self.dataset_meta["box_classes"], np.sum(counts, 0)
        table = {
            names[c]: _class_scores(all_scores[:, c], all_hits[:, c], totals[c])
            for c in np.flatnonzero(totals)
        }
        if absent := ", ".join(name for name in names if name not in table):
            print_log(f"No box is of {absent}. The means leave them out.", "current", WARNING)
        means = {key: fmean([row[key] for row in table.values()] or [0]) for key in _SCORES}
        print_log(_tabulate([*table.items(), ("mean", means)]), "current")
        return means | {
            f"ap{percent}_{name}": row[f"ap{percent}"]
            for percent in _THRESHOLDS
            for name, row in table.items()
        }


def _first_claims(close: Tensor, targets: Tensor, scores: Tensor) -> Tensor:
    """Of the detections that are `close` to their targets, each target's best. All are (K, C)."""
    order = scores.flatten().argsort(descending=True, stable=True)
    claims = order[close.flatten()[order]]
    firsts = np.unique(targets.flatten()[claims].numpy(), return_index=True)[1]
    return (
        torch.zeros(close.numel(), dtype=torch.bool).index_fill(0, claims[firsts], 1).view_as(close)
    )


def _class_scores(scores: np.ndarray, hits: np.ndarray, total: int) -> dict[str, float]:
    """From one class's detections, (D,) and (D, thresholds), and its number of true boxes."""
    order = np.argsort(-scores)
    # Equal scores make one step of the curve, so the order of the samples does not matter.
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    found = hits[order].cumsum(0)[ends]  # (steps, thresholds)
    envelope = np.maximum.accumulate((found / (ends[:, None] + 1))[::-1])[::-1]
    areas = (envelope * np.diff(found, axis=0, prepend=0)).sum(0)
    return dict(zip(_SCORES, (100 * np.append(areas, hits.sum(0)) / total).tolist(), strict=True))


def _tabulate(rows: list[tuple[str, dict[str, float]]]) -> str:
    width = max(len(name) for name, _ in rows)
    lines = [" " * width + "".join(f"{key.upper():>7}" for key in _SCORES)]
    lines += [f"{name:{width}}" + "".join(f"{v:7.1f}" for v in row.values()) for name, row in rows]
    return "\n".join(["Boxes by class:", *lines])
