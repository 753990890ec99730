"""Labelled clouds for other viewers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mpp.io.cloud import COLOURS, Cloud
from mpp.io.writing import write_points
from mpp.visualization.palette import label_colours


def save_labelled_ply(
    path: Path, points: np.ndarray, labels: np.ndarray, names: Sequence[str]
) -> None:
    """Each point has its `label` and that label's colour. The header's comments are the legend."""
    colours = label_colours(np.arange(len(names)))
    legend = [f"label {i} #{colours[i].tobytes().hex()} {name}" for i, name in enumerate(names)]
    fields = dict(zip(COLOURS, label_colours(labels).T, strict=True), label=labels.astype(np.int32))
    write_points(path, Cloud(points), fields, legend)
