"""Steps that reading any public release takes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mpp.errors import UserError, naming
from mpp.io.lists import read_entries
from mpp.ops import farthest_point_sample, take
from mpp.ops.axes import checked_axis


def first_present(usual_roots: Sequence[str]) -> str:
    """The first of a release's usual places that exists, or else the first."""
    return next((root for root in usual_roots if Path(root).is_dir()), usual_roots[0])


def find_release(data_root: str, needed: Sequence[str], expected: str) -> Path:
    """The release's folder. If a needed entry is absent, says what is `expected` there."""
    root = Path(data_root).expanduser().resolve()
    for entry in needed:
        if not (root / entry).exists():
            raise UserError(
                f"Cannot find {root / entry}.\n{expected}\n"
                f"Put it at {data_root}, or pass its folder as --data-root."
            )
    return root


def up_axis(root: Path, given: str | None, usual: str) -> str:
    """The axis that the user gave, else that of the folder's up_axis.txt, else the release's."""
    note = root / "up_axis.txt"
    if given or not note.exists():
        return checked_axis(given or usual)
    text = " ".join(read_entries(note))
    with naming(note):
        return checked_axis(text)


def check_labels(labels: Any, classes: int | range, source: object) -> np.ndarray:
    """A file's labels, as (n,) int64. `classes` is their number, or else their range."""
    allowed = classes if isinstance(classes, range) else range(classes)
    try:
        values = np.asarray(labels, np.float64).reshape(-1)
    except (TypeError, ValueError) as error:
        raise UserError(f"The labels in {source} are not numbers: {error}") from error
    wrong = values[
        ~((values >= allowed.start) & (values < allowed.stop) & (values == values.round()))
    ]
    if len(wrong):
        raise UserError(
            f"{source} has the label {wrong[0]:g}, but the {len(allowed)} classes are numbered "
            f"from {allowed.start} to {allowed.stop - 1}."
        )
    return values.astype(np.int64)


def check_point_labels(labels: np.ndarray, count: int, classes: range, file: Path) -> np.ndarray:
    """A label for each of `count` points."""
    if labels.size != count:
        raise UserError(f"{file} has {labels.size:,} labels for {count:,} points.")
    return check_labels(labels, classes, file)


def thin_clouds(
    clouds: np.ndarray, num_points: int | None, source: object, first_rows: bool = False
) -> np.ndarray:
    """A file's clouds (B, N, 3 or more), checked and cut to (B, num_points, 3).

    Keeps the farthest points, or the `first_rows`, or without `num_points` all.
    """
    if clouds.ndim != 3 or clouds.shape[2] < 3 or clouds.dtype.kind not in "fiu":
        raise UserError(
            f"{source} should hold clouds of (N, 3) numbers, not {clouds.shape[1:]} {clouds.dtype}."
        )
    num_points = num_points or max(clouds.shape[1], 1)
    if clouds.shape[1] < num_points:
        raise UserError(
            f"{source} has {clouds.shape[1]} points a shape, fewer than the data set's "
            f"num_points={num_points}. Lower num_points there and in the model's SamplePoints."
        )
    points = clouds[:, : num_points if first_rows else None, :3].astype(np.float32)
    if not np.isfinite(points).all():
        raise UserError(f"{source} has coordinates that are NaN or infinite. Mend or unlist it.")
    if points.shape[1] == num_points:
        return points
    candidates = torch.from_numpy(points)
    return take(candidates, farthest_point_sample(candidates, num_points)).numpy()
