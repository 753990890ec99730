"""Few-shot tasks on ModelNet40: the published folds, or seeded ones of our own."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mpp.datasets.base import ObjectDataset
from mpp.datasets.cache import Fields
from mpp.datasets.layouts import Shapes, pack_pickled
from mpp.datasets.modelnet import CLASSES, ModelNet40
from mpp.datasets.release import check_labels, find_release, first_present, up_axis
from mpp.datasets.splits import release_split
from mpp.errors import UserError, check_positive
from mpp.io.pickles import read_pickle
from mpp.registry import DATASETS

_QUERIES = 20  # test shapes of each class
_EXPECTED = """\
The published folds are a folder with {5,10}way_{10,20}shot/{0..9}.pkl; DATASET.md at
https://github.com/lulutang0608/Point-BERT says where to get it. Given ModelNet40's own folder
instead, mpp draws seeded folds from it."""


@DATASETS.register_module()
class ModelNetFewShot(ObjectDataset):
    """`way` classes, each with `shot` shapes to train on and 20 to test.

    Args:
        data_root: The published folds' folder, or else ModelNet40's, to draw the fold from.
        num_points: How many points of each shape to keep, by farthest point sampling. None: all.
        up: The files' up axis, where it is not the usual one and `up_axis.txt` does not say so.
    """

    usual_roots = ("data/ModelNetFewshot", *ModelNet40.usual_roots)

    def __init__(
        self,
        way: int,
        shot: int,
        fold: int = 0,
        data_root: str | None = None,
        split: str = "train",
        num_points: int | None = None,
        up: str | None = None,
    ) -> None:
        task = {"way": check_positive("way", way), "shot": check_positive("shot", shot)}
        if not isinstance(fold, int) or fold < 0:
            raise UserError(f"fold must be a whole number from 0, got {fold!r}.")
        data_root = data_root or first_present(self.usual_roots)
        root, part = find_release(data_root, ["."], _EXPECTED), release_split(split)
        if any(root.glob("*way*shot")) or any(root.glob("[0-9].pkl")):
            glued = f"{way}way{shot}shot"  # as the release's documents spell it
            entry = f"{glued if (root / glued).is_dir() else f'{way}way_{shot}shot'}/{fold}.pkl"
            find_release(data_root, [entry], _EXPECTED)
            classes, shapes = _read_fold(root / entry, part, way, num_points)
            up, origin = up_axis(root, up, "y"), f"the published fold {fold}"
        else:
            whole = {s: ModelNet40(data_root, s, num_points, up) for s in ("train", "test")}
            classes, shapes = _draw_fold(whole, part, way, shot, fold)
            up = whole[part].metainfo["up"]
            origin = f"fold {fold}, drawn from ModelNet40 and not as published"
        super().__init__(
            split,
            classes=classes,
            up=up,
            settings={"root": str(root), **task, "fold": fold, "num_points": num_points},
            origin=origin,
            official_sizes=(way * shot, way * _QUERIES),
            **shapes._asdict(),
        )


def _read_fold(file: Path, part: str, way: int, num_points: int | None) -> tuple[list[str], Shapes]:
    content = read_pickle(file)
    try:
        clouds, new, old = zip(*content[part], strict=True)
    except (TypeError, ValueError, LookupError) as error:
        raise UserError(
            f"{file} should hold a dict whose {part!r} is a list of (points, label, ModelNet40's "
            "label)."
        ) from error
    labels = check_labels(new, way, file)
    pairs = sorted(set(zip(labels, check_labels(old, len(CLASSES), file), strict=True)))
    if [label for label, _ in pairs] != list(range(way)):
        raise UserError(f"The {part} labels in {file} do not stand for {way} of ModelNet40's.")
    shapes = Shapes([file], len(labels), lambda: pack_pickled(file, clouds, labels, num_points))
    return [CLASSES[original] for _, original in pairs], shapes


def _draw_fold(
    whole: dict[str, ModelNet40], part: str, way: int, shot: int, fold: int
) -> tuple[list[str], Shapes]:
    names, sizes = whole["train"].metainfo["classes"], {"train": shot, "test": _QUERIES}
    labels = {split: np.array(dataset.records["label"]) for split, dataset in whole.items()}
    enough = [np.bincount(labels[s], minlength=len(names)) >= size for s, size in sizes.items()]
    candidates = np.flatnonzero(np.all(enough, axis=0))
    if len(candidates) < way:
        raise UserError(
            f"A {way}-way {shot}-shot fold needs {way} classes with {shot} training and {_QUERIES} "
            f"test shapes. This copy of ModelNet40 has {len(candidates)}."
        )
    random = np.random.RandomState([way, shot, fold])  # its stream is frozen, unlike a Generator's
    chosen = random.permutation(candidates)[:way]
    rows = {
        split: [random.permutation(np.flatnonzero(labels[split] == c))[:size] for c in chosen]
        for split, size in sizes.items()
    }

    def read() -> Iterator[Fields]:
        for label, class_rows in enumerate(rows[part]):
            points = whole[part].records["points"][class_rows]
            yield {"points": points, "label": np.full(len(points), label, np.int64)}

    packs = [Path(str(dataset.records.filename)) for dataset in whole.values()]
    return [names[c] for c in chosen], Shapes(packs, way * sizes[part], read)
