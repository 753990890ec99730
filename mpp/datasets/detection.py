"""What the data sets for detection share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mpp.datasets.scenes import NamedScenes
from mpp.ops import turn_boxes_up, turn_up


class BoxedScene(NamedTuple):
    points: np.ndarray  # (N, 3), in metres
    boxes: np.ndarray  # (K, 6): centre and full size
    box_labels: np.ndarray  # (K,)


class BoxDataset(NamedScenes):
    """Whole scenes with a box around each object, served z-up.

    A batch has `index`, `points` (B, N, 3), `boxes` (B, K, 6) and `box_labels` (B, K). Smaller
    clouds are filled up with repeats, and `size` (B,) counts the rest. K is at least 1, and rows
    that hold no box have the label -1.

    Args:
        classes: The names of the boxes' classes, in label order.
        up: The up axis of the files.
    """

    def __init__(
        self,
        split: str,
        *,
        names: Sequence[str],
        classes: Sequence[str],
        up: str = "z",
        origin: str | None = None,
        caveat: str | None = None,
    ) -> None:
        super().__init__(split, names, {"box_classes": list(classes), "up": up}, origin)
        self.caveat = caveat

    def read(self, index: int) -> BoxedScene:
        """As the files have it, checked."""
        raise NotImplementedError

    def get_batch(self, indices: Sequence[int]) -> dict[str, Tensor]:
        scenes = list(map(self.read, indices))
        sizes = [len(scene.points) for scene in scenes]
        points = np.stack([np.resize(s.points, (max(sizes), 3)) for s in scenes], dtype=np.float32)
        boxes, labels = pad_boxes(scenes, max(1, *(len(scene.boxes) for scene in scenes)))
        return {
            "index": torch.tensor(indices),
            "points": turn_up(torch.from_numpy(points), self.metainfo["up"], "z"),
            "size": torch.tensor(sizes),
            "boxes": turn_boxes_up(torch.from_numpy(boxes), self.metainfo["up"], "z"),
            "box_labels": torch.from_numpy(labels),
        }


def pad_boxes(scenes: Sequence[BoxedScene], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Boxes (B, rows, 6), and labels (B, rows) that are -1 after a scene's own."""
    boxes = np.zeros((len(scenes), rows, 6), np.float32)
    labels = np.full((len(scenes), rows), -1, np.int64)
    for place, scene in enumerate(scenes):
        count = len(scene.boxes)
        boxes[place, :count], labels[place, :count] = scene.boxes, scene.box_labels
    return boxes, labels
