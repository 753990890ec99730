"""What the data sets of whole scenes share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from mpp.errors import UserError
from mpp.ops import turn_up


class Scene(NamedTuple):
    points: np.ndarray  # (N, 3), in metres
    labels: np.ndarray | None  # (N,), with -1 for points to ignore


class NamedScenes:
    """A split's scenes, whatever is marked in them.

    Args:
        names: Of the scenes, in order.
        origin: Where they come from, for the log.
    """

    caveat: str | None = None  # why scores are not comparable with published ones, if they are not

    def __init__(
        self, split: str, names: Sequence[str], metainfo: dict, origin: str | None
    ) -> None:
        self.split, self.names, self.metainfo, self.origin = split, list(names), metainfo, origin
        if not names:
            raise UserError(f"{self._title()} has no scenes. Check --data-root.")

    def __len__(self) -> int:
        return len(self.names)

    def _title(self) -> str:
        origin = f" ({self.origin})" if self.origin else ""
        return f"The {self.split} split of {type(self).__name__}{origin}"


class SceneDataset(NamedScenes):
    """Scenes of any size, each read only when it is asked for, and served z-up.

    A batch has `index`, and lists of whole scenes' `points` and `point_labels`. To train, the
    runner draws blocks from them with the model's tiler.

    Args:
        classes: The names of the points' classes, in label order.
        up: The up axis of the files.
        official: The names of the scenes that the official split has.
        partial: Whether a test split may lack some of those.
    """

    def __init__(
        self,
        split: str,
        *,
        names: Sequence[str],
        classes: Sequence[str],
        up: str = "z",
        official: Sequence[str] | None = None,
        partial: bool = False,
        origin: str | None = None,
    ) -> None:
        super().__init__(split, names, {"point_classes": list(classes), "up": up}, origin)
        self.official_size = None if official is None else len(official)
        if official is None or set(official) == set(names):
            return
        missing = sorted(set(official) - set(names))
        if missing and split in ("test", "hidden") and not partial:
            raise UserError(
                f"{self._title()} lacks {len(missing):,} of its {len(official):,} scenes, starting "
                f"with {missing[0]}. Restore them, or pass --partial to go on with the rest."
            )
        self.caveat = (
            f"This copy's {split} split has {len(official) - len(missing):,} of the "
            f"{len(official):,} official scenes and {len(set(names) - set(official)):,} others, so "
            "scores are not comparable with published ones."
        )

    def read(self, index: int) -> Scene:
        """As the files have it, with its labels checked."""
        raise NotImplementedError

    def sources(self, index: int) -> Sequence[Path]:
        """The files that a scene is read from. The first names it in messages."""
        raise NotImplementedError

    def identity(self, index: int) -> Any:
        """All that decides a scene, apart from its sources' content, as plain data."""
        return [str(self.sources(index)[0]), self.metainfo["point_classes"], self.metainfo["up"]]

    def load(self, index: int) -> Scene:
        points, labels = self.read(index)
        if not len(points) or not np.isfinite(points).all():
            raise UserError(f"{self.sources(index)[0]} is empty, or has a NaN or infinite point.")
        return Scene(turn_up(torch.tensor(points), self.metainfo["up"], "z").numpy(), labels)

    def get_batch(self, indices: Sequence[int]) -> dict[str, Any]:
        points, labels = zip(*map(self.load, indices), strict=True)
        batch = {"index": torch.tensor(indices), "points": list(map(torch.from_numpy, points))}
        if labels[0] is not None:
            batch["point_labels"] = list(map(torch.from_numpy, labels))
        return batch
