"""Which files a folder holds, and which of them are for testing."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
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
from mpp.datasets.folders.stated import find_lists, read_folders, read_lists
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
_TABLES = (".txt", ".csv", ".tsv")  # which may as well be notes
_ROW = re.compile(rb"""([\d.]|nan)(["']?[ \t,;|]+["']?([-+.\d][-+.\de]*|nan)){2}""", re.IGNORECASE)


class FileTree:
    """The clouds under a folder, each with its split and its group: its first other folder.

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
        everything = [
            file
            for file in walk_folder(self.root)
            if RUNS not in self.folders(file) and not is_result(file)
        ]
        self.sidecars = find_sidecars(self.root, everything)
        labels = set(self.sidecars)
        readable = (file for file in everything if file not in labels and is_cloud(file))
        self.clouds = [file for file in readable if not _is_prose(file)]
        if not self.clouds:
            raise UserError(
                f"Found no point clouds in {self.root}. Their names should end in "
                f"{', '.join(SUFFIXES)}. Check --data-root."
            )
        others = sorted({*everything} - {*self.clouds, *self.sidecars})
        lists = find_lists([file for file in others if file.parent == self.root])
        self.skipped = [f for f in others if f not in lists and f.name not in _SETTINGS]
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
            self.is_lone = len(self.files) == 1
        skipped = Counter(file.suffix.lower() or "other" for file in self.skipped)
        skipped["unlisted"] = len(self.clouds) - len(self.files)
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
        return int(np.isin(self._prints, fingerprints)[self.splits != "train"].sum())

    def read_each[T](self, read: Callable[[Path], T]) -> Iterator[T]:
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

    def folders(self, file: Path) -> tuple[str, ...]:
        return file.parts[len(self.root.parts) : -1]  # `relative_to` is ten times as slow

    @cached_property
    def _prints(self) -> list[str]:
        return list(self.read_each(fingerprint))

    def _choose_files(self, lists: dict[Path, str]) -> list[str | None]:
        """Sets the files, which are the clouds less any that lists omit. Returns their splits."""
        names = ["/".join((*self.folders(file), file.name)) for file in self.clouds]
        by_folder, others = read_folders(list(map(self.folders, self.clouds)))
        listed = read_lists(lists, names) if lists else {}
        stated = list(map(listed.get, names, by_folder))
        rows = [row for row, split in enumerate(stated) if split or "train" not in lists.values()]
        self.files, self.names = [self.clouds[row] for row in rows], [names[row] for row in rows]
        self.groups = ["".join(others[row][:1]) for row in rows]
        self.subgroups = ["".join(others[row][1:2]) for row in rows]
        return [stated[row] for row in rows]

    def _leave_out_known(self, known: set[str]) -> None:
        seen = recognise(self.names, self._prints, known)
        self.splits = np.where(seen, "train", "test")
        self.is_lone = seen.tolist() == [True] and _LONE in known
        self.origin = f"all of {self.root}"
        if seen.any():
            self.origin += f" but {seen.sum():,} files with a training file's content or name"


def _is_prose(file: Path) -> bool:
    if file.suffix.lower() not in _TABLES or not file.is_file():
        return False
    with file.open("rb") as content:
        return not _ROW.search(content.read(2**16).replace(b"\0", b""))  # UTF-16 has those
