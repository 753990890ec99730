"""ScanNet v2 for detection: the raw scans, and the four arrays that VoteNet makes of each."""

import csv
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from mpp.datasets.detection import BoxDataset, BoxedScene
from mpp.datasets.release import find_release, first_present, up_axis
from mpp.datasets.splits import count_caveat, release_split, split_rows
from mpp.errors import UserError
from mpp.io.cloud import COLOURS
from mpp.io.lists import read_entries
from mpp.io.raw_arrays import read_npy
from mpp.io.reading import read_points
from mpp.registry import DATASETS

OFFICIAL_SIZES = {"train": 1201, "val": 312}
# By NYU40 id, in label order.
CLASSES = {
    3: "cabinet", 4: "bed", 5: "chair", 6: "sofa", 7: "table", 8: "door", 9: "window",
    10: "bookshelf", 11: "picture", 12: "counter", 14: "desk", 16: "curtain", 24: "refrigerator",
    28: "shower curtain", 33: "toilet", 34: "sink", 36: "bathtub", 39: "garbage bin",
}  # fmt: skip
SCAN_NAME = r"scene\d{4}_\d\d"
NUM_POINTS = 50_000
LABEL_TABLE = "scannetv2-labels.combined.tsv"
_NYU40_IDS = range(41)  # 0 is unannotated
WHERE_LISTS_ARE = "It is in Tasks/Benchmark at https://github.com/ScanNet/ScanNet"
_EXPECTED = """\
ScanNet for detection has meta_data/scannetv2_{train,val}.txt, and each scan's four arrays in
scannet_train_detection_data/. `mpp data prepare scannet` makes them from the raw scans."""


class Scan(NamedTuple):
    """The fields are named like their files."""

    vert: np.ndarray  # (N, 6): xyz in metres, and rgb from 0 to 255
    sem_label: np.ndarray  # (N,): NYU40 ids
    ins_label: np.ndarray  # (N,): from 1, or 0 for none
    bbox: np.ndarray  # (K, 7): centre, full size and NYU40 id


@DATASETS.register_module()
class ScanNet(BoxDataset):
    """1,201 training scans, and the 312 validation scans as `test`, with boxes in 18 classes.

    Args:
        data_root: The prepared folder, if it is not `data/scannet`.
        partial: Score the test split even if some of its listed scans are missing.
        up: The files' up axis, where it is not z and `up_axis.txt` does not say so.
    """

    usual_roots = ("data/scannet",)

    def __init__(
        self,
        data_root: str | None = None,
        split: str = "train",
        partial: bool = False,
        up: str | None = None,
    ) -> None:
        listing = "val" if release_split(split) == "test" else "train"
        data_root = data_root or first_present(self.usual_roots)
        self.root = find_release(data_root, ["scannet_train_detection_data"], _EXPECTED)
        listed = read_split(self.root, listing)
        missing = {
            name: path
            for name in listed
            for field in Scan._fields
            if not (path := self.root / scan_file(name, field)).is_file()
        }
        if missing and not (partial and split == "test"):
            remedy = "pass --partial to score the rest" if split == "test" else "correct the list"
            raise UserError(
                f"{len(missing):,} of the {len(listed):,} scans in scannetv2_{listing}.txt lack "
                f"files, starting with {next(iter(missing.values()))}. Restore them, or {remedy}."
            )
        names = [name for name in listed if name not in missing]
        super().__init__(
            split,
            names=cut_by_room(split, names),
            classes=list(CLASSES.values()),
            up=up_axis(self.root, up, "z"),
            origin=f"scannetv2_{listing}.txt",
            caveat=count_caveat(split, len(names), OFFICIAL_SIZES[listing], "scans"),
        )

    def read(self, index: int) -> BoxedScene:
        scan = read_scan(self.root, self.names[index])
        labels = np.searchsorted(list(CLASSES), scan.bbox[:, 6])  # the ids ascend
        return BoxedScene(scan.vert[:, :3], scan.bbox[:, :6], labels)


def cut_by_room(split: str, names: Sequence[str]) -> list[str]:
    """The split's scans or frames. scene0000_00 and scene0000_01 show one room, so go together."""
    rooms, places = np.unique([name.partition("_")[0] for name in names], return_inverse=True)
    kept = np.isin(places, split_rows(split, np.zeros(len(rooms))))
    return [names[row] for row in np.flatnonzero(kept).tolist()]


def scan_file(name: str, field: str) -> str:
    return f"scannet_train_detection_data/{name}_{field}.npy"


def read_split(root: Path, split: str) -> list[str]:
    listing = root / f"meta_data/scannetv2_{split}.txt"
    if not listing.is_file():
        raise UserError(f"Cannot find {listing}. {WHERE_LISTS_ARE}")
    return read_scan_names(listing)


def read_scan_names(listing: Path) -> list[str]:
    """A line that named no scan would let a validation scan into pretraining."""
    names = [PureWindowsPath(entry).name for entry in read_entries(listing)]
    for name in names:
        if not re.fullmatch(SCAN_NAME, name):
            raise UserError(f"{listing} lists {name!r}. A line is a name such as scene0011_00.")
    return names


def read_scan(root: Path, name: str) -> Scan:
    """A prepared scan, checked."""
    scan = Scan(*(read_npy(root / scan_file(name, field)) for field in Scan._fields))
    files, rows = root / scan_file(name, "*"), scan.vert.shape[:1]
    shapes = [array.shape for array in scan]
    if shapes != [(*rows, 6), rows, rows, (*scan.bbox.shape[:1], 7)]:
        raise UserError(f"{files} should have the shapes (N, 6), (N,), (N,), (K, 7), not {shapes}.")
    if not all(array.dtype.kind in "fiu" and np.isfinite(array).all() for array in scan):
        raise UserError(f"{files} hold values that are not finite numbers.")
    if not len(scan.vert):
        raise UserError(f"{files} hold no points.")
    if len(wrong := scan.bbox[:, 3:6][scan.bbox[:, 3:6] < 0]):
        raise UserError(f"{files} hold a box of the size {wrong[0]:g}, which is negative.")
    for ids, known in (scan.sem_label, _NYU40_IDS), (scan.bbox[:, 6], CLASSES):
        if len(wrong := np.setdiff1d(ids, list(known))):
            raise UserError(f"{files} hold the label {wrong[0]:g}, which is out of range.")
    return scan


def draw_rows(size: int, seed: str) -> np.ndarray:
    """`NUM_POINTS` of `size` rows, with repeats only if too few. A name gives the same anywhere."""
    random = np.random.RandomState(zlib.crc32(seed.encode()))  # its stream is frozen
    return random.choice(size, NUM_POINTS, replace=size < NUM_POINTS)


def read_raw_scan(folder: Path, name: str, label_table: Path) -> Scan:
    """Aligned with the room's walls. The boxes are those of all vertices, before the cut."""
    with _parsing(label_table) as file:
        table = csv.DictReader(file.read_text("utf-8-sig").splitlines(), delimiter="\t")
        nyu40 = {row["raw_category"]: int(row["nyu40id"]) for row in table}
    with _parsing(folder / f"{name}_vh_clean_2.ply") as file:
        mesh = read_points(file)
        colours = [mesh.fields[colour] for colour in COLOURS]
    vertices = np.column_stack([mesh.stored, *colours]).astype(np.float32)
    with _parsing(folder / f"{name}.txt") as file:
        pairs = (line.partition("=") for line in read_entries(file))
        text = {key.strip(): value for key, _, value in pairs}["axisAlignment"]
        matrix = np.array(text.split(), float).reshape(4, 4)
    vertices[:, :3] = vertices[:, :3] @ matrix[:3, :3].T + matrix[:3, 3]
    with _parsing(folder / f"{name}_vh_clean_2.0.010000.segs.json") as file:
        segments = np.array(json.loads(file.read_bytes())["segIndices"], int)
        if segments.shape != (len(vertices),):
            raise ValueError(f"it has {segments.size} entries for {len(vertices)} vertices")
    semantic, instances = np.zeros((2, len(vertices)), np.uint32)
    with _parsing(folder / f"{name}.aggregation.json") as file:
        for group in json.loads(file.read_bytes())["segGroups"]:  # later ones win shared segments
            if group["label"] not in nyu40:
                raise ValueError(f"its label {group['label']!r} is not in {label_table}")
            rows = np.isin(segments, group["segments"])
            semantic[rows], instances[rows] = nyu40[group["label"]], group["objectId"] + 1
    boxes = []
    for instance in np.unique(instances[np.isin(semantic, list(CLASSES))]):
        rows = instances == instance
        low, high = vertices[rows, :3].min(0), vertices[rows, :3].max(0)
        boxes.append([*(low + high) / 2, *high - low, semantic[rows][0]])
    kept = draw_rows(len(vertices), name) if len(vertices) > NUM_POINTS else slice(None)
    bbox = np.array(boxes, np.float64).reshape(-1, 7)
    return Scan(vertices[kept], semantic[kept], instances[kept], bbox)


@contextmanager
def _parsing(path: Path) -> Iterator[Path]:
    if not path.is_file():
        raise UserError(f"Cannot find {path}. Get it from ScanNet, and add it as a --source.")
    try:
        yield path
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError, csv.Error) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(f"Cannot use {path}: {cause}. Get it again.") from error
