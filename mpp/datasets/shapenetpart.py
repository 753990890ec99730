"""ShapeNetPart, in both of its layouts."""

import json
from itertools import accumulate, chain
from pathlib import Path, PureWindowsPath

from mpp.datasets.base import ObjectDataset
from mpp.datasets.parts import LabelledShape, in_labelled_files, read_pair
from mpp.datasets.release import check_point_labels, find_release, first_present, up_axis
from mpp.datasets.splits import release_split
from mpp.errors import UserError
from mpp.io.lists import check_present, read_text
from mpp.io.raw_arrays import read_table
from mpp.registry import DATASETS

# Each synset's category, and how many parts it has. Parts are numbered through them in this order.
CATEGORIES = {
    "02691156": ("airplane", 4),
    "02773838": ("bag", 2),
    "02954340": ("cap", 2),
    "02958343": ("car", 4),
    "03001627": ("chair", 4),
    "03261776": ("earphone", 3),
    "03467517": ("guitar", 3),
    "03624134": ("knife", 2),
    "03636649": ("lamp", 4),
    "03642806": ("laptop", 2),
    "03790512": ("motorbike", 6),
    "03797390": ("mug", 2),
    "03948459": ("pistol", 3),
    "04099429": ("rocket", 3),
    "04225987": ("skateboard", 3),
    "04379243": ("table", 3),
}
_FIRST_PART = list(accumulate((count for _, count in CATEGORIES.values()), initial=0))
_EXPECTED = """\
ShapeNetPart is a folder with train_test_split/shuffled_{train,val,test}_file_list.json, and with
<synset>/<shape>.txt or <synset>/{points,points_label}/<shape>.{pts,seg}.
`mpp data prepare shapenetpart` fetches or unpacks it."""


@DATASETS.register_module()
class ShapeNetPart(ObjectDataset):
    """13,998 training and 2,874 test shapes in 16 categories, with 50 parts.

    `train` is the release's training and validation lists together, as in the papers.

    Args:
        data_root: The release's folder, if it is not at one of its usual places under `data/`.
        max_points: A larger shape is cut to a random choice of this many.
        up: The files' up axis, where it is not y and `up_axis.txt` does not say so.
    """

    usual_roots = (
        "data/shapenetcore_partanno_segmentation_benchmark_v0_normal",
        "data/shapenetcore_partanno_segmentation_benchmark_v0",
    )

    def __init__(
        self,
        data_root: str | None = None,
        split: str = "train",
        max_points: int = 3072,
        up: str | None = None,
    ) -> None:
        data_root = data_root or first_present(self.usual_roots)
        names = ["train", "val"] if release_split(split) == "train" else ["test"]
        lists = [f"train_test_split/shuffled_{name}_file_list.json" for name in names]
        root = find_release(data_root, lists, _EXPECTED)
        paired = any(root.glob("*/points_label"))
        patterns = ["points/{}.pts", "points_label/{}.seg"] if paired else ["{}.txt"]
        found: dict[tuple[str, str], list[Path]] = {}  # a shape that is listed twice counts once
        for listing in lists:
            listed = {
                (synset, name): [root / synset / pattern.format(name) for pattern in patterns]
                for synset, name in _read_list(root / listing)
            }
            check_present(list(chain(*listed.values())), root / listing, root)
            found |= listed
        shapes = [(synset, files) for (synset, _), files in found.items()]

        def load(place: int) -> LabelledShape:
            synset, files = shapes[place]
            category = list(CATEGORIES).index(synset)
            parts = range(*_FIRST_PART[category : category + 2])
            if paired:  # these count from 1 in each category
                points, labels = read_pair(files[0], files[1], range(1, len(parts) + 1))
                return category, points, labels - 1 + parts.start
            table = read_table(files[0])
            if table.shape[1] != 7:
                raise UserError(
                    f"{files[0]} has {table.shape[1]} columns, not the 7 of xyz, normal and part."
                )
            return category, table, check_point_labels(table[:, 6], len(table), parts, files[0])

        super().__init__(
            split,
            classes=[name for name, _ in CATEGORIES.values()],
            up=up_axis(root, up, "y"),
            settings={"root": str(root), "max_points": max_points},
            origin=".pts and .seg files" if paired else "text files",
            official_sizes=(13998, 2874),
            parts={name: list(map(str, range(1, n + 1))) for name, n in CATEGORIES.values()},
            **in_labelled_files([files for _, files in shapes], load, max_points)._asdict(),
        )


def _read_list(path: Path) -> list[tuple[str, str]]:
    """Each shape's synset and name."""
    text = read_text(path)
    try:
        entries = json.loads(text)
        shapes = [(entry.parent.name, entry.name) for entry in map(PureWindowsPath, entries)]
    except (ValueError, TypeError, RecursionError) as error:
        raise UserError(f"{path} should be a JSON list of shapes' paths: {error}") from error
    for synset, name in shapes:
        if synset not in CATEGORIES:
            raise UserError(f"{path} lists {name!r} under {synset!r}, not a ShapeNetPart synset.")
    return shapes
