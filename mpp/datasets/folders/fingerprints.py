"""Knowing files by their content: to hold some out, and to tell which were trained on."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from mpp.datasets.folders.stated import Folder, folder_of

TEST_SHARE = 0.2
_PIECES, _PIECE = 16, 4096  # bytes read of a large file
_NAME = "name:"


def fingerprint(file: Path) -> str:
    size = file.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with file.open("rb") as content:
        for start in range(0, size, max(size // _PIECES, _PIECE)):
            content.seek(start)
            digest.update(content.read(_PIECE))
    return digest.hexdigest()[:16]


def name_print(name: str) -> str:
    """Of a path within the folder, less its suffix. Hashed, since weights get shared."""
    return _NAME + hashlib.sha256(_stem(name).encode(errors="surrogateescape")).hexdigest()[:16]


def recognise(names: Sequence[str], prints: Sequence[str], known: Collection[str]) -> np.ndarray:
    """Which files are `known`. A name counts only where most known ones are: 0.ply is anywhere."""
    own, trained = list(map(name_print, names)), {key for key in known if key.startswith(_NAME)}
    same_folder = len(trained.intersection(own)) > len(trained) / 2
    pairs = zip(prints, own, strict=True)
    return np.array([key in known or (same_folder and name in known) for key, name in pairs])


def hold_out(names: Sequence[str], prints: Sequence[str], by_class: bool) -> np.ndarray:
    """Which files are for testing. Nothing depends on where the tree starts, so runs agree.

    A file's lot follows from its content. Each folder keeps a file on each side, or else passes
    its only one on to the folder above.
    """
    lots = _draw_lots(names, prints)
    folders: dict[Folder, set[float]] = defaultdict(set)
    for name, lot in zip(names, lots, strict=True):
        folders[folder_of(name)].add(lot)
    for depth in range(max(map(len, folders)), 1 if by_class else 0, -1):
        for folder in [f for f, own in folders.items() if len(f) == depth and len(own) == 1]:
            folders[folder[:-1]] |= folders.pop(folder)
    lowest, highest = ({end(own) for own in folders.values()} for end in (min, max))
    return np.array([(lot < TEST_SHARE or lot in lowest) and lot not in highest for lot in lots])


def _draw_lots(names: Sequence[str], prints: Sequence[str]) -> list[float]:
    """From 0 to 1. A copy in another format shares the lot of the first file of its stem."""
    first: dict[str, str] = {}
    originals = {}
    for name, key in zip(names, prints, strict=True):
        if first.setdefault(_stem(name), key) != key:
            originals[key] = first[_stem(name)]
    return [int(originals.get(key, key), 16) / 16 ** len(key) for key in prints]


def _stem(name: str) -> str:
    return name.rpartition(".")[0]
