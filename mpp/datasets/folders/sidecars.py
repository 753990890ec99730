"""Files of labels that lie beside their clouds."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from posixpath import splitext

import numpy as np

from mpp.datasets.folders.stated import folder_of
from mpp.errors import UserError
from mpp.io.lists import read_entries
from mpp.io.raw_arrays import read_npy, read_records

_ONLY_LABELS = (".seg", ".labels", ".label")
_LABELS_OR_POINTS = (".txt", ".npy")
_FOLDERS = ("points_label", "labels", "label")
_NUMBER = re.compile(rb"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", re.IGNORECASE)


def find_sidecars(root: Path, names: Sequence[str]) -> list[str]:
    """Those of the files that hold labels. Where the name cannot tell, the content does."""
    namesakes = Counter(splitext(name)[0] for name in names)

    def holds_labels(name: str) -> bool:
        stem, suffix = splitext(name)
        if suffix.lower() not in _LABELS_OR_POINTS:
            return suffix.lower() in _ONLY_LABELS
        apart = any(folder.lower() in _FOLDERS for folder in folder_of(name))
        return (apart or namesakes[stem] > 1) and _has_one_column(root / name)

    return list(filter(holds_labels, names))


def pair_up(root: Path, clouds: Sequence[str], sidecars: Sequence[str]) -> dict[Path, Path]:
    """The file of labels of each cloud that has one."""
    by_place = defaultdict(list)
    for sidecar in sidecars:
        *folders, stem = splitext(sidecar)[0].split("/")
        folders = [_FOLDERS[0] if name.lower() in _FOLDERS else name for name in folders]
        by_place[*folders, stem].append(root / sidecar)
    pairs = {}
    for cloud in clouds:
        places = _places(tuple(splitext(cloud)[0].split("/")))
        found = next(filter(None, map(by_place.get, places)), [])
        if len(found) > 1:
            raise UserError(f"Both {found[0]} and {found[1]} label {cloud}. Keep one.")
        if found:
            pairs[root / cloud] = found[0]
    if lone := sorted({*map(root.joinpath, sidecars)} - {*pairs.values()}):
        raise UserError(f"{lone[0]} lacks its pair, a cloud of the same name. Restore or move it.")
    return pairs


def read_sidecar(path: Path) -> np.ndarray:
    """(M,) numbers or names."""
    if path.suffix.lower() == ".npy":
        return read_npy(path).reshape(-1)
    if path.suffix.lower() == ".label" and b"\0" in _head(path):
        return read_records(path, np.dtype("<u4")) & 0xFFFF  # SemanticKITTI's, less the instance
    entries = read_entries(path)
    try:
        return np.array(entries, np.float64)
    except ValueError:
        if any(len(_NUMBER.findall(entry.encode())) > 1 for entry in set(entries)):
            raise UserError(
                f"{path} has several numbers on a line, and any could be the label. Keep one, or "
                "add them to the cloud as columns and choose with --label-field."
            ) from None
        return np.array(entries)


def _places(parts: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Nearest first: the cloud's own folder, then one for labels within or instead of a parent."""
    yield parts
    for depth in reversed(range(len(parts))):
        yield *parts[:depth], _FOLDERS[0], *parts[depth:]
        yield *parts[:depth], _FOLDERS[0], *parts[depth + 1 :]


def _has_one_column(file: Path) -> bool:
    if file.suffix.lower() == ".txt":
        return all(len(_NUMBER.findall(line)) < 2 for line in _head(file).splitlines())
    try:
        array = read_npy(file)
    except UserError:  # it is reported as a cloud, with the others that cannot be read
        return False
    return not array.dtype.names and array.shape[1:] in ((), (1,))


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)
