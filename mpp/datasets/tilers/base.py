"""What the tilers share: dealing points into blocks, and voting on the blocks' answers."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from mpp.datasets.cache import Fields
from mpp.errors import UserError, check_positive

_POINTS_AT_ONCE = 2**16


class Block(NamedTuple):
    rows: np.ndarray  # (num_points,), of the arranged cloud. They repeat where it has too few
    points: np.ndarray  # (num_points, 3) float32, in the frame that the model sees


class Tiler:
    """Arranges a cloud once. Then it can draw a block to train on, or cover the cloud with them.

    Args:
        num_points: In a block.
        passes: How many times `label` covers the cloud, with other draws.
    """

    hard_votes = False  # whether a block votes with its answers, or with their probabilities
    blocks_per_scene: int | None = None  # in an epoch. None: as many as its points would fill
    floor_rule = ""  # how heights are measured, for the log

    def __init__(self, num_points: int, passes: int = 1) -> None:
        self.num_points = check_positive("The tiler's num_points", num_points)
        self.passes = check_positive("The tiler's passes", passes)

    def check(self, points: np.ndarray) -> None:
        """Refuses a user's cloud that is too small to be a scene of the kind that it cuts."""

    def arrange(self, points: np.ndarray, labels: np.ndarray | None = None) -> Fields:
        """The `points` that blocks are made of, their `point_labels`, and any index of them."""
        raise NotImplementedError

    def identity(self) -> list:
        """All that decides what `arrange` gives, as plain data."""
        return [type(self).__name__, vars(self)]

    def draw(self, cloud: Fields, rng: np.random.Generator) -> Block:
        raise NotImplementedError

    def cover(self, cloud: Fields, rng: np.random.Generator) -> Iterator[Block]:
        """Blocks that together hold every arranged point."""
        raise NotImplementedError

    def sweep(self, cloud: Fields, rng: np.random.Generator) -> Iterator[Block]:
        """All the blocks that vote."""
        for _ in range(self.passes):
            yield from self.cover(cloud, rng)

    def locate(self, points: np.ndarray, cloud: Fields) -> np.ndarray:
        """For each of the input's points, the arranged row that stands for it."""
        raise NotImplementedError

    def label(self, points: np.ndarray, score: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Each point's label, by the votes of its blocks. It is the same at every call.

        `score` takes blocks (B, num_points, 3) to probabilities (B, num_points, classes).
        """
        cloud, rng, votes = self.arrange(points), np.random.default_rng(0), None
        for rows, inputs in self.batches(self.sweep(cloud, rng)):
            scores = torch.from_numpy(score(inputs))
            if scores.shape[:2] != rows.shape:
                raise UserError("The tiler draws a scene's points, so no transform may drop any.")
            if votes is None:
                votes = torch.zeros(len(cloud["points"]), scores.shape[2])
            if self.hard_votes:
                scores = torch.zeros_like(scores).scatter_(2, scores.argmax(2, keepdim=True), 1)
            votes.index_add_(0, torch.from_numpy(rows).flatten(), scores.flatten(0, 1).float())
        assert votes is not None
        return votes.numpy().argmax(1)[self.locate(points, cloud)]

    def batches(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Stacked, as many at a time as a model should take."""
        while batch := list(islice(blocks, max(_POINTS_AT_ONCE // self.num_points, 1))):
            yield Block(*map(np.stack, zip(*batch, strict=True)))

    def deal(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """All the rows, shuffled and filled up with repeats -> (blocks, num_points)."""
        shuffled = rng.permutation(rows)
        blocks = -(-len(rows) // self.num_points)
        return np.resize(shuffled, (blocks, self.num_points))


class WholeShape(Tiler):
    """For an object with more points than its model takes: each block is a sample of all of it."""

    def arrange(self, points: np.ndarray, labels: np.ndarray | None = None) -> Fields:
        return {"points": points}

    def cover(self, cloud: Fields, rng: np.random.Generator) -> Iterator[Block]:
        for rows in progress(self.deal(np.arange(len(cloud["points"])), rng)):
            yield Block(rows, cloud["points"][rows])

    def locate(self, points: np.ndarray, cloud: Fields) -> np.ndarray:
        return np.arange(len(points))


def progress(steps: np.ndarray) -> Iterable[np.ndarray]:
    """Shows how far a long pass over a cloud has come."""
    shape = "Labelling {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(steps, bar_format=shape, delay=3, miniters=1, leave=False, disable=None)
