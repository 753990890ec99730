"""A label means the same class to the head, in every split, and in the checkpoint."""

from collections.abc import Sequence

from mpp.errors import UserError


def check_head(outputs: int, metainfo: dict) -> None:
    if "classes" not in metainfo:
        raise UserError("The data set must name its classes, as a list in metainfo['classes'].")
    count = len(metainfo["classes"])
    if count != outputs:
        raise UserError(
            f"The data set has {count} classes, but the head has {outputs} outputs. "
            f"Check --data-root, or pass --cfg-options model.head.num_classes={count}."
        )


def check_same_classes(trained: Sequence[str], scored: Sequence[str], trainee: object) -> None:
    for label, (old, new) in enumerate(zip(trained, scored, strict=False)):
        if str(old).lower() != str(new).lower():
            raise UserError(
                f"Label {label} is {old!r} to {trainee}, but {new!r} in this data. "
                "Use one data set, and one --fold, throughout a run and its test."
            )
