"""From the ids or names in the user's files to labels from 0."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from mpp.datasets.cache import Fields, load_packed
from mpp.datasets.folders.fields import field_labels
from mpp.datasets.folders.sidecars import pair_up, read_sidecar
from mpp.datasets.folders.tree import FileTree
from mpp.datasets.surfaces import spread_points
from mpp.errors import UserError
from mpp.io.cloud import Cloud
from mpp.io.lists import read_entries
from mpp.io.reading import read_points

MAX_CLASSES = 1000


class PointLabels:
    """The classes of a tree's points. An id is known by its text, so that names are ids too.

    Args:
        field: The field that holds the labels. None: a file beside the cloud, or else a guess.
        ignore: Ids of points that are neither trained on nor scored, besides -1 and NaN.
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
        ignore = [ignore] if isinstance(ignore, int | str) else ignore
        self.field, self.ignore = field, sorted({"-1", "nan", *map(str, ignore)})
        self.sidecars = {} if field else pair_up(tree.root, tree.files, tree.sidecars)
        found, sources = self._survey(tree, check, options)
        self.origin = f"labels from {', '.join(sources)}"
        if names is not None:
            named = {str(label): name for label, name in enumerate(names)}
        elif names := tree.trained.get("point_classes"):
            ids = tree.trained.get("label_ids") or names
            named = dict(zip(map(str, ids), names, strict=True))
        else:
            named = _name_classes(found, tree.root)
        _check_known(found, list(named), "training")
        self.labels = {key: label for label, key in enumerate(named)}
        self.metainfo: dict = {"point_classes": list(named.values())}
        if not _are_names(named):
            self.metainfo["label_ids"] = list(map(int, named))

    def identity(self) -> list:
        return [self.field, self.ignore, list(self.labels)]

    def read(self, cloud: Cloud, is_scene: bool) -> tuple[np.ndarray, np.ndarray]:
        """Points (N, 3) and their labels (N,), or -1. On a mesh, those of the nearest vertices."""
        points, (_, ids, places) = spread_points(cloud, is_scene), self._read_ids(cloud)
        if cloud.faces is not None:
            places = places[KDTree(cloud.xyz).query(points)[1]]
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
        """Each id that is not ignored, with a file that has it, and where the labels come from."""

        def survey(file: Path) -> list[tuple[str, str]]:
            check(cloud := read_points(file), **options)
            source, ids, _ = self._read_ids(cloud)
            return [(key, source) for key in ids]

        def read() -> Iterator[Fields]:
            rows = [(*p, row) for row, pairs in enumerate(tree.read_each(survey)) for p in pairs]
            columns = map(np.array, zip(*rows, strict=True))
            yield dict(zip(("id", "source", "row"), columns, strict=True))

        settings = {"root": str(tree.root), "field": self.field, **options}
        files = tree.files + tree.sidecars
        records = load_packed("PointLabels", settings, files, None, read, tree.names).tolist()
        found = {key: tree.files[row] for key, _, row in records if key not in self.ignore}
        for key, file in found.items():
            if re.fullmatch(r"-\d+", key):
                raise UserError(
                    f"{file} has the label {key}. To leave it out, pass --ignore-labels {key}."
                )
        return found, sorted({source for _, source, _ in records})


def _as_id(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, str) or value != value:  # NaN
        return str(value).strip()
    if not isinstance(value, int | float) or not float(value).is_integer():
        raise UserError(f"It has the label {value}, which is neither a whole number nor a name.")
    return str(int(value))


def _are_names(ids: dict) -> bool:
    return not all(map(str.isdecimal, ids))


def _name_classes(found: dict[str, Path], root: Path) -> dict[str, str]:
    """The ids in label order, each with its name."""
    if not 2 <= len(found) <= MAX_CLASSES:
        raise UserError(
            f"The points in {root} have {len(found):,} different labels, and training takes from "
            f"2 to {MAX_CLASSES:,}. Check --label-field and --ignore-labels."
        )
    ids = sorted(found) if _are_names(found) else sorted(found, key=int)
    if _are_names(found) or not (listing := root / "classes.txt").is_file():
        return {key: key for key in ids}
    lines = read_entries(listing)
    pairs = [re.fullmatch(r"(-?\d+)[\s,;:=]+(.+)", line) for line in lines]
    if all(pairs):
        names = {str(int(pair[1])): pair[2] for pair in pairs if pair}
    elif len(lines) == len(ids):
        names = dict(zip(ids, lines, strict=True))
    elif ids[0] == "0":
        names = {str(label): name for label, name in enumerate(lines)}
    else:
        raise UserError(
            f"{listing} has {len(lines)} names for the labels {', '.join(ids)}. Start each line "
            f"with its label, as in '{ids[0]} {lines[0]}'."
        )
    _check_known(found, list(names), listing)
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
