"""A folder of scans with a label for each point."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mpp.datasets.cache import Fields, load_packed
from mpp.datasets.doubts import find_doubt
from mpp.datasets.folders.labels import PointLabels
from mpp.datasets.folders.tree import find_tree
from mpp.datasets.scenes import Scene, SceneDataset
from mpp.datasets.splits import release_split
from mpp.datasets.tilers.sizes import scene_bounds
from mpp.datasets.units import in_metres
from mpp.errors import UserError, naming
from mpp.io.cloud import Cloud
from mpp.io.reading import read_points
from mpp.registry import DATASETS

# Of a lone scan, as shares of its points along its longer side.
_STRIPS = {"train": (0, 0.8), "fit": (0, 0.7), "val": (0.7, 0.8), "test": (0.8, 1)}
_JUDGED = 5  # files, for the up axis and the unit


@DATASETS.register_module()
class SceneFolder(SceneDataset):
    """Scans of any size. A lone one is cut into strips, the last of which is for testing.

    Args:
        units: Those of the files that state none. None: metres.
        up: The files' up axis, where it is not z and `up_axis.txt` does not say so.
        label_field, ignore_labels: See `PointLabels`.
        trained: See `FileTree`. The runner sets it.
    """

    def __init__(
        self,
        data_root: str | None = None,
        split: str = "train",
        units: str | None = None,
        up: str | None = None,
        label_field: str | None = None,
        ignore_labels: Sequence[int | str] = (),
        trained: dict | None = None,
    ) -> None:
        self.tree = tree = find_tree(data_root, trained)
        self.units, self.strip, origin = units, None, tree.origin
        if tree.is_lone:
            release_split(split)
            self.strip, rows = _STRIPS[split], np.zeros(1, int)
            start, end = self.strip
            origin = f"{tree.root / tree.names[0]}, {start:.0%} to {end:.0%} along its longer side"
        else:
            split, rows = tree.select(split)
        self.files = [tree.root / tree.names[row] for row in rows]
        self.labels = PointLabels(tree, label_field, ignore_labels, check=_check_size, units=units)
        super().__init__(
            split,
            names=[tree.names[row] for row in rows],
            classes=self.labels.metainfo["point_classes"],
            up=tree.up(up),
            origin=f"{origin}, {self.labels.origin}",
        )
        self.metainfo |= self.labels.metainfo | ({"units": units} if units else {})
        self._check_assumed(up_is_stated=bool(up) or (tree.root / "up_axis.txt").exists())

    def read(self, index: int) -> Scene:
        cloud = read_points(self.files[index])
        with naming(self.files[index]):
            points, labels = self.labels.read(cloud, is_scene=True)
            scene = Scene(points * in_metres(cloud, self.units), labels)  # in float64, for surveys
            return self._cut(scene, *self.strip) if self.strip else scene

    def sources(self, index: int) -> list[Path]:
        return list(filter(None, [self.files[index], self.labels.sidecars.get(self.files[index])]))

    def identity(self, index: int) -> list:
        return [*super().identity(index), self.units, self.strip, self.labels.identity()]

    def _check_assumed(self, up_is_stated: bool) -> None:
        """The files share an axis and a unit, so most must raise a doubt: a hall may be one."""
        root, names = self.tree.root, self.tree.names
        files = [root / name for name in names[:: math.ceil(len(names) / _JUDGED)]]
        given = self.metainfo["up"], self.units, up_is_stated

        def read() -> Iterator[Fields]:
            yield {"doubt": np.array([find_doubt(read_points(file), *given) for file in files])}

        found = load_packed("SceneDoubts", {"root": str(root), "given": given}, files, None, read)
        doubts = [f"{file}: {d}" for file, d in zip(files, found["doubt"], strict=True) if d]
        if len(doubts) > len(files) / 2:
            raise UserError(doubts[0])

    def _cut(self, scene: Scene, start: float, end: float) -> Scene:
        ground = np.delete(scene.points, "xyz".index(self.metainfo["up"]), axis=1)
        order = ground[:, np.ptp(ground, axis=0).argmax()].argsort(kind="stable")
        rows = np.sort(order[round(start * len(order)) : round(end * len(order))])
        if not len(rows):
            raise UserError(f"Its {len(order)} points are too few to hold some out.")
        assert scene.labels is not None
        return Scene(scene.points[rows], scene.labels[rows])


def _check_size(cloud: Cloud, units: str | None) -> None:
    scene_bounds(cloud.xyz * in_metres(cloud, units))
