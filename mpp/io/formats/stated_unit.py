"""How our own files state their unit, in formats that have no place for one."""

from collections.abc import Iterable, Sequence

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.checks import Unreadable

UNIT_KEY = "metres_per_unit"  # a comment's first word, or an array's name


def unit_comments(cloud: Cloud) -> list[str]:
    return [" ".join([UNIT_KEY, *(str(float(size)) for size in cloud.unit)])] if cloud.unit else []


def unit_in(comments: Iterable[Sequence[str]]) -> tuple[float, float, float] | None:
    """Of comments, each as its words."""
    return next((as_unit(words[1:]) for words in comments if UNIT_KEY in words[:1]), None)


def as_unit(values: Sequence[str] | np.ndarray) -> tuple[float, float, float]:
    sizes = np.asarray(values, np.float64)
    if sizes.shape != (3,) or (sizes <= 0).any() or np.isinf(sizes).any():
        raise Unreadable(f"its {UNIT_KEY} is not three lengths", "Give one each for x, y and z")
    return tuple(sizes.tolist())
