"""A label means the same class to the head, in every split, and in the checkpoint."""

from collections.abc import Sequence
from typing import Any

from mpp.errors import UserError

CLASS_KEYS = ("classes", "point_classes", "box_classes")  # in a data set's metainfo


def class_names(model: Any, metainfo: dict) -> list[str]:
    """Those of the data set's labels that the model predicts: of whole clouds, or of points."""
    key = getattr(model, "classes_key", "classes")
    if key not in metainfo:
        raise UserError(
            f"{type(model).__name__} needs a data set that names its classes, as a list in "
            f"metainfo[{key!r}]."
        )
    return metainfo[key]


def check_splits(model: Any, metainfos: Sequence[dict]) -> None:
    """Each data set of a run against the head, and against the first, which is trained on."""
    for metainfo in metainfos if hasattr(model, "num_classes") else ():
        check_head(model, metainfo)
        trained, scored = (class_names(model, each) for each in (metainfos[0], metainfo))
        check_same_classes(trained, scored, "the training set")
        check_unseen(metainfos[0], metainfo, "the training set")


def check_head(model: Any, metainfo: dict) -> None:
    count = len(class_names(model, metainfo))
    if count != model.num_classes:
        raise UserError(
            f"The data set has {count} classes, but the head has {model.num_classes} outputs. "
            f"Check --data-root, or pass --cfg-options model.head.num_classes={count}."
        )
    if not hasattr(model, "category_parts"):
        return
    parts = metainfo.get("category_parts")
    if (parts is None) != bool(model.tiler):
        raise UserError("A model needs model.tiler for scenes, and none for objects.")
    if parts and parts != (model.category_parts or [count]):
        raise UserError(f"This data set needs model.category_parts={parts}.".replace(", ", ","))


def check_unseen(trained: dict, scored: dict, trainee: object) -> None:
    """Where the test area is a choice, any other is one that the model was trained on."""
    old, new = trained.get("test_area"), scored.get("test_area")
    if old and new and old != new:
        raise UserError(
            f"Area {new} is the test area here, but {trainee} leaves out Area {old}, and includes "
            "this one. Give every loader the same dataset.test_area."
        )


def check_same_classes(trained: Sequence[str], scored: Sequence[str], trainee: object) -> None:
    for label, (old, new) in enumerate(zip(trained, scored, strict=False)):
        if str(old).lower() != str(new).lower():
            raise UserError(
                f"Label {label} is {old!r} to {trainee}, but {new!r} in this data. "
                "Use one data set, and one --fold, throughout a run and its test."
            )
