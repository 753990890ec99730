"""Which files a folder holds, and which of them are for testing."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path

import numpy as np

from mpp.datasets.folders.fingerprints import (
    TEST_SHARE,
    fingerprint,
    hold_out,
    name_print,
    recognise,
)
from mpp.datasets.folders.sidecars import find_sidecars
from mpp.datasets.folders.stated import find_lists, folder_of, read_folders, read_lists
from mpp.datasets.release import up_axis
from mpp.datasets.splits import release_split, split_rows
from mpp.errors import UserError
from mpp.io.finding import is_cloud
from mpp.io.reading import SUFFIXES
from mpp.io.results import is_result
from mpp.io.sources import walk_folder

RUNS = "work_dirs"  # holds the clouds that earlier runs wrote
_LONE = "lone"  # among the fingerprints, where a part of the only file may have been held out
_SETTINGS = ("classes.txt", "up_axis.txt")
_LISTED: ContextVar[dict] = ContextVar("listed")


def check_outside(work_dir: Path, data_root: Path) -> None:
    place, root = work_dir.resolve(), data_root.resolve()
    if place.is_relative_to(root) and RUNS not in place.relative_to(root).parts:
        raise UserError(
            f"{work_dir} lies in the data's folder, where its files would pass for data. "
            "Pass another --work-dir."
        )


class FileTree:
    """The clouds under a folder, each with its split and its group: its first other folder.

    Files are known by their `names`, the paths within the folder, which take a tenth of the
    memory of `Path`s.

    Args:
        trained: A checkpoint's `dataset_meta`, and to test it, the `fingerprints` of its files.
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
        everything = list(self._walk())
        self.sidecars = find_sidecars(self.root, everything)
        self.clouds: list[str] = []
        others: list[str] = []
        labels = set(self.sidecars)
        for name in everything:
            if name not in labels:
                (self.clouds if is_cloud(self.root / name) else others).append(name)
        if not self.clouds:
            raise UserError(
                f"Found no point clouds in {self.root}. Their names should end in "
                f"{', '.join(SUFFIXES)}. Check --data-root."
            )
        lists = find_lists([self.root / name for name in others if "/" not in name])
        files = map(self.root.joinpath, others)
        self.skipped = [file for file in files if file not in lists and file.name not in _SETTINGS]
        self.is_lone = False  # whether its one file is both for training and for testing
        if any(stated := self._choose_files(lists)):
            self.splits = np.array([split or "train" for split in stated])
            if "test" not in stated:
                self.splits = np.where(self.splits == "val", "test", self.splits)
            self.origin = f"{self.root}, split by its {'lists' if lists else 'folders'}"
        elif "fingerprints" in self.trained:
            self._leave_out_known({*self.trained["fingerprints"]})
        else:
            self.splits = np.where(hold_out(self.names, self._prints, by_class), "test", "train")
            self.origin = f"{self.root}, with about {TEST_SHARE:.0%} of the files held out"
            self.is_lone = len(self.names) == 1
        skipped = Counter(file.suffix.lower() or "other" for file in self.skipped)
        skipped["unlisted"] = len(self.clouds) - len(self.names)
        if counts := [f"{count:,} {kind}" for kind, count in skipped.items() if count]:
            self.origin += f" (files skipped: {', '.join(counts)})"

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
            unseen = (
                " that the weights were not trained on" if "fingerprints" in self.trained else ""
            )
            raise UserError(f"{self.root} has no {split} files{unseen}. Check --data-root.")
        return split, rows

    def fingerprints(self) -> list[str]:
        """Of the training files, by which a test knows them again once moved or saved anew."""
        rows = np.flatnonzero(self.splits == "train")
        prints = [key for row in rows for key in (self._prints[row], name_print(self.names[row]))]
        return prints + [_LONE] * self.is_lone

    def count_scored(self, fingerprints: Sequence[str]) -> int:
        """How many of the validation and test files have one of the `fingerprints`."""
        known = set(fingerprints)
        return sum(self._prints[row] in known for row in np.flatnonzero(self.splits != "train"))

    def read_each[T](self, read: Callable[[Path], T]) -> Iterator[T]:
        """Goes through all the files, and then names every one that failed."""
        faults = []
        for file in map(self.root.joinpath, self.names):
            try:
                yield read(file)
            except (UserError, OSError) as error:
                faults.append(str(error) if str(file) in str(error) else f"{file}: {error}")
        if faults:
            raise UserError(
                f"{len(faults):,} of the {len(self.names):,} files cannot be used. Mend them, or "
                "move them out of the folder:\n" + "\n".join(faults)
            )

    def sources(self) -> Iterator[Path]:
        return map(self.root.joinpath, self.names + self.sidecars)

    def _walk(self) -> Iterator[str]:
        depth = len(self.root.parts)
        for file in walk_folder(self.root):
            parts = file.parts[depth:]  # `relative_to` is ten times as slow
            if RUNS not in parts[:-1] and not is_result(file):
                yield "/".join(parts)

    @cached_property
    def _prints(self) -> list[str]:
        return list(self.read_each(fingerprint))

    def _choose_files(self, lists: dict[Path, str]) -> list[str | None]:
        """Sets the names, which are the clouds less any that lists omit. Returns their splits."""
        folders = read_folders({folder_of(name) for name in self.clouds})
        listed = read_lists(lists, self.clouds) if lists else {}
        stated, self.names, self.groups, self.subgroups = [], [], [], []
        for name in self.clouds:
            split, others = folders[folder_of(name)]
            if (split := listed.get(name, split)) or "train" not in lists.values():
                stated.append(split)
                self.names.append(name)
                self.groups.append("".join(others[:1]))
                self.subgroups.append("".join(others[1:2]))
        return stated

    def _leave_out_known(self, known: set[str]) -> None:
        seen = recognise(self.names, self._prints, known)
        self.splits = np.where(seen, "train", "test")
        self.is_lone = seen.tolist() == [True] and _LONE in known
        self.origin = f"all of {self.root}"
        if seen.any():
            self.origin += f" but {seen.sum():,} files with a training file's content or name"


@contextmanager
def listing_once() -> Iterator[None]:
    """Within it, the data sets of a folder share one tree. So do a run's, whatever files come."""
    token = _LISTED.set({})
    try:
        yield
    finally:
        _LISTED.reset(token)


def find_tree(data_root: str | None, trained: dict | None, by_class: bool = False) -> FileTree:
    trees = {} if trained else _LISTED.get({})
    if (data_root, by_class) not in trees:
        trees[data_root, by_class] = FileTree(data_root, trained, by_class)
    return trees[data_root, by_class]
