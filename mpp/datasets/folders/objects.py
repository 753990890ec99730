"""A folder of clouds and meshes, each one object."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mpp.datasets.base import PackedShapes
from mpp.datasets.cache import Fields, load_packed
from mpp.datasets.fitting import fit_object
from mpp.datasets.folders.stated import folder_of
from mpp.datasets.folders.tree import FileTree, find_tree
from mpp.errors import UserError, check_positive
from mpp.io.reading import read_points
from mpp.registry import DATASETS

_LAYOUT = "Give --data-root the folder that holds a folder for each class."


class FolderShapes(PackedShapes):
    tree: FileTree  # for the runner. A spawned worker is spared its copy

    def __getstate__(self) -> dict:
        return super().__getstate__() | {"tree": None}


@DATASETS.register_module()
class ObjectFolder(FolderShapes):
    """Objects of any size, unit and format, prepared as `mpp predict` prepares them.

    Args:
        labelled: Whether there is a folder for each class. Otherwise any tree will do.
        up: The files' up axis, where it is not z and `up_axis.txt` does not say so.
        trained: See `FileTree`. The runner sets it.
    """

    def __init__(
        self,
        data_root: str | None = None,
        split: str = "train",
        labelled: bool = True,
        num_points: int = 1024,
        up: str | None = None,
        trained: dict | None = None,
    ) -> None:
        check_positive("num_points", num_points)
        self.tree = tree = find_tree(data_root, trained, by_class=labelled)
        metainfo: dict = {"up": tree.up(up), "unit_sphere": True}
        self.labels = None
        if labelled:
            _check_none_lost(tree)
            metainfo["classes"] = tree.trained.get("classes") or _find_classes(tree)
            self.labels = _label_files(tree, metainfo["classes"])
        split, rows = tree.select(split, self.labels)

        def read(file: Path) -> Fields:
            return {"points": fit_object(read_points(file), num_points).points[None]}

        records = pack_tree("ObjectFolder", tree, {"num_points": num_points}, read)
        super().__init__(split, records, rows, metainfo, tree.origin)

    def get_batch(self, indices: Sequence[int]) -> dict[str, Tensor]:
        batch = super().get_batch(indices)
        if self.labels is not None:  # not packed, so that pretraining and fine-tuning share a pack
            batch["label"] = torch.from_numpy(self.labels[self.rows[list(indices)]])
        return batch


def pack_tree(
    name: str, tree: FileTree, settings: dict, read: Callable[[Path], Fields], state: object = None
) -> np.memmap:
    """A record for each file of every split, so that one pass finds all the bad ones."""
    settings, chunks = {"root": str(tree.root), **settings}, partial(tree.read_each, read)
    return load_packed(name, settings, tree.sources(), len(tree.names), chunks, [tree.names, state])


def _check_none_lost(tree: FileTree) -> None:
    """A folder beside the classes' must not vanish for want of a file that can be read."""
    paths = set(zip(map(folder_of, tree.names), tree.groups, strict=True))
    homes = {tree.root.joinpath(*path[: path.index(group)]) for path, group in paths if group}
    samples = {folder_of(name): name for name in tree.clouds}.values()  # one of each folder
    filled = {folder for name in samples for folder in (tree.root / name).parents}
    for file in tree.skipped:
        for folder in file.parents:
            if folder.parent in homes and folder not in filled:
                raise UserError(
                    f"{folder} would be a class, but its files, such as {file.name}, are no clouds "
                    "that mpp reads. Convert them, for example to .ply, or move the folder away."
                )


def _check_one_level(tree: FileTree) -> None:
    """In `old/{ball,egg}` and `new/{ball,egg}`, the classes may be at either level."""
    sizes: dict[str, Counter] = defaultdict(Counter)
    for group, name in zip(tree.groups, tree.subgroups, strict=True):
        if name:
            sizes[name][group] += 1
    classes = set(tree.groups)
    for name, groups in sizes.items():
        # Neither one `points` in each class, nor a folder for each file, leaves a doubt.
        shared = len(sizes) > 1 and groups.total() > len(groups) > 1
        if shared or (name in classes and name not in groups):
            raise UserError(
                f"{tree.root} has the folder {name!r} in {next(iter(groups))!r} and elsewhere, so "
                "it is unclear which are the classes. Name the splits train and test, or put each "
                "class's files directly in its folder."
            )


def _find_classes(tree: FileTree) -> list[str]:
    _check_one_level(tree)
    training = (g for g, split in zip(tree.groups, tree.splits, strict=True) if split == "train")
    classes = sorted({name.lower(): name for name in training if name}.values(), key=str.lower)
    if len(classes) < 2:
        found = f"only the class {classes[0]!r}" if classes else "no class"
        raise UserError(f"{tree.root} has {found} to train on, and two are needed. {_LAYOUT}")
    return classes


def _label_files(tree: FileTree, classes: Sequence[str]) -> np.ndarray:
    labels = {name.lower(): label for label, name in enumerate(classes)}
    for name, group in zip(tree.names, tree.groups, strict=True):
        if not group:
            raise UserError(f"{tree.root / name} lies in no class's folder. {_LAYOUT}")
        if group.lower() not in labels:
            raise UserError(
                f"{tree.root / name} is of the class {group!r}, but training has only "
                f"{', '.join(classes)}. Rename its folder, or move it away."
            )
    return np.array([labels[group.lower()] for group in tree.groups], np.int64)
