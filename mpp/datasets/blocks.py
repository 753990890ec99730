"""Training on scenes, by blocks drawn at random."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from mpp.datasets.cache import Fields, load_packed
from mpp.datasets.scenes import SceneDataset
from mpp.datasets.tilers import Tiler
from mpp.errors import UserError, naming


class SceneBlocks:
    """A sample is a new block from one scene. A batch also has the split's `class_shares`.

    A scene that gives many blocks is arranged once and kept in the cache, so that a block reads
    only its own part of the disk. No scene stays in memory.
    """

    def __init__(self, scenes: SceneDataset, tiler: Tiler) -> None:
        self.scenes, self.tiler, self.packs = scenes, tiler, dict[int, str]()
        self.metainfo, self.split, self.caveat = scenes.metainfo, scenes.split, scenes.caveat
        self.name = type(scenes).__name__
        self.origin = ", ".join(
            filter(None, [f"{len(scenes):,} scenes of {self.name}", scenes.origin])
        )
        counts = self._count_labels()  # (scenes, 1 + classes), the ignored first
        blocks = np.maximum(counts.sum(1) // tiler.num_points, 1)
        if tiler.blocks_per_scene:
            blocks[:] = tiler.blocks_per_scene
        self.owners = np.repeat(np.arange(len(scenes)), blocks)
        totals = counts[:, 1:].sum(0)
        self.shares = torch.tensor(totals / max(totals.sum(), 1), dtype=torch.float32)

    def __len__(self) -> int:
        return len(self.owners)

    def get_batch(self, indices: Sequence[int]) -> dict[str, Tensor]:
        rng = np.random.default_rng(np.random.randint(2**31))  # the loader has seeded NumPy
        points, labels = [], []
        for owner in self.owners[list(indices)].tolist():
            cloud = self._arranged(owner)
            block = self.tiler.draw(cloud, rng)
            points.append(block.points)
            labels.append(cloud["point_labels"][block.rows])
        return {
            "points": torch.from_numpy(np.stack(points)),
            "point_labels": torch.from_numpy(np.stack(labels)),
            "class_shares": self.shares,
            "index": torch.tensor(indices),
        }

    def _load(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        points, labels = self.scenes.load(index)
        if labels is None:
            raise UserError(f"{self.scenes.names[index]} has no labels to train on.")
        return points, labels.astype(np.int16)

    def _arranged(self, index: int) -> Fields:
        def arrange() -> Fields:
            scene = self._load(index)
            with naming(self.scenes.names[index]):
                return self.tiler.arrange(*scene)

        if self.tiler.blocks_per_scene:
            return arrange()
        try:  # only its path is kept, as each mapping holds a file open
            pack = np.load(self.packs[index], mmap_mode="r")
        except (KeyError, FileNotFoundError):  # the cache may be emptied during a run
            settings = {"scene": self.scenes.identity(index), "tiler": self.tiler.identity()}
            sources = self.scenes.sources(index)
            pack = load_packed(f"{self.name}/scene", settings, sources, None, lambda: [arrange()])
            self.packs[index] = str(pack.filename)
        records = np.asarray(pack)
        return {key: records[key] for key in records.dtype.names or ()}

    def _count_labels(self) -> np.ndarray:
        scenes, bins = range(len(self.scenes)), len(self.metainfo["point_classes"]) + 1

        def count() -> Iterator[Fields]:
            for index in scenes:
                packed = not self.tiler.blocks_per_scene  # then packing it now saves a reading
                labels = self._arranged(index)["point_labels"] if packed else self._load(index)[1]
                yield {"counts": np.bincount(labels + 1, minlength=bins)[None]}

        settings = {"scenes": [self.scenes.identity(index) for index in scenes]}
        sources = [path for index in scenes for path in self.scenes.sources(index)]
        name = f"{self.name}-{self.split}"
        return np.array(load_packed(name, settings, sources, len(scenes), count)["counts"])
