"""ShapeNet-55, as Point-BERT released it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from mpp.datasets.base import ObjectDataset
from mpp.datasets.cache import Fields
from mpp.datasets.release import find_release, thin_clouds, up_axis
from mpp.datasets.splits import release_split
from mpp.errors import UserError
from mpp.io.lists import read_entries, read_file_list
from mpp.registry import DATASETS

_EXPECTED = """\
ShapeNet-55 is a folder with ShapeNet-55/train.txt, ShapeNet-55/test.txt (for validation only)
and shapenet_pc/<synset>-<model>.npy. Accept the terms at https://shapenet.org, then follow
DATASET.md at https://github.com/lulutang0608/Point-BERT for the lists and the clouds."""
_CHUNK = 256


@DATASETS.register_module()
class ShapeNet55(ObjectDataset):
    """41,952 training and 10,518 test shapes of 8,192 points. The classes are synsets.

    Args:
        data_root: The folder that holds `ShapeNet-55/` and `shapenet_pc/`.
        num_points: How many points of each shape to keep, by farthest point sampling.
        up: The files' up axis, where it is not y and `up_axis.txt` does not say so.
    """

    def __init__(
        self,
        data_root: str = "data/ShapeNet55-34",
        split: str = "train",
        num_points: int = 1024,
        up: str | None = None,
    ) -> None:
        lists = ["ShapeNet-55/train.txt", f"ShapeNet-55/{release_split(split)}.txt"]
        root = find_release(data_root, [*lists, "shapenet_pc"], _EXPECTED)
        files = read_file_list(root / lists[1], root / "shapenet_pc")
        # The training list numbers the classes, so that a label means the same in every split.
        known = {_synset(entry) for entry in read_entries(root / lists[0])}
        classes = sorted(known) + sorted({_synset(file.name) for file in files} - known)
        label_of = {synset: label for label, synset in enumerate(classes)}

        def read() -> Iterator[Fields]:
            with ThreadPoolExecutor() as pool:  # reading and sampling both release the GIL
                for start in range(0, len(files), _CHUNK):
                    chunk = files[start : start + _CHUNK]
                    clouds = pool.map(lambda file: _read_cloud(file, num_points), chunk)
                    labels = [label_of[_synset(file.name)] for file in chunk]
                    yield {"points": np.stack(list(clouds)), "label": np.array(labels, np.int64)}

        super().__init__(
            split,
            classes=classes,
            up=up_axis(root, up, "y"),
            settings={"root": str(root), "num_points": num_points},
            sources=[root / lists[0], *files],
            count=len(files),
            read=read,
        )


def _synset(entry: str) -> str:
    return entry.replace("\\", "/").rpartition("/")[2].partition("-")[0]


def _read_cloud(file: Path, num_points: int) -> np.ndarray:
    try:
        # Mapping refuses pickles, and a header that claims more than the file holds.
        cloud = np.lib.format.open_memmap(file, mode="r")
    except (OSError, ValueError) as error:
        raise UserError(f"{file} is not a whole .npy array of numbers: {error}") from error
    return thin_clouds(np.asarray(cloud)[None], num_points, file)[0]
