"""The generators as data sets."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mpp.datasets.base import ObjectDataset
from mpp.datasets.cache import Fields, Packed, load_packed
from mpp.datasets.detection import BoxDataset, BoxedScene, pad_boxes
from mpp.datasets.scenes import Scene, SceneDataset
from mpp.datasets.splits import release_split, split_rows
from mpp.datasets.synthetic.objects import CLASSES, PARTS, sample_object
from mpp.datasets.synthetic.rooms import ROOM_CLASSES, sample_room
from mpp.errors import UserError, check_positive
from mpp.registry import DATASETS

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_FIRST_PIECE = ROOM_CLASSES.index("wall") + 1  # the classes from here on are furniture
_MOST_PIECES = 16  # more than any room has


def _check(name: str, num_points: int, seed: int) -> None:
    if num_points < 1 or seed < 0:
        raise UserError(f"{name} needs num_points >= 1 and seed >= 0, got {num_points}, {seed}.")


@DATASETS.register_module()
class SyntheticObjects(ObjectDataset):
    """Synthetic objects in metres, with a class `label` and each point's part in `point_labels`.

    Args:
        size: How many objects. The training and test splits have none in common.
    """

    def __init__(
        self, split: str = "train", size: int = 2000, num_points: int = 1024, seed: int = 0
    ) -> None:
        _check("SyntheticObjects", num_points, seed)
        is_test = release_split(split) == "test"

        def read() -> Iterator[Fields]:
            for index in range(size):
                label = index % len(CLASSES)
                rng = np.random.default_rng([seed, is_test, index])
                points, parts = sample_object(label, num_points, rng)
                shape = {"points": points, "label": np.array(label), "point_labels": parts}
                yield {key: values[None] for key, values in shape.items()}

        super().__init__(
            split,
            classes=CLASSES,
            up="z",
            settings={"size": size, "num_points": num_points, "seed": seed},
            sources=_SOURCES,
            count=size,
            read=read,
            parts=PARTS,
        )


@DATASETS.register_module()
class SyntheticRooms(SceneDataset):
    """Synthetic furnished rooms.

    Args:
        size: How many rooms. The training and test splits have none in common.
    """

    def __init__(
        self, split: str = "train", size: int = 40, num_points: int = 20_000, seed: int = 0
    ) -> None:
        _check("SyntheticRooms", num_points, seed)
        rooms = split_rows(split, np.zeros(size)).tolist()
        self.seeds = [[seed, int(release_split(split) == "test"), room] for room in rooms]
        self.num_points = num_points
        super().__init__(split, names=[f"room_{room}" for room in rooms], classes=ROOM_CLASSES)

    def read(self, index: int) -> Scene:
        room = sample_room(self.num_points, np.random.default_rng(self.seeds[index]))
        return Scene(room.points, room.labels)

    def sources(self, index: int) -> list[Path]:
        return _SOURCES

    def identity(self, index: int) -> list:
        return [self.seeds[index], self.num_points]


@DATASETS.register_module()
class SyntheticBoxes(Packed, BoxDataset):
    """The rooms of `SyntheticRooms`, packed once, with a box around each piece of furniture.

    Args:
        size: How many rooms. The training and test splits have none in common.
    """

    def __init__(
        self, split: str = "train", size: int = 400, num_points: int = 20_000, seed: int = 0
    ) -> None:
        _check("SyntheticBoxes", num_points, seed)
        check_positive("The size of SyntheticBoxes", size)
        source = release_split(split)

        def read() -> Iterator[Fields]:
            for index in range(size):
                room = sample_room(
                    num_points, np.random.default_rng([seed, source == "test", index])
                )
                scene = BoxedScene(room.points, room.boxes, room.box_labels - _FIRST_PIECE)
                boxes, labels = pad_boxes([scene], _MOST_PIECES)
                yield {"points": room.points[None], "boxes": boxes, "box_labels": labels}

        settings = {"size": size, "num_points": num_points, "seed": seed}
        self.records = load_packed(f"SyntheticBoxes-{source}", settings, _SOURCES, size, read)
        self.rows = split_rows(split, np.zeros(size))
        names = [f"room_{row}" for row in self.rows]
        super().__init__(split, names=names, classes=ROOM_CLASSES[_FIRST_PIECE:])

    def read(self, index: int) -> BoxedScene:
        points, boxes, labels = (self.records[key][self.rows[index]] for key in BoxedScene._fields)
        return BoxedScene(points, boxes[labels >= 0], labels[labels >= 0])
