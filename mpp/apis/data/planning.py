"""Which files of the sources are still to be placed or converted. Nothing is written here."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from tqdm import tqdm

from mpp.apis.data.placing import is_placed, same_bytes
from mpp.apis.data.release import Release, match_end
from mpp.errors import UserError
from mpp.io.sources import Entry, check_disk_space, file_entry, list_archive, walk_folder

Files = dict[Path, Entry]  # by their paths under the root


class Plan(ExitStack):
    """The work that is left for a root. Its archives stay open until the plan is closed."""

    def __init__(self, release: Release, root: Path) -> None:
        super().__init__()
        self.release, self.root = release, root
        self.files: Files = {}
        self.scenes: dict[str, Files] = defaultdict(dict)
        self.needed = 0  # bytes to unpack

    def add(self, source: Path, trusting: bool = False) -> bool:
        """Plan for a source, and say whether it has any of the release.

        When `trusting`, a file that is in place is not compared with the source's.
        """
        found = self._find(source)
        for entry, name, scene in tqdm(found, desc="Comparing", unit="file", delay=3):
            target = self.root / name
            if not scene and (target.exists() if trusting else is_placed(entry, target)):
                continue
            first = (self.scenes[scene] if scene else self.files).setdefault(name, entry)
            if first is not entry and not same_bytes(first, entry):
                raise UserError(
                    f"{first.path} and {entry.path} differ, and both stand for {name}. "
                    "Pass sources that hold one copy of the release."
                )
        return bool(found)

    def layout_root(self) -> str | None:
        """The usual root of the new files' layout. Raises if the root would mix layouts."""
        if not (self.files and self.release.layouts):
            return None
        paths = [*self.files, *(walk_folder(self.root) if self.root.is_dir() else [])]
        examples = {
            usual: example.name
            for usual, pattern in self.release.layouts.items()
            if (example := next((path for path in paths if match_end(pattern, path)), None))
        }
        if len(examples) > 1:
            raise UserError(
                f"{self.root} would mix layouts, as in {' and '.join(examples.values())}. "
                "Give each layout its own --source and --data-root."
            )
        return next(iter(examples), None)

    def _find(self, source: Path) -> list[tuple[Entry, Path, str | None]]:
        """The release's files, each with its path under the root and, if raw, its scene."""
        found: list[tuple[Entry, Path, str | None]] = []
        notes = []
        for entry in tqdm(self._list(source), desc="Listing", unit="file", delay=3):
            # Room is checked as the list grows, since listing a tar archive inflates it.
            size = entry.size if entry.archive else 0
            if name := self.release.place(entry.path):
                found.append((entry, name, None))
                self.needed += 0 if (self.root / name).exists() else size
                check_disk_space(self.root, self.needed, source)
            elif raw := self.release.raw(entry.path):
                found.append((entry, Path(raw[0]), raw["scene"]))
                check_disk_space(self.root, size, source)
            elif entry.path.name == "up_axis.txt":
                notes.append(entry)
        # A note in a neighbouring folder is about other data.
        return found + [
            (note, Path(note.path.name), None)
            for note in notes
            if any(entry.path.is_relative_to(note.path.parent) for entry, _, _ in found)
        ]

    def _list(self, source: Path) -> Iterator[Entry]:
        if source.is_dir():  # which may hold the root, as in `--source .`
            root = self.root.resolve()
            seen = frozenset([] if source.resolve() == root else [root])
            return map(file_entry, filter(self._wants, walk_folder(source, seen)))
        return iter([file_entry(source)]) if self._wants(source) else list_archive(source, self)

    def _wants(self, path: Path) -> bool:
        return bool(
            self.release.place(path) or self.release.raw(path) or path.name == "up_axis.txt"
        )
