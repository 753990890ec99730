"""Randomness as a function of (seed, step, rank), so that no generator state needs saving."""

import random
from collections.abc import Callable
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor


class Stream(IntEnum):
    """What a seed is for. Different purposes draw unrelated numbers."""

    ORDER = 1
    LOADING = 2
    STEP = 3
    EVALUATION = 4


def derive_seed(stream: Stream, *keys: int) -> int:
    return int(np.random.SeedSequence([stream, *keys]).generate_state(1)[0])


def seed_host(seed: int) -> None:
    """Seed Python's, NumPy's and torch's CPU generators."""
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)


def draw_per_sample[T](draw: Callable[[Tensor], T], batch: Tensor, indices: Tensor) -> list[T]:
    """Call `draw` on each sample, as a batch of one on the CPU, seeded by its data set index.

    A sample then gets the same draw in any batch, on any process and on any device.
    """
    results = []
    with torch.random.fork_rng(devices=[]):
        for sample, index in zip(batch.cpu().split(1), indices.tolist(), strict=True):
            torch.default_generator.manual_seed(derive_seed(Stream.EVALUATION, index))
            results.append(draw(sample))
    return results
