"""The generator as a data set."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mpp.datasets.base import ObjectDataset
from mpp.datasets.cache import Fields
from mpp.datasets.splits import release_split
from mpp.datasets.synthetic.objects import CLASSES, sample_object
from mpp.errors import UserError
from mpp.registry import DATASETS


@DATASETS.register_module()
class SyntheticObjects(ObjectDataset):
    """Synthetic objects in metres, with a class `label` and a `parts` label for each point.

    Args:
        size: How many objects. The training and test splits have none in common.
    """

    def __init__(
        self, split: str = "train", size: int = 2000, num_points: int = 1024, seed: int = 0
    ) -> None:
        if num_points < 1 or seed < 0:
            raise UserError(
                f"SyntheticObjects needs num_points >= 1 and seed >= 0, got {num_points}, {seed}."
            )
        is_test = release_split(split) == "test"

        def read() -> Iterator[Fields]:
            for index in range(size):
                label = index % len(CLASSES)
                rng = np.random.default_rng([seed, is_test, index])
                points, parts = sample_object(label, num_points, rng)
                yield {"points": points[None], "label": np.array([label]), "parts": parts[None]}

        super().__init__(
            split,
            classes=CLASSES,
            up="z",
            settings={"size": size, "num_points": num_points, "seed": seed},
            sources=sorted(Path(__file__).parent.glob("*.py")),
            count=size,
            read=read,
        )
