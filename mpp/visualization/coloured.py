"""Labelled clouds for other viewers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mpp.io.cloud import COLOURS, Cloud
from mpp.io.writing import write_points
from mpp.visualization.palette import label_colours


def save_labelled(
    path: Path,
    cloud: Cloud,
    labels: np.ndarray,
    names: Sequence[str],
    ids: Sequence[int] | None = None,
) -> None:
    """Adds each point's `label`, and its colour if it has none. The comments are the legend.

    `labels` index the `names`, or are -1. They are written as their `ids`, if any.
    """
    ids, colours = ids or range(len(names)), label_colours(np.arange(len(names)))
    legend = [f"label {ids[i]} #{colours[i].tobytes().hex()} {n}" for i, n in enumerate(names)]
    fields = {"label": np.array([*ids, -1], np.int32)[labels]}
    if path.suffix.lower() == ".csv":  # which has no comments
        fields["label_name"] = np.array([*names, ""])[labels]
    if _shows_its_labels(cloud):  # an earlier prediction's colours would belie the new legend
        cloud = replace(cloud, fields={k: v for k, v in cloud.fields.items() if k not in COLOURS})
    if cloud.fields.keys().isdisjoint(COLOURS):
        fields = dict(zip(COLOURS, label_colours(labels).T, strict=True)) | fields
    write_points(path, cloud, fields, legend)


def _shows_its_labels(cloud: Cloud) -> bool:
    if not {"label", *COLOURS} <= cloud.fields.keys() or cloud.fields["label"].dtype.kind != "i":
        return False
    own = np.column_stack([cloud.fields[name] for name in COLOURS])
    return np.array_equal(own, label_colours(cloud.fields["label"]))
