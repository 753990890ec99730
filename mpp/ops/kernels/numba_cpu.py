"""The searches on a CPU. Clouds are laid out (3, N), so that distance loops vectorise."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numba import njit
from torch import Tensor

_kernel = njit(cache=True, nogil=True)
_PAIRS_PER_THREAD = 2**22  # less work than this does not repay starting a thread
_BLOCK = 256


def _over_clouds(kernel: Callable[..., None], pairs: int, *arrays: np.ndarray) -> None:
    """Share the clouds among torch's number of threads.

    numba's own thread pool would abort loader workers forked after its first use.
    """
    threads = min(torch.get_num_threads(), len(arrays[0]), pairs // _PAIRS_PER_THREAD)
    if threads <= 1:
        kernel(*arrays)
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(kernel, *(np.array_split(array, threads) for array in arrays)))


def _planes(points: Tensor) -> np.ndarray:
    return np.ascontiguousarray(points.numpy().swapaxes(1, 2))


@njit(inline="always")
def _squared_distance(cloud: np.ndarray, j: int, x: float, y: float, z: float) -> float:
    dx, dy, dz = cloud[0, j] - x, cloud[1, j] - y, cloud[2, j] - z
    return dx * dx + dy * dy + dz * dz


@_kernel
def _first_largest(values: np.ndarray) -> int:
    """`argmax`, by blocks: a loop that keeps only the largest value vectorises."""
    best, best_start = values[0], 0
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        largest = best
        for j in range(len(block)):
            largest = max(largest, block[j])
        if largest > best:
            best, best_start = largest, start
    while values[best_start] != best:
        best_start += 1
    return best_start


@_kernel
def _farthest(clouds: np.ndarray, gaps: np.ndarray, ranks: np.ndarray, picks: np.ndarray) -> None:
    for b in range(len(clouds)):
        cloud, gap = clouds[b], gaps[b]
        for i in range(1, picks.shape[1]):
            last = picks[b, i - 1]
            x, y, z = cloud[0, last], cloud[1, last], cloud[2, last]
            gap[last] = -1
            for j in range(len(gap)):
                squared = _squared_distance(cloud, j, x, y, z)
                gap[j] = squared if squared < gap[j] else gap[j]
            picks[b, i] = _first_largest(ranks[b])


def farthest_point_sample(points: Tensor, start: Tensor, count: int) -> Tensor:
    clouds = _planes(points)
    gaps = np.full(points.shape[:2], np.inf, clouds.dtype)  # to the nearest pick
    ranks = gaps.view(f"i{gaps.itemsize}")  # gaps order as their bits do, and integers are faster
    picks = start[:, None].repeat(1, count)
    _over_clouds(_farthest, gaps.size * count, clouds, gaps, ranks, picks.numpy())
    return picks


@_kernel
def _nearest(queries: np.ndarray, clouds: np.ndarray, best: np.ndarray, found: np.ndarray) -> None:
    k = best.shape[2]
    squared = np.empty(clouds.shape[2], clouds.dtype)
    for b in range(len(clouds)):
        cloud = clouds[b]
        for q in range(queries.shape[2]):
            x, y, z = queries[b, 0, q], queries[b, 1, q], queries[b, 2, q]
            for j in range(len(squared)):
                squared[j] = _squared_distance(cloud, j, x, y, z)
            kept, indices = best[b, q], found[b, q]
            for j in range(len(squared)):
                value = squared[j]
                # Negated comparisons rank NaN last.
                if j < k or (not value >= kept[k - 1] and value == value):
                    slot = min(j, k - 1)
                    while slot > 0 and not value >= kept[slot - 1] and value == value:
                        kept[slot], indices[slot] = kept[slot - 1], indices[slot - 1]
                        slot -= 1
                    kept[slot], indices[slot] = value, j


def knn(queries: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    squared = points.new_empty(*queries.shape[:2], k)
    indices = torch.empty_like(squared, dtype=torch.long)
    pairs = queries.shape[:2].numel() * points.shape[1]
    _over_clouds(
        _nearest, pairs, _planes(queries), _planes(points), squared.numpy(), indices.numpy()
    )
    return squared, indices


@_kernel
def _within(queries: np.ndarray, clouds: np.ndarray, limits: np.ndarray, found: np.ndarray) -> None:
    for b in range(len(clouds)):
        cloud, limit = clouds[b], limits[b]
        for q in range(queries.shape[2]):
            x, y, z = queries[b, 0, q], queries[b, 1, q], queries[b, 2, q]
            count = 0
            for j in range(cloud.shape[1]):
                if _squared_distance(cloud, j, x, y, z) < limit:
                    found[b, q, count] = j
                    count += 1
                    if count == found.shape[2]:
                        break


def ball_query(queries: Tensor, points: Tensor, limit: Tensor, k: int) -> Tensor:
    indices = torch.full((*queries.shape[:2], k), -1, device="cpu")
    limits = limit.repeat(len(points)).numpy()
    pairs = queries.shape[:2].numel() * points.shape[1]
    _over_clouds(_within, pairs, _planes(queries), _planes(points), limits, indices.numpy())
    return indices
