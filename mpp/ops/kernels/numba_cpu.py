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
def _upper_bound(values: np.ndarray, k: int, minima: np.ndarray) -> int:
    """A value that at least k of `values` do not exceed, and few more.

    It is the k-th least among the minima of interleaved lanes, and every loop vectorises.
    """
    lanes = len(minima)
    for lane in range(lanes):
        minima[lane] = values[lane]
    for start in range(lanes, len(values) - lanes + 1, lanes):
        block = values[start : start + lanes]
        for lane in range(lanes):
            minima[lane] = min(minima[lane], block[lane])
    bound = minima.max()
    for candidate in minima:
        if candidate < bound:
            at_most = 0
            for lane in range(lanes):
                at_most += minima[lane] <= candidate
            if at_most >= k:
                bound = candidate
    return bound


@_kernel
def _select(values: np.ndarray, bound: int, kept: np.ndarray, indices: np.ndarray) -> None:
    """Insertion-sort the least of `values`, which are known not to exceed `bound`."""
    count, k = 0, len(kept)
    for j in range(len(values)):
        value = values[j]
        if value <= bound and (count < k or value < kept[k - 1]):
            slot = min(count, k - 1)
            while slot > 0 and value < kept[slot - 1]:
                kept[slot], indices[slot] = kept[slot - 1], indices[slot - 1]
                slot -= 1
            kept[slot], indices[slot] = value, j
            count += 1


@_kernel
def _nearest(queries: np.ndarray, clouds: np.ndarray, best: np.ndarray, found: np.ndarray) -> None:
    size, k = clouds.shape[2], best.shape[2]
    squared = np.empty(size, clouds.dtype)
    ranks = squared.view(best.dtype)
    minima = np.empty(min(max(2 * k, 32), size), best.dtype)
    for b in range(len(clouds)):
        cloud = clouds[b]
        for q in range(queries.shape[2]):
            x, y, z = queries[b, 0, q], queries[b, 1, q], queries[b, 2, q]
            for j in range(size):
                squared[j] = _squared_distance(cloud, j, x, y, z)
            _select(ranks, _upper_bound(ranks, k, minima), best[b, q], found[b, q])


def knn(queries: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    squared = points.new_empty(*queries.shape[:2], k)
    ranks = squared.numpy().view(f"u{squared.itemsize}")  # as bits, NaN comes last too
    indices = torch.empty_like(squared, dtype=torch.long)
    pairs = queries.shape[:2].numel() * points.shape[1]
    _over_clouds(_nearest, pairs, _planes(queries), _planes(points), ranks, indices.numpy())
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
