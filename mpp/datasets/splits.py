"""The splits of a data set. Whatever chooses a model looks at `val`, never at `test`."""

from collections.abc import Callable

import numpy as np

from mpp.errors import UserError, unknown

# Each split, and the one of the release that it comes from. `fit` is `train` without `val`.
_RELEASE_SPLIT = {"train": "train", "fit": "train", "val": "train", "test": "test"}
_VAL_FRACTION = 0.1


def release_split(split: str) -> str:
    if split not in _RELEASE_SPLIT:
        raise unknown("split", split, _RELEASE_SPLIT)
    return _RELEASE_SPLIT[split]


def split_rows(split: str, labels: np.ndarray) -> np.ndarray:
    """The rows of the release's split that belong to `split`."""
    if split in ("train", "test"):
        return np.arange(len(labels))
    held_out = _draw_from_classes(
        labels, lambda size: min(max(round(_VAL_FRACTION * size), 1), size - 1), seed=0
    )
    return np.flatnonzero(held_out if split == "val" else ~held_out)


def fraction_rows(fraction: float, labels: np.ndarray) -> np.ndarray:
    """That share of each class, and at least one. A smaller share lies within a larger."""
    if not 0 < fraction <= 1:
        raise UserError(f"A data set's fraction must be above 0 and at most 1, got {fraction}.")
    drawn = _draw_from_classes(labels, lambda size: max(round(fraction * size), 1), seed=1)
    return np.flatnonzero(drawn)


def _draw_from_classes(labels: np.ndarray, count: Callable[[int], int], seed: int) -> np.ndarray:
    """A mask with `count(size)` rows of each class."""
    # It must not move with a run's seed, nor with NumPy: RandomState's stream is frozen.
    order = np.random.RandomState(seed).permutation(len(labels))
    drawn = np.zeros(len(labels), bool)
    ends = np.unique(labels, return_counts=True)[1].cumsum()
    for rows in np.split(order[labels[order].argsort(kind="stable")], ends[:-1]):
        drawn[rows[: count(len(rows))]] = True
    return drawn


def count_caveat(split: str, count: int, official: int, unit: str) -> str | None:
    if count == official:
        return None
    return (
        f"This copy's {release_split(split)} split has {count:,} {unit}, and the official one "
        f"{official:,}, so scores are not comparable with published ones."
    )
