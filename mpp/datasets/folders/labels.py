"""From the ids or names in the user's files to labels from 0."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import scipy

from mpp.datasets.cache import Fields, load_packed
from mpp.datasets.folders.fields import check_one_kind, field_labels
from mpp.datasets.folders.listing import read_names
from mpp.datasets.folders.sidecars import pair_up, read_sidecar
from mpp.datasets.folders.tree import FileTree
from mpp.datasets.surfaces import spread_points
from mpp.errors import UserError
from mpp.io.cloud import Cloud
from mpp.io.reading import read_points

MAX_CLASSES = 1000
_UNLABELLED = {"-1", "nan", ""}


class PointLabels:
    """The classes of a tree's points. An id is known by its text, so that names are ids too.

    Args:
        field: The field that holds the labels. None: a file beside the cloud, or else a guess.
        ignore: Ids or names of points to neither train on nor score, besides -1, NaN and blanks.
        names: Of the ids from 0, in place of those that the files hold.
        check: Raises for a cloud that cannot be used. It takes the cloud and the `options`.
    """

    def __init__(
        self,
        tree: FileTree,
        field: str | None,
        ignore: Sequence[int | str] | int | str,
        names: Sequence[str] | None = None,
        check: Callable[..., object] = lambda cloud: None,
        **options: object,
    ) -> None:
        self.field = field
        self.sidecars = {} if field else pair_up(tree.root, tree.clouds, tree.sidecars)
        found, sources = self._survey(tree, check, options)
        self.origin = f"labels from {', '.join(sources)}"
        asked = _split_commas([ignore] if isinstance(ignore, int | str) else ignore, found)
        fixed = _fixed_names(names, tree.trained)
        named = fixed or _listed_names(tree.root / "classes.txt", found, asked)
        # A test's folder need not hold all that the training left out.
        before = tree.trained.get("ignored_labels", {})
        ignored = {word: before.get(word) or _find_id(word, found, named) for word in asked}
        self.ignore = sorted({*_UNLABELLED, *ignored.values()})
        found = {key: file for key, file in found.items() if key not in self.ignore}
        _check_not_negative(found)
        named = fixed or _name_classes(found, named, tree.root)
        _check_known(found, list(named), "training")
        self.labels = {key: label for label, key in enumerate(named)}
        self.metainfo: dict = {"point_classes": list(named.values())}
        if not _are_names(named):
            self.metainfo["label_ids"] = list(map(int, named))
        if ignored:
            self.metainfo["ignored_labels"] = ignored

    def identity(self) -> list:
        return [self.field, self.ignore, list(self.labels)]

    def read(self, cloud: Cloud, is_scene: bool) -> tuple[np.ndarray, np.ndarray]:
        """Points (N, 3) and their labels (N,), or -1. On a mesh, those of the nearest vertices."""
        points, (_, ids, places) = spread_points(cloud, is_scene), self._read_ids(cloud)
        if cloud.faces is not None:
            places = places[scipy.spatial.KDTree(cloud.xyz).query(points)[1]]
        labels = [-1 if key in self.ignore else self.labels[key] for key in ids]
        return points, np.array(labels, np.int16)[places]

    def _read_ids(self, cloud: Cloud) -> tuple[str, list[str], np.ndarray]:
        """Where the labels come from, their distinct ids, and each point's place among those."""
        if cloud.path and (sidecar := self.sidecars.get(cloud.path)):
            source, values = f"{sidecar.suffix} files", read_sidecar(sidecar)
            if len(values) != len(cloud.stored):
                raise UserError(
                    f"{sidecar} has {len(values):,} labels for {len(cloud.stored):,} points."
                )
        else:
            name, values = field_labels(cloud, self.field)
            source = f"the field {name}"
        distinct, places = np.unique(values[cloud.finite], return_inverse=True)
        if len(distinct) > MAX_CLASSES:
            raise UserError(
                f"It has {len(distinct):,} different labels in {source}, and the limit is "
                f"{MAX_CLASSES:,} classes. Name another field with --label-field."
            )
        ids = [_as_id(value) for value in distinct.tolist()]
        return source, ids, places

    def _survey(
        self, tree: FileTree, check: Callable[..., object], options: dict
    ) -> tuple[dict[str, Path], list[str]]:
        """Each id, with a file that has it, and where the labels come from."""

        def survey(file: Path) -> list[tuple[str, str]]:
            check(cloud := read_points(file), **options)
            source, ids, _ = self._read_ids(cloud)
            return [(key, source) for key in ids]

        def read() -> Iterator[Fields]:
            rows = [(*p, row) for row, pairs in enumerate(tree.read_each(survey)) for p in pairs]
            columns = map(np.array, zip(*rows, strict=True))
            yield dict(zip(("id", "source", "row"), columns, strict=True))

        settings = {"root": str(tree.root), "field": self.field, **options}
        records = load_packed("PointLabels", settings, tree.sources(), None, read, tree.names)
        files = list(map(tree.root.joinpath, tree.names))
        sources = dict(zip(records["row"].tolist(), records["source"].tolist(), strict=True))
        check_one_kind({files[row]: source for row, source in sources.items()})
        rows = dict(zip(records["id"].tolist(), records["row"].tolist(), strict=True))
        found = {key: files[row] for key, row in rows.items() if key not in _UNLABELLED}
        return found, sorted({*sources.values()})


def _as_id(value: object) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str) and value.strip().isdecimal():  # 01 and 1 are one label
        value = int(value) if len(value) < 20 else float(value)
    if isinstance(value, str) or value != value:  # NaN
        return str(value).strip()
    if not isinstance(value, int | float) or not float(value).is_integer():
        raise UserError(f"It has the label {value}, which is neither a whole number nor a name.")
    return str(int(value))


def _are_names(ids: dict) -> bool:
    return not all(map(str.isdecimal, ids))


def _split_commas(words: Sequence[int | str], found: dict[str, Path]) -> list[str]:
    """`0,3` is two labels, unless the files have one of that name."""
    pieces = ([word] if word in found else word.split(",") for word in map(str, words))
    return sorted({piece.strip() for each in pieces for piece in each} - _UNLABELLED)


def _fixed_names(names: Sequence[str] | None, trained: dict) -> dict[str, str]:
    """The ids and names that the config or the weights bring, if any."""
    if names is not None:
        return {str(label): name for label, name in enumerate(names)}
    names = trained.get("point_classes", ())
    return dict(zip(map(str, trained.get("label_ids") or names), names, strict=True))


def _listed_names(listing: Path, found: dict[str, Path], ignored: list[str]) -> dict[str, str]:
    kept = [key for key in found if key not in ignored]
    numbered = kept and all(map(str.isdecimal, kept))
    return read_names(listing, found, ignored) if numbered and listing.is_file() else {}


def _find_id(word: str, found: dict[str, Path], named: dict[str, str]) -> str:
    ids = {name: key for key, name in named.items()} | {key: key for key in (*named, *found)}
    if word not in ids:
        raise UserError(f"--ignore-labels {word} matches no label. Choose from: {', '.join(ids)}.")
    return ids[word]


def _check_not_negative(found: dict[str, Path]) -> None:
    for key, file in found.items():
        if re.fullmatch(r"-\d+", key):
            raise UserError(
                f"{file} has the label {key}. To leave it out, pass --ignore-labels {key}."
            )


def _name_classes(found: dict[str, Path], names: dict[str, str], root: Path) -> dict[str, str]:
    """The ids in label order, each with its name: that of the `names` in classes.txt, if any."""
    if not 2 <= len(found) <= MAX_CLASSES:
        raise UserError(
            f"The points in {root} have {len(found):,} different labels, and training takes from "
            f"2 to {MAX_CLASSES:,}. Check --label-field and --ignore-labels."
        )
    ids = sorted(found) if _are_names(found) else sorted(found, key=int)
    if not names:
        return {key: key for key in ids}
    _check_known(found, list(names), listing := root / "classes.txt")
    if len({names[key] for key in ids}) < len(ids):
        raise UserError(f"{listing} gives two labels one name. Give each its own.")
    return {key: names[key] for key in ids}


def _check_known(found: dict[str, Path], known: list[str], source: object) -> None:
    for key, file in found.items():
        if key not in known:
            raise UserError(
                f"{file} has the label {key}, but {source} has only {', '.join(known)}. To leave "
                f"those points out, pass --ignore-labels {key}."
            )
