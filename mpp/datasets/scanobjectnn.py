"""ScanObjectNN: objects cut from real indoor scans."""

from pathlib import Path

from mpp.datasets.base import ObjectDataset
from mpp.datasets.layouts import in_hdf5
from mpp.datasets.release import find_release, first_present, up_axis
from mpp.datasets.splits import release_split
from mpp.errors import unknown
from mpp.registry import DATASETS

CLASSES = """bag bin box cabinet chair desk display door shelf table bed pillow sink sofa toilet
    """.split()  # noqa: SIM905
# Two variants differ only in their folder, so a variant is never told from the files at hand.
_VARIANTS = {
    "OBJ-BG": ("main_split/{}_objectdataset.h5", (2309, 581)),
    "OBJ-ONLY": ("main_split_nobg/{}_objectdataset.h5", (2309, 581)),
    "PB-T50-RS": ("main_split/{}_objectdataset_augmentedrot_scale75.h5", (11416, 2882)),
}
_EXPECTED = """\
ScanObjectNN is h5_files.zip, unpacked: a folder with main_split/ and main_split_nobg/.
Ask its authors for it, as https://hkust-vgd.github.io/scanobjectnn/ describes."""


@DATASETS.register_module()
class ScanObjectNN(ObjectDataset):
    """Shapes of 2,048 points in 15 classes.

    Args:
        variant: `OBJ-BG`, `OBJ-ONLY` or `PB-T50-RS`.
        data_root: The folder that holds `main_split/`, or the one above `h5_files/`.
        num_points: How many points of each shape to keep, by farthest point sampling. None: all.
        up: The files' up axis, where it is not y and `up_axis.txt` does not say so.
    """

    usual_roots = ("data/ScanObjectNN", "data/h5_files")

    def __init__(
        self,
        variant: str,
        data_root: str | None = None,
        split: str = "train",
        num_points: int | None = None,
        up: str | None = None,
    ) -> None:
        name = variant.upper().replace("_", "-")
        if name not in _VARIANTS:
            raise unknown("ScanObjectNN variant", variant, _VARIANTS)
        pattern, sizes = _VARIANTS[name]
        data_root = data_root or first_present(self.usual_roots)
        entry = pattern.format("training" if release_split(split) == "train" else "test")
        if Path(data_root, "h5_files").expanduser().is_dir():
            entry = f"h5_files/{entry}"
        root = find_release(data_root, [entry], _EXPECTED)
        super().__init__(
            split,
            classes=CLASSES,
            up=up_axis((root / entry).parents[1], up, up_axis(root, up, "y")),
            settings={"root": str(root), "variant": name, "num_points": num_points},
            origin=f"the variant {name}",
            official_sizes=sizes,
            **in_hdf5([root / entry], len(CLASSES), num_points)._asdict(),
        )
