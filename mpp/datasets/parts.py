"""Shapes of unequal size with a label for each point."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from mpp.datasets.cache import Fields
from mpp.datasets.layouts import Shapes
from mpp.datasets.release import check_point_labels, thin_clouds
from mpp.errors import check_positive
from mpp.io.raw_arrays import read_table

LabelledShape = tuple[int, np.ndarray, np.ndarray]  # its category, points (N, 3) and labels (N,)


def labelled_record(
    category: int, points: np.ndarray, labels: np.ndarray, max_points: int
) -> Fields:
    """A shape gets `max_points` rows, and its `size` counts its own."""
    rows = np.arange(len(points))
    if len(rows) > max_points:  # a file may be sorted, so its first rows would not do
        rows = np.random.RandomState(0).permutation(rows)
    rows = np.resize(rows, (1, max_points))
    return {
        "points": points[rows],
        "point_labels": labels[rows].astype(np.int16),
        "label": np.array([category], np.int64),
        "size": np.array([min(len(points), max_points)], np.int64),
    }


def in_labelled_files(
    files: Sequence[Sequence[Path]], load: Callable[[int], LabelledShape], max_points: int
) -> Shapes:
    """`files` has those of each shape."""
    check_positive("max_points", max_points)

    def read() -> Iterator[Fields]:
        for place, sources in enumerate(files):
            category, points, labels = load(place)
            points = thin_clouds(points[None], None, sources[0])[0]
            yield labelled_record(category, points, labels, max_points)

    return Shapes([path for sources in files for path in sources], len(files), read)


def read_pair(points: Path, labels: Path, allowed: range) -> tuple[np.ndarray, np.ndarray]:
    """A .pts file and its .seg file."""
    cloud = read_table(points)
    return cloud, check_point_labels(read_table(labels), len(cloud), allowed, labels)
