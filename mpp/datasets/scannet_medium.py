"""ScanNet-Medium: single depth frames of ScanNet's recordings, as clouds."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from mpp.datasets.release import find_release, first_present
from mpp.datasets.scannet import (
    NUM_POINTS,
    WHERE_LISTS_ARE,
    ScanNet,
    cut_by_room,
    draw_rows,
    read_scan_names,
)
from mpp.datasets.splits import count_caveat, release_split
from mpp.errors import UserError
from mpp.io.atomic import write_json
from mpp.io.raw_arrays import read_npy
from mpp.io.sens import read_sens
from mpp.registry import DATASETS

OFFICIAL_SIZES = {"scans": 1507, "frames": 25404}  # of MaskPoint's catalog
CATALOG = "catalog_medium.json"
FRAMES = "scannet"
VALIDATION_LIST = "scannetv2_val.txt"
_VALIDATION_FRAMES = 5518  # of the official catalog
_STEP = 100
_EXPECTED = f"""\
ScanNet-Medium has {CATALOG}, and the frames that it lists as {FRAMES}/<scan>/<frame>.npy.
`mpp data prepare scannet_medium` makes them from ScanNet's recordings."""


@DATASETS.register_module()
class ScanNetMedium:
    """Depth frames for pretraining: `points` (B, 50000, 3), in the camera's frame and unturned.

    The `test` split is the frames of ScanNet's validation scans, on which detectors are scored.

    Args:
        data_root: The prepared folder, if it is not `data/ScanNet`.
        with_validation_scans: Train on those frames too, as the published models did.
    """

    usual_roots = ("data/ScanNet",)

    def __init__(
        self,
        data_root: str | None = None,
        split: str = "train",
        with_validation_scans: bool = False,
    ) -> None:
        is_test = release_split(split) == "test"
        data_root = data_root or first_present(self.usual_roots)
        self.root = find_release(data_root, [CATALOG, FRAMES], _EXPECTED)
        names, official = read_catalog(self.root), OFFICIAL_SIZES["frames"]
        self.origin = "all scans, the validation scans included"
        if is_test or not with_validation_scans:
            scans = set(read_scan_names(listing := find_validation_list(self.root)))
            names = [name for name in names if (name.partition("/")[0] in scans) == is_test]
            official = _VALIDATION_FRAMES if is_test else official - _VALIDATION_FRAMES
            self.origin = f"the scans {'in' if is_test else 'not in'} {listing}"
        self.split, self.names = split, cut_by_room(split, names)
        self.caveat = count_caveat(split, len(names), official, "frames")
        self.metainfo = {"up": "z"}  # a camera's frame has none, and z is what is never turned
        if not self.names:
            raise UserError(f"{self.root / CATALOG} has no frames to {split} on, of {self.origin}.")
        if missing := [name for name in self.names if not (self.root / FRAMES / name).is_file()]:
            raise UserError(
                f"{self.root / FRAMES} lacks {len(missing):,} of the frames in {CATALOG}, starting "
                f"with {missing[0]}. Restore them, or correct the list."
            )

    def __len__(self) -> int:
        return len(self.names)

    def get_batch(self, indices: Sequence[int]) -> dict[str, Tensor]:
        frames = [read_frame(self.root, self.names[index])[:, :3] for index in indices]
        points = torch.from_numpy(np.stack(frames, dtype=np.float32))
        return {"index": torch.tensor(indices), "points": points}


def find_validation_list(root: Path) -> Path:
    for folder in root, *map(Path, ScanNet.usual_roots):
        for path in folder / VALIDATION_LIST, folder / "meta_data" / VALIDATION_LIST:
            if path.is_file():
                return path
    raise UserError(
        f"Cannot find {root / VALIDATION_LIST}, which names the scans to keep out of pretraining. "
        f"{WHERE_LISTS_ARE}"
    )


def read_raw_frames(recording: Path) -> dict[str, np.ndarray]:
    """Every 100th frame, by its name in the catalog."""
    frames = {}
    for number, points in read_sens(recording, _STEP):
        name = f"{recording.stem}/{number}.npy"
        if len(points):
            frames[name] = points[draw_rows(len(points), name)]
        else:
            tqdm.write(f"The frame {name} has no depth at all, and is left out.", sys.stderr)
    if not frames:
        raise UserError(f"{recording} has no frame with a depth. Get it again.")
    return frames


def write_catalog(root: Path) -> None:
    """List the frames at hand. An existing catalog stays, since it may be a chosen subset."""
    names = sorted(f"{p.parent.name}/{p.name}" for p in root.glob(f"{FRAMES}/scene*/[0-9]*.npy"))
    if not (root / CATALOG).exists():
        write_json(root / CATALOG, names)
    elif unlisted := set(names) - set(read_catalog(root)):
        print(
            f"{root / CATALOG} leaves out {len(unlisted):,} of the frames. To list them all, "
            "delete it and run this again.",
            file=sys.stderr,
        )


def read_catalog(root: Path) -> list[str]:
    try:
        names = json.loads((root / CATALOG).read_bytes())
    except (ValueError, RecursionError):
        names = None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise UserError(f'{root / CATALOG} should be a JSON list of "<scan>/<frame>.npy".')
    return [name.replace("\\", "/") for name in names]


def read_frame(root: Path, name: str) -> np.ndarray:
    """A prepared frame, checked: xyz in the camera's frame, and rgb."""
    path = root / FRAMES / name
    frame = read_npy(path)
    if frame.shape != (NUM_POINTS, 6) or frame.dtype.kind != "f" or not np.isfinite(frame).all():
        raise UserError(f"{path} should hold ({NUM_POINTS}, 6) finite numbers. Prepare it again.")
    return frame
