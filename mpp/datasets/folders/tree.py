"""Which files a folder holds, and which of them are for testing."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from mpp.datasets.folders.sidecars import find_sidecars
from mpp.datasets.release import up_axis
from mpp.datasets.splits import release_split, split_rows
from mpp.errors import UserError
from mpp.io.finding import find_files
from mpp.io.sources import walk_folder

T = TypeVar("T")

TEST_SHARE = 0.2
RUNS = "work_dirs"  # holds the clouds that earlier runs wrote
_LONE = "lone"  # among the fingerprints, where a part of the only file may have been held out
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class FileTree:
    """The clouds under a folder, each with its split and its group: its first other folder.

    Args:
        trained: To test a checkpoint, its `dataset_meta`, and the `fingerprints` of its files.
        by_class: Whether the groups are classes, so that each needs a training file.
    """

    def __init__(
        self, data_root: str | None, trained: dict | None = None, by_class: bool = False
    ) -> None:
        if not data_root:
            raise UserError("This config reads your own files. Give their folder: --data-root DIR.")
        self.root, self.trained = Path(data_root).expanduser().resolve(), trained or {}
        if not self.root.is_dir():
            raise UserError(f"There is no folder {self.root}. Check --data-root.")
        everything = [file for file in walk_folder(self.root) if RUNS not in self._folders(file)]
        self.sidecars = find_sidecars(self.root, everything)
        clouds = {*find_files([self.root])} - {*self.sidecars}
        self.files = [file for file in everything if file in clouds]
        if not self.files:
            raise UserError(f"Found no point clouds in {self.root}. Check --data-root.")
        self.names = [file.relative_to(self.root).as_posix() for file in self.files]
        stated, self.groups = _read_folders(list(map(self._folders, self.files)))
        self.is_lone = False  # whether its one file is both for training and for testing
        if any(stated):
            self.splits = np.array([split or "train" for split in stated])
            if "test" not in stated:
                self.splits = np.where(self.splits == "val", "test", self.splits)
            self.origin = f"{self.root}, split by its folders"
        else:
            self._make_split(by_class)

    def has(self, split: str) -> bool:
        return split in self.splits

    def up(self, given: str | None) -> str:
        return up_axis(self.root, given, self.trained.get("up", "z"))

    def select(self, split: str, strata: np.ndarray | None = None) -> tuple[str, np.ndarray]:
        """The split's true name and its files' places. The user's `val` is never trained on."""
        if release_split(split) == "train" and self.has("val"):
            split, rows = split.replace("train", "fit"), np.flatnonzero(self.splits == "train")
            return split, np.flatnonzero(self.splits == "val") if split == "val" else rows
        rows = np.flatnonzero(self.splits == release_split(split))
        rows = rows[split_rows(split, np.zeros(len(rows)) if strata is None else strata[rows])]
        if not len(rows):
            unseen = " that the weights were not trained on" if self.trained else ""
            raise UserError(f"{self.root} has no {split} files{unseen}. Check --data-root.")
        return split, rows

    def fingerprints(self) -> list[str]:
        """Of the training files, by which a test knows them again after a move."""
        rows = np.flatnonzero(self.splits == "train")
        return [_fingerprint(self.files[row]) for row in rows] + [_LONE] * self.is_lone

    def read_each(self, read: Callable[[Path], T]) -> Iterator[T]:
        """Goes through all the files, and then names every one that failed."""
        faults = []
        for file in self.files:
            try:
                yield read(file)
            except (UserError, OSError) as error:
                faults.append(str(error) if str(file) in str(error) else f"{file}: {error}")
        if faults:
            raise UserError(
                f"{len(faults):,} of the {len(self.files):,} files cannot be used. Mend them, or "
                "move them out of the folder:\n" + "\n".join(faults)
            )

    def _folders(self, file: Path) -> tuple[str, ...]:
        return file.relative_to(self.root).parts[:-1]

    def _make_split(self, by_class: bool) -> None:
        self.splits = np.where(_hold_out(self.names, self.groups, by_class), "test", "train")
        self.origin = f"{self.root}, with about {TEST_SHARE:.0%} of the files held out by name"
        self.is_lone = len(self.files) == 1
        if known := set(self.trained.get("fingerprints", ())):
            seen = np.array([_fingerprint(file) in known for file in self.files])
            self.is_lone = self.is_lone and bool(seen[0]) and _LONE in known
            self.splits[seen] = "train"
            if not seen.any():
                self.splits, self.origin = np.full(len(seen), "test"), f"all of {self.root}"


def _read_folders(paths: Sequence[tuple[str, ...]]) -> tuple[list[str | None], list[str]]:
    """For the folders above each file, the split that they name, and the first of the others."""
    children = defaultdict(set)
    for path in paths:
        for depth, name in enumerate(path):
            children[path[:depth]].add(_SPLITS.get(name.lower()))
    splits, groups = [], []
    for path in paths:
        split, others = None, []
        for depth, name in enumerate(path):
            # Beside `car` and `bus`, with no `test` or `val`, `train` is a vehicle.
            if split or name.lower() not in _SPLITS or children[path[:depth]] == {"train", None}:
                others.append(name)
            else:
                split = _SPLITS[name.lower()]
        splits.append(split)
        groups.append(others[0] if others else "")
    return splits, groups


def _hold_out(names: Sequence[str], groups: Sequence[str], by_class: bool) -> np.ndarray:
    """Which files are for testing. A file's lot follows from its path, so new files move none.

    The exceptions keep one file of a group on each side. Copies in other formats stay together.
    """
    lots = np.array([_lot(name.rpartition(".")[0]) for name in names])
    members = defaultdict(list)
    for row, group in enumerate(groups):
        members[group].append(row)
    if not by_class:  # as with a folder for each scan
        for group in [g for g, rows in members.items() if g and np.ptp(lots[rows]) == 0]:
            members[""] += members.pop(group)
    held_out = np.zeros(len(names), bool)
    for rows in members.values():
        own = lots[rows]
        held_out[rows] = ((own < TEST_SHARE) | (own == own.min())) & (own < own.max())
    return held_out


def _lot(name: str) -> float:
    digest = hashlib.sha256(name.encode(errors="surrogateescape")).digest()
    return int.from_bytes(digest[:6]) / 2**48


def _fingerprint(file: Path) -> str:
    with file.open("rb") as content:
        start = content.read(2**16)
    return hashlib.sha256(start + str(file.stat().st_size).encode()).hexdigest()[:16]
