"""Scans with no header: KITTI's .bin of 4 floats a point, and nuScenes' .pcd.bin of 5."""

from pathlib import Path

import numpy as np

from mpp.io.cloud import Cloud
from mpp.io.formats.checks import Unreadable, check_count
from mpp.io.formats.records import assemble
from mpp.io.raw_arrays import read_records

_WIDTHS = range(3, 9)
_BLOCK = 840  # values: whole rows of any of those widths


def read(path: Path) -> Cloud:
    names = ["intensity", "ring"] if path.name.lower().endswith(".pcd.bin") else ["intensity"]
    row = np.dtype(("<f4", 3 + len(names)))
    check_count(-(-path.stat().st_size // row.itemsize))
    table = read_records(path, row)
    _check_width(table)
    return assemble(table[:, :3], dict(zip(names, table.T[3:], strict=True)))


def _check_width(table: np.ndarray) -> None:
    """Only the values can tell. Read at a wrong width, unlike columns mix and come out alike."""
    width, remedy = table.shape[1], "Save it as .npy, which records its shape"
    values = table.reshape(-1)
    if len(values) >= _BLOCK:  # up to three blocks, far apart
        blocks = values[: len(values) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
        values = blocks[:: -(-len(blocks) // 3)].reshape(-1)
    sizes = np.abs(values)
    with np.errstate(invalid="ignore"):  # halves of doubles are huge, and integers are tiny
        axes = sizes[: len(sizes) // width * width].reshape(-1, width)[:, :3]
        odd = ((axes > 1e12) & (axes < np.inf)) | ((axes > 0) & (axes < 1e-38))
    if odd.mean() > 0.01:
        raise Unreadable(f"it does not hold rows of {width} float32 values", remedy)
    if len(sizes) < 120:
        return
    ranks = np.sort(sizes).searchsorted(sizes)
    # For each width, the share of the variance that lies between the columns.
    spread = ranks.var() or 1
    shares = {
        n: ranks[: len(ranks) // n * n].reshape(-1, n).mean(0).var() / spread for n in _WIDTHS
    }
    enough = 2 * shares[width] + 0.03 + 30 / len(ranks)  # chance alone gives about 7 / len(ranks)
    if likely := [n for n in _WIDTHS if not table.size % n and shares[n] > enough]:
        best = max(likely, key=lambda n: shares[n] - 0.01 * n)  # 6 explains all that 3 does
        raise Unreadable(
            f"its rows seem to have {best} values, where KITTI's .bin has 4 and nuScenes' .pcd.bin "
            "has 5",
            remedy,
        )
