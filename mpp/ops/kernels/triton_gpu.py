"""The searches on a GPU. Clouds are laid out (3, N) and read in tiles, so any size fits."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

_TILE = 4096  # distances that a program holds at once


def _launch(kernel: Any, programs: int, first: Tensor, *args: Any, **sizes: int) -> None:
    # Triton launches on the current device. Fused multiply-adds would round unlike the CPU.
    with torch.cuda.device_of(first):
        kernel[(programs,)](first, *args, **sizes, enable_fp_fusion=False)


def _planes(points: Tensor) -> Tensor:
    return points.mT.contiguous()


@triton.jit
def _load(cloud: tl.tensor, size: tl.tensor, at: tl.tensor) -> tuple:
    x = tl.load(cloud + at, mask=at < size, other=0.0)
    y = tl.load(cloud + size + at, mask=at < size, other=0.0)
    z = tl.load(cloud + 2 * size + at, mask=at < size, other=0.0)
    return x, y, z


@triton.jit
def _squared_distances(
    cloud: tl.tensor, size: tl.tensor, at: tl.tensor, x: tl.tensor, y: tl.tensor, z: tl.tensor
) -> tl.tensor:
    px, py, pz = _load(cloud, size, at)
    dx, dy, dz = px - x, py - y, pz - z
    squared = dx * dx + dy * dy + dz * dz
    return tl.where(squared == squared, squared, float("inf"))  # NaN ranks last


@triton.jit(do_not_specialize=["size", "count"])
def _farthest(
    clouds: tl.tensor,
    gaps: tl.tensor,
    picks: tl.tensor,
    size: tl.tensor,
    count: tl.tensor,
    POINTS: tl.constexpr,
) -> None:
    b = tl.program_id(0).to(tl.int64)
    cloud, gaps, picks = clouds + b * 3 * size, gaps + b * size, picks + b * count
    last = tl.load(picks).to(tl.int32)
    for i in range(1, count):
        x, y, z = _load(cloud, size, last)
        widest, pick = tl.full((), -1.0, x.dtype), last
        for start in range(0, size, POINTS):
            at = start + tl.arange(0, POINTS)
            gap = tl.load(gaps + at, mask=at < size, other=-1.0)
            gap = tl.minimum(gap, _squared_distances(cloud, size, at, x, y, z))
            gap = tl.where(at == last, -1.0, gap)
            tl.store(gaps + at, gap, mask=at < size)
            top = tl.max(gap, 0)
            pick = tl.where(top > widest, tl.min(tl.where(gap == top, at, size), 0), pick)
            widest = tl.maximum(widest, top)
        last = pick
        tl.store(picks + i, last)
        tl.debug_barrier()  # the next round reads the gaps of this one


def farthest_point_sample(points: Tensor, start: Tensor, count: int) -> Tensor:
    batch, size, _ = points.shape
    gaps = points.new_full((batch, size), torch.inf)  # to the nearest pick
    picks = start[:, None].repeat(1, count)
    tile = min(triton.next_power_of_2(size), _TILE)
    _launch(_farthest, batch, _planes(points), gaps, picks, size, count, POINTS=tile)
    return picks


def _search(kernel: Any, queries: Tensor, points: Tensor, *args: Any) -> None:
    """Launch a program for each block of queries of each cloud."""
    batch, count, _ = queries.shape
    size = points.shape[1]
    tile = min(max(triton.next_power_of_2(size), 32), 1024)
    block = _TILE // tile
    inputs = _planes(queries), _planes(points), count, size
    _launch(kernel, batch * triton.cdiv(count, block), *inputs, *args, QUERIES=block, POINTS=tile)


@triton.jit
def _query_block(count: tl.tensor, QUERIES: tl.constexpr) -> tuple:
    """This program's cloud, and its queries as a column."""
    blocks = tl.cdiv(count, QUERIES)
    q = tl.program_id(0) % blocks * QUERIES + tl.arange(0, QUERIES)
    return (tl.program_id(0) // blocks).to(tl.int64), q[:, None]


@triton.jit(do_not_specialize=["count", "size", "k"])
def _nearest(
    queries: tl.tensor,
    clouds: tl.tensor,
    count: tl.tensor,
    size: tl.tensor,
    nearest: tl.tensor,
    indices: tl.tensor,
    k: tl.tensor,
    QUERIES: tl.constexpr,
    POINTS: tl.constexpr,
) -> None:
    b, q = _query_block(count, QUERIES)
    x, y, z = _load(queries + b * 3 * count, count, q)
    last, last_at = tl.full((QUERIES, 1), -1.0, x.dtype), tl.full((QUERIES, 1), -1, tl.int32)
    # Each round finds the least (distance, index) pair that comes after the last round's.
    for i in range(k):
        best, best_at = tl.full((QUERIES, 1), float("inf"), x.dtype), tl.zeros_like(q) + size
        for start in range(0, size, POINTS):
            at = start + tl.arange(0, POINTS)[None, :]
            squared = _squared_distances(clouds + b * 3 * size, size, at, x, y, z)
            left = (at < size) & ((squared > last) | ((squared == last) & (at > last_at)))
            low = tl.min(tl.where(left, squared, float("inf")), 1)[:, None]
            low_at = tl.min(tl.where(left & (squared == low), at, size), 1)[:, None]
            better = (low < best) | ((low == best) & (low_at < best_at))
            best, best_at = tl.where(better, low, best), tl.where(better, low_at, best_at)
        last, last_at = best, best_at
        tl.store(nearest + (b * count + q) * k + i, best, mask=q < count)
        tl.store(indices + (b * count + q) * k + i, best_at, mask=q < count)


def knn(queries: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    squared = points.new_empty(*queries.shape[:2], k)
    indices = torch.empty_like(squared, dtype=torch.long)
    _search(_nearest, queries, points, squared, indices, k)
    return squared, indices


@triton.jit(do_not_specialize=["count", "size", "k"])
def _within(
    queries: tl.tensor,
    clouds: tl.tensor,
    count: tl.tensor,
    size: tl.tensor,
    limit: tl.tensor,
    indices: tl.tensor,
    k: tl.tensor,
    QUERIES: tl.constexpr,
    POINTS: tl.constexpr,
) -> None:
    b, q = _query_block(count, QUERIES)
    x, y, z = _load(queries + b * 3 * count, count, q)
    found = tl.zeros_like(q)
    for start in range(0, size, POINTS):
        at = start + tl.arange(0, POINTS)[None, :]
        squared = _squared_distances(clouds + b * 3 * size, size, at, x, y, z)
        inside = (squared < tl.load(limit)) & (at < size) & (q < count)
        slot = found + tl.cumsum(inside.to(tl.int32), 1) - 1
        tl.store(indices + (b * count + q) * k + slot, at, mask=inside & (slot < k))
        found += tl.sum(inside.to(tl.int32), 1)[:, None]


def ball_query(queries: Tensor, points: Tensor, limit: Tensor, k: int) -> Tensor:
    indices = torch.full((*queries.shape[:2], k), -1, device=points.device)
    _search(_within, queries, points, limit, indices, k)
    return indices
