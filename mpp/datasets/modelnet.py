"""ModelNet40, in PointNet's HDF5 layout."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from mpp.datasets.base import ObjectDataset
from mpp.datasets.cache import Fields
from mpp.datasets.release import find_release, thin_clouds, up_axis
from mpp.datasets.splits import release_split
from mpp.errors import UserError
from mpp.io.lists import read_entries, read_file_list
from mpp.registry import DATASETS

_EXPECTED = """\
ModelNet40 is a folder with shape_names.txt, train_files.txt, test_files.txt and the .h5 files
that they list. It is modelnet40_ply_hdf5_2048.zip, unpacked; the README at
https://github.com/charlesq34/pointnet says where to get it."""
_CHUNK = 256


@DATASETS.register_module()
class ModelNet40(ObjectDataset):
    """9,843 training and 2,468 test shapes in 40 classes.

    Args:
        data_root: The folder that holds the .h5 files and their lists.
        num_points: How many points of each shape to keep, by farthest point sampling.
        up: The files' up axis, where it is not y and `up_axis.txt` does not say so.
    """

    def __init__(
        self,
        data_root: str = "data/modelnet40_ply_hdf5_2048",
        split: str = "train",
        num_points: int = 1024,
        up: str | None = None,
    ) -> None:
        listing = f"{release_split(split)}_files.txt"
        root = find_release(data_root, [listing, "shape_names.txt"], _EXPECTED)
        files = read_file_list(root / listing, root)
        classes = _read_classes(root / "shape_names.txt")
        labels = [_read_labels(file, len(classes)) for file in files]

        def read() -> Iterator[Fields]:
            for file, file_labels in zip(files, labels, strict=True):
                with _opened(file) as content:
                    for start in range(0, len(file_labels), _CHUNK):
                        rows = slice(start, start + _CHUNK)
                        points = thin_clouds(content["data"][rows], num_points, file)
                        yield {"points": points, "label": file_labels[rows]}

        super().__init__(
            split,
            classes=classes,
            up=up_axis(root, up, "y"),
            settings={"root": str(root), "num_points": num_points},
            sources=files,
            count=sum(map(len, labels)),
            read=read,
        )


def _read_classes(path: Path) -> list[str]:
    classes = read_entries(path)
    if len(classes) > 40:  # a title line would shift every name by one
        raise UserError(
            f"{path} has {len(classes)} lines, starting with {classes[0]!r}. "
            "It should hold only ModelNet40's class names, one a line."
        )
    return classes


@contextmanager
def _opened(file: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(file, "r") as content:
            yield content
    except (OSError, KeyError) as error:
        raise UserError(
            f"{file} is not a whole HDF5 file with `data` and `label`: {error}"
        ) from error


def _read_labels(file: Path, num_classes: int) -> np.ndarray:
    with _opened(file) as content:
        shapes, count = len(content["data"]), content["label"].size
        if shapes != count:
            raise UserError(f"{file} has {shapes} shapes but {count} labels.")
        labels = content["label"][:].reshape(-1)
    wrong = labels[~np.isin(labels, np.arange(num_classes))]
    if len(wrong):
        raise UserError(
            f"{file} has the label {wrong[0]}, but shape_names.txt names {num_classes} classes."
        )
    return labels.astype(np.int64)
