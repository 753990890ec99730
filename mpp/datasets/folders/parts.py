"""A folder of objects with a label for each point."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mpp.datasets.cache import Fields
from mpp.datasets.folders.labels import PointLabels
from mpp.datasets.folders.objects import FolderShapes, pack_tree
from mpp.datasets.folders.tree import find_tree
from mpp.datasets.parts import labelled_record
from mpp.datasets.units import in_metres
from mpp.errors import check_positive
from mpp.io.reading import read_points
from mpp.registry import DATASETS

_FAR = 100  # sizes from the origin, beyond which float32 would blur a shape


@DATASETS.register_module()
class PartFolder(FolderShapes):
    """Shapes whose points' labels are numbered alike throughout, as in one category.

    Args:
        parts: The names of the labels from 0. None: the labels that the files have.
        max_points: A larger shape is cut to a random choice of this many.
        up: The files' up axis, where it is not z and `up_axis.txt` does not say so.
        label_field, ignore_labels: See `PointLabels`.
        trained: See `FileTree`. The runner sets it.
    """

    def __init__(
        self,
        data_root: str | None = None,
        parts: Sequence[str] | None = None,
        split: str = "train",
        max_points: int = 4096,
        up: str | None = None,
        label_field: str | None = None,
        ignore_labels: Sequence[int | str] = (),
        trained: dict | None = None,
    ) -> None:
        check_positive("max_points", max_points)
        self.tree = tree = find_tree(data_root, trained)
        split, rows = tree.select(split)
        labels = PointLabels(tree, label_field, ignore_labels, parts)

        def read(file: Path) -> Fields:
            points, parts = labels.read(cloud := read_points(file), is_scene=False)
            points = points * in_metres(cloud)  # its axes may have different units
            if np.abs(points[0]).max() > _FAR * np.ptp(points, axis=0).max():
                points = points - points[0]
            return labelled_record(0, points.astype(np.float32), parts, max_points)

        records = pack_tree("PartFolder", tree, {"max_points": max_points}, read, labels.identity())
        metainfo = {"classes": ["shape"], "up": tree.up(up), **labels.metainfo}
        metainfo["category_parts"] = [len(labels.labels)]
        super().__init__(split, records, rows, metainfo, f"{tree.origin}, {labels.origin}")
