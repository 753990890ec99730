"""PointDA-10: the same ten classes from ModelNet, ShapeNet and ScanNet."""

from pathlib import Path

import numpy as np
import torch

from mpp.datasets.base import ObjectDataset
from mpp.datasets.layouts import in_class_folders, in_hdf5
from mpp.datasets.release import find_release, thin_clouds, up_axis
from mpp.datasets.splits import release_split
from mpp.errors import UserError, unknown
from mpp.io.lists import read_file_list
from mpp.io.raw_arrays import read_npy
from mpp.ops import turn_up
from mpp.registry import DATASETS

CLASSES = "bathtub bed bookshelf cabinet chair lamp monitor plant sofa table".split()  # noqa: SIM905
# Each domain's up axis, and the sizes of its splits.
_DOMAINS = {
    "modelnet": ("z", (4183, 856)),
    "shapenet": ("y", (17378, 2492)),
    "scannet": ("y", (6110, 1769)),
}
_EXPECTED = """\
PointDA-10 is a folder with {modelnet,shapenet}/<class>/{train,test}/*.npy, and with
scannet/{train,test}_files.txt beside the .h5 files that they list.
The README at https://github.com/canqin001/PointDAN says where to get it."""


@DATASETS.register_module()
class PointDA10(ObjectDataset):
    """One domain's shapes.

    Args:
        domain: `modelnet`, `shapenet` or `scannet`.
        data_root: The folder that holds the three.
        num_points: How many to keep: of ModelNet the farthest, and of the others the first.
        up: The files' up axis, where it is not the domain's and its `up_axis.txt` does not say so.
    """

    usual_roots = ("data/PointDA_data",)

    def __init__(
        self,
        domain: str,
        data_root: str = usual_roots[0],
        split: str = "train",
        num_points: int = 1024,
        up: str | None = None,
    ) -> None:
        domain, part = domain.lower(), release_split(split)
        if domain not in _DOMAINS:
            raise unknown("PointDA-10 domain", domain, _DOMAINS)
        usual_up, sizes = _DOMAINS[domain]
        entries = [f"{part}_files.txt"] if domain == "scannet" else CLASSES
        root = find_release(data_root, [f"{domain}/{entry}" for entry in entries], _EXPECTED)
        if (root / "up_axis.txt").exists():
            raise UserError(
                f"The domains differ. Move {root / 'up_axis.txt'} into those it is for."
            )
        folder = root / domain
        up = up_axis(folder, up, usual_up)
        odd_plants = domain == "shapenet" and up == "y"  # the release has these alone z-up

        def load(file: Path) -> np.ndarray:
            cloud = thin_clouds(read_npy(file)[None], num_points, file, domain != "modelnet")[0]
            if odd_plants and file.parents[1].name == "plant":
                return turn_up(torch.from_numpy(cloud), "z", "y").numpy()
            return cloud

        if domain == "scannet":
            files = read_file_list(folder / entries[0], folder)
            shapes = in_hdf5(files, len(CLASSES), num_points, first_rows=True)
        else:
            shapes = in_class_folders(folder, CLASSES, part, ".npy", load, num_points)
        super().__init__(
            split,
            classes=CLASSES,
            up=up,
            settings={"root": str(folder), "num_points": num_points, "odd_plants": odd_plants},
            origin=f"the domain {domain}",
            official_sizes=sizes,
            **shapes._asdict(),
        )
