"""ModelNet40, in each layout that it is shared in."""

from collections.abc import Iterator
from pathlib import Path

from mpp.datasets.base import ObjectDataset
from mpp.datasets.cache import Fields
from mpp.datasets.layouts import (
    Shapes,
    find_class_folders,
    in_class_folders,
    in_files,
    in_hdf5,
    pack_pickled,
)
from mpp.datasets.release import check_labels, find_release, first_present, up_axis
from mpp.datasets.splits import fraction_rows, release_split
from mpp.errors import UserError
from mpp.io.lists import check_present, read_entries, read_file_list
from mpp.io.meshes import sample_off
from mpp.io.pickles import read_pickle
from mpp.io.raw_arrays import read_table
from mpp.registry import DATASETS

CLASSES = """airplane bathtub bed bench bookshelf bottle bowl car chair cone cup curtain desk door
    dresser flower_pot glass_box guitar keyboard lamp laptop mantel monitor night_stand person piano
    plant radio range_hood sink sofa stairs stool table tent toilet tv_stand vase wardrobe xbox
    """.split()  # noqa: SIM905
_EXPECTED = """\
ModelNet40 is a folder in one of these layouts:
- shape_names.txt, train_files.txt, test_files.txt and the .h5 files that they list. This is
  modelnet40_ply_hdf5_2048.zip; https://github.com/charlesq34/pointnet says where to get it.
- modelnet40_{shape_names,train,test}.txt, with <class>/<shape>.txt or with
  modelnet40_{train,test}_8192pts_fps.dat. This is modelnet40_normal_resampled.
- <class>/{train,test}/<shape>.off, the meshes."""
_MESH_POINTS = 8192


@DATASETS.register_module()
class ModelNet40(ObjectDataset):
    """9,843 training and 2,468 test shapes in 40 classes. The layout is told from the files.

    Args:
        data_root: The release's folder, if it is not at one of its usual places under `data/`.
        num_points: How many points of each shape to keep, by farthest point sampling. None: all.
        up: The files' up axis, where it is not the layout's and `up_axis.txt` does not say so.
        fraction: The share of each class to keep, for training with few labels. It is seeded.
    """

    usual_roots = (
        "data/modelnet40_ply_hdf5_2048",
        "data/modelnet40_normal_resampled",
        "data/ModelNet/modelnet40_normal_resampled",
        "data/ModelNet40",
    )

    def __init__(
        self,
        data_root: str | None = None,
        split: str = "train",
        num_points: int | None = 1024,
        up: str | None = None,
        fraction: float = 1,
    ) -> None:
        data_root = data_root or first_present(self.usual_roots)
        root, part, usual_up = Path(data_root).expanduser().resolve(), release_split(split), "y"
        settings = {"root": str(root), "num_points": num_points}
        if any(root.glob("modelnet40_*.txt")) or any(root.glob("modelnet40_*.dat")):
            needed = ["modelnet40_shape_names.txt", f"modelnet40_{part}.txt"]
            find_release(data_root, needed, _EXPECTED)
            classes = _read_classes(root / needed[0])
            origin, shapes = _in_resampled(root / needed[1], classes, num_points)
        elif not any(root.glob("*.h5")) and (classes := find_class_folders(root)):
            origin, usual_up, count = "OFF meshes", "z", max(_MESH_POINTS, num_points or 0)
            settings["sampler"] = "Cloud.sample_faces"  # packs without it have other points
            shapes = in_class_folders(
                root, classes, part, ".off", lambda file: sample_off(file, count), num_points
            )
        else:
            needed = [f"{part}_files.txt", "shape_names.txt"]
            find_release(data_root, needed, _EXPECTED)
            origin, classes = "HDF5 files", _read_classes(root / needed[1])
            shapes = in_hdf5(read_file_list(root / needed[0], root), len(classes), num_points)
        super().__init__(
            split,
            classes=classes,
            up=up_axis(root, up, usual_up),
            settings=settings,
            origin=origin,
            official_sizes=(9843, 2468),
            **shapes._asdict(),
        )
        self.rows = self.rows[fraction_rows(fraction, self.records["label"][self.rows])]


def is_modelnet40(root: Path) -> bool:
    """Whether a folder is one of its releases, rather than a user's own classes."""
    marks = ("*.h5", "modelnet40_*.txt", "modelnet40_*.dat", "*_files.txt")
    return any(any(root.glob(mark)) for mark in marks) or find_class_folders(root) == CLASSES


def _read_classes(path: Path) -> list[str]:
    classes = read_entries(path)
    if len(classes) > len(CLASSES):  # a title line would shift every name by one
        raise UserError(
            f"{path} has {len(classes)} lines, starting with {classes[0]!r}. "
            "It should hold only ModelNet40's class names, one a line."
        )
    return classes


def _in_resampled(listing: Path, classes: list[str], num_points: int | None) -> tuple[str, Shapes]:
    """The shapes of `normal_resampled` that a list names: from the .dat cache, or else as text."""
    shapes = read_entries(listing)
    kinds = [shape.rpartition("_")[0] for shape in shapes]
    for shape, kind in zip(shapes, kinds, strict=True):
        if kind not in classes:
            raise UserError(
                f"{listing} lists {shape!r}, which is not <class>_<number> for a class in "
                "modelnet40_shape_names.txt."
            )
    labels = [classes.index(kind) for kind in kinds]
    lists = [listing, listing.with_name("modelnet40_shape_names.txt")]
    dat = listing.with_name(f"{listing.stem}_8192pts_fps.dat")

    def read_dat() -> Iterator[Fields]:
        content = read_pickle(dat)
        if not isinstance(content, list | tuple) or len(content) != 2:
            raise UserError(f"{dat} should hold a pair: the clouds, and their labels.")
        stored = check_labels(content[1], len(classes), dat)
        if stored.tolist() != labels or len(content[0]) != len(labels):
            raise UserError(
                f"The {len(stored)} shapes in {dat} are not the {len(labels)} that {listing.name} "
                "lists. Restore the list, or remove the .dat file to read the text files."
            )
        return pack_pickled(dat, content[0], stored, num_points)

    if dat.exists():
        return "the .dat cache", Shapes([*lists, dat], len(labels), read_dat)
    files = [listing.parent / k / f"{shape}.txt" for k, shape in zip(kinds, shapes, strict=True)]
    check_present(files, listing, listing.parent)
    texts = in_files(files, labels, read_table, num_points)
    return "text files", texts._replace(sources=[*lists, *files])
