"""The split that the user made, with folders or with lists."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

from mpp.errors import UserError
from mpp.io.lists import read_entries

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "eval", "evaluation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_NAME = re.compile(
    rf"(.*[-_ ])?({'|'.join(_SPLITS)})(?:[-_ ]?(?:data|dataset|set|split|files|list))?([-_ ].*)?"
)

Folder = tuple[str, ...]


def folder_of(name: str) -> Folder:
    return tuple(name.split("/")[:-1])


def read_folders(paths: Collection[Folder]) -> dict[Folder, tuple[str | None, Folder]]:
    """For each folder, the split that its path names, and the rest of the path."""
    children = defaultdict(set)
    for path in paths:
        for depth, name in enumerate(path):
            children[path[:depth]].add(name)
    named = {parent: _name_splits(names) for parent, names in children.items()}
    readings = {}
    for path in paths:
        depth = next((d for d, name in enumerate(path) if name in named[path[:d]]), len(path))
        split = named[path[:depth]][path[depth]] if path[depth:] else None
        readings[path] = split, path[:depth] + path[depth + 1 :]
    return readings


def find_lists(files: Sequence[Path]) -> dict[Path, str]:
    """Those with a name such as train.txt, and their splits."""
    parsed = {file: _parse(file.stem) for file in files if file.suffix.lower() == ".txt"}
    return {file: split for file, (split, rest) in parsed.items() if split and not rest}


def read_lists(lists: dict[Path, str], names: Sequence[str]) -> dict[str, str]:
    """The split of each of the `names` that is listed: by its path, its name or its stem."""
    by_end, whole = defaultdict(list), defaultdict(list)
    for name in names:
        for parts in PurePosixPath(name).parts, PurePosixPath(name).with_suffix("").parts:
            whole[parts].append(name)
            for end in _ends(parts):
                by_end[end].append(name)
    found: dict[str, Path] = {}
    for listing in lists:
        for entry in dict.fromkeys(read_entries(listing)):
            parts = PureWindowsPath(entry).parts  # splits at / and at \
            matches = [whole.get(parts), by_end.get(parts), *map(whole.get, _ends(parts))]
            if not any(matches):
                raise UserError(
                    f"{listing} lists {entry!r}, which is no cloud in its folder. A line is one "
                    "file's path, name or stem."
                )
            for name in next(filter(None, matches)):
                if lists[found.setdefault(name, listing)] != lists[listing]:
                    raise UserError(
                        f"{name} is in both {found[name]} and {listing}. List it once, by its path."
                    )
    return {name: lists[listing] for name, listing in found.items()}


def _ends(parts: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [parts[start:] for start in range(len(parts))]


def _parse(name: str) -> tuple[str | None, str]:
    """The split that a name mentions, and what else it says."""
    match = _NAME.fullmatch(name.lower())
    return (_SPLITS[match[2]], (match[1] or "") + (match[3] or "")) if match else (None, name)


def _name_splits(siblings: set[str]) -> dict[str, str]:
    """`test_scans` is a split beside `train_scans`, and `test_tube` is a class."""
    parsed, mentioned = {name: _parse(name) for name in siblings}, defaultdict(set)
    for split, rest in parsed.values():
        mentioned[rest].add(split)
    splits = {
        name: split
        for name, (split, rest) in parsed.items()
        if split and (not rest or len(mentioned[rest] - {None}) > 1)
    }
    # Beside `car` and `bus`, with no `test` or `val`, `train` is a vehicle.
    return {} if {*splits.values()} == {"train"} and len(splits) < len(siblings) else splits
