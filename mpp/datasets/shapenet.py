"""ShapeNet-55, as Point-BERT released it."""

from mpp.datasets.base import ObjectDataset
from mpp.datasets.layouts import pack_clouds
from mpp.datasets.release import find_release, up_axis
from mpp.datasets.splits import release_split
from mpp.io.lists import read_entries, read_file_list
from mpp.io.raw_arrays import read_npy
from mpp.registry import DATASETS

_EXPECTED = """\
ShapeNet-55 is a folder with ShapeNet-55/train.txt, ShapeNet-55/test.txt (for validation only)
and shapenet_pc/<synset>-<model>.npy. Accept the terms at https://shapenet.org, then follow
DATASET.md at https://github.com/lulutang0608/Point-BERT for the lists and the clouds."""


@DATASETS.register_module()
class ShapeNet55(ObjectDataset):
    """41,952 training and 10,518 test shapes of 8,192 points. The classes are synsets.

    Args:
        data_root: The folder that holds `ShapeNet-55/` and `shapenet_pc/`.
        num_points: How many points of each shape to keep, by farthest point sampling.
        up: The files' up axis, where it is not y and `up_axis.txt` does not say so.
    """

    usual_roots = ("data/ShapeNet55-34",)

    def __init__(
        self,
        data_root: str = usual_roots[0],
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
        labels = [label_of[_synset(file.name)] for file in files]
        super().__init__(
            split,
            classes=classes,
            up=up_axis(root, up, "y"),
            settings={"root": str(root), "num_points": num_points},
            sources=[root / lists[0], *files],
            count=len(files),
            read=lambda: pack_clouds(files, labels, read_npy, num_points),
            official_sizes=(41952, 10518),
        )


def _synset(entry: str) -> str:
    return entry.replace("\\", "/").rpartition("/")[2].partition("-")[0]
