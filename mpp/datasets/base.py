"""What the data sets of single objects share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from mpp.datasets.cache import Fields, Packed, load_packed
from mpp.datasets.release import check_labels
from mpp.datasets.splits import count_caveat, release_split, split_rows
from mpp.errors import UserError
from mpp.ops import turn_up


class PackedShapes(Packed, Dataset):
    """Serves the `rows` of packed `records`, z-up. `metainfo["up"]` is the axis of the records."""

    caveat: str | None = None

    def __init__(
        self, split: str, records: np.memmap, rows: np.ndarray, metainfo: dict, origin: str | None
    ) -> None:
        self.split, self.records, self.rows = split, records, rows
        self.metainfo, self.origin = metainfo, origin

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        return {key: values[0] for key, values in self.get_batch([index]).items()}

    def get_batch(self, indices: Sequence[int]) -> dict[str, Tensor]:
        """The stacked samples, in one read."""
        rows, fields = self.rows[list(indices)], self.records.dtype.names or ()
        batch = {key: torch.from_numpy(self.records[key][rows]) for key in fields}
        batch["points"] = turn_up(batch["points"], self.metainfo["up"], "z")
        batch["index"] = torch.tensor(indices)
        return batch


class ObjectDataset(PackedShapes):
    """Shapes with equally many points, packed once and served z-up.

    A sample has `points` (N, 3), `label`, `index`, and whatever else was packed.

    Args:
        split: `train`, `test`, or the two sides of the validation cut, `fit` and `val`.
        classes: Their names, in label order.
        up: The up axis of the files.
        settings: All that decides the packed values, apart from the split and the sources.
        sources: The files whose change makes the pack stale.
        count: How many shapes `read` yields.
        read: Yields the release's split in chunks. It runs only when there is no good pack.
        origin: Which layout, variant or fold this is, for the log.
        official_sizes: Of the training and the test split. The log warns of a copy that differs.
        parts: Where there are `point_labels`, the names of each class's parts, in label order.
    """

    def __init__(
        self,
        split: str,
        *,
        classes: Sequence[str],
        up: str,
        settings: dict,
        sources: Sequence[Path],
        count: int,
        read: Callable[[], Iterable[Fields]],
        origin: str | None = None,
        official_sizes: tuple[int, int] | None = None,
        parts: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        name = f"{type(self).__name__}-{release_split(split)}"
        if count < 1:
            raise UserError(f"{name} has no shapes ({settings}).")
        records = load_packed(name, settings, sources, count, read)
        rows = split_rows(split, np.array(records["label"]))
        check_labels(records["label"], len(classes), name)
        if not len(rows):
            raise UserError(f"{name} has no class with two shapes, so nothing can be held out.")
        super().__init__(split, records, rows, {"classes": list(classes), "up": up}, origin)
        self.official_sizes = official_sizes
        if official_sizes:
            self.caveat = count_caveat(split, count, official_sizes[split == "test"], "shapes")
        if parts:
            self.metainfo["category_parts"] = list(map(len, parts.values()))
            self.metainfo["point_classes"] = [
                f"{name} {part}" if len(parts) > 1 else part
                for name in parts
                for part in parts[name]
            ]
