"""SemanticKITTI: lidar scans of streets."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mpp.datasets.release import find_release, first_present, up_axis
from mpp.datasets.scenes import Scene, SceneDataset
from mpp.datasets.splits import split_rows
from mpp.errors import UserError, unknown
from mpp.io.atomic import write_bytes
from mpp.io.raw_arrays import read_records, read_scan
from mpp.registry import DATASETS

# Each class, and the ids that stand for it in the files. A prediction is written as the first.
RAW_IDS = {
    "car": (10, 252),
    "bicycle": (11,),
    "motorcycle": (15,),
    "truck": (18, 258),
    "other-vehicle": (20, 13, 16, 256, 257, 259),
    "person": (30, 254),
    "bicyclist": (31, 253),
    "motorcyclist": (32, 255),
    "road": (40, 60),
    "parking": (44,),
    "sidewalk": (48,),
    "other-ground": (49,),
    "building": (50,),
    "fence": (51,),
    "vegetation": (70,),
    "trunk": (71,),
    "terrain": (72,),
    "pole": (80,),
    "traffic-sign": (81,),
}
_IGNORED_IDS = (0, 1, 52, 99)
_LABEL_OF = np.full(2**16, -2)
for _label, _ids in enumerate([_IGNORED_IDS, *RAW_IDS.values()], -1):
    _LABEL_OF[list(_ids)] = _label

_SCANS = (4541, 1101, 4661, 801, 271, 2761, 1101, 1101, 4071, 1591, 1201)  # in sequences 00 to 10
_SCANS_WITHOUT_LABELS = (921, 1061, 3281, 631, 1901, 1731, 491, 1801, 4981, 831, 2721)
_TRAINING = [0, 1, 2, 3, 4, 5, 6, 7, 9, 10]
_SEQUENCES = {
    **{s: [_TRAINING[row] for row in split_rows(s, np.zeros(10))] for s in ("train", "fit", "val")},
    "test": [8],
    "hidden": list(range(11, 22)),
}
_EXPECTED = """\
SemanticKITTI is a folder with sequences/<nn>/velodyne/<scan>.bin and, for sequences 00 to 10,
sequences/<nn>/labels/<scan>.label. `mpp data prepare semantickitti` says where to get them."""


@DATASETS.register_module()
class SemanticKITTI(SceneDataset):
    """19,130 training and 4,071 validation scans in 19 classes. Only the coordinates are used.

    Args:
        data_root: The folder that holds `sequences/`, or the one above `dataset/`.
        split: `test` is the benchmark's validation sequence, 08, which papers report. `hidden` is
            its test sequences, whose labels are not public. `val` is one of the training sequences.
        sequences: Their numbers, in place of the split's own.
        partial: Score the test split even if some of its scans are missing.
        up: The files' up axis, where it is not z and `up_axis.txt` does not say so.
    """

    usual_roots = ("data/semantickitti", "data/SemanticKITTI")

    def __init__(
        self,
        data_root: str | None = None,
        split: str = "train",
        sequences: Sequence[int] | None = None,
        partial: bool = False,
        up: str | None = None,
    ) -> None:
        if split not in _SEQUENCES:
            raise unknown("split", split, _SEQUENCES)
        if sequences is not None and split in ("fit", "val"):
            raise UserError("`fit` and `val` divide the usual sequences. Leave `sequences` out.")
        data_root = data_root or first_present(self.usual_roots)
        nested = Path(data_root, "dataset/sequences").expanduser().is_dir()
        entry = "dataset/sequences" if nested else "sequences"
        root = find_release(data_root, [entry], _EXPECTED)
        self.folder, self.labelled = root / entry, split != "hidden"
        numbers = _SEQUENCES[split] if sequences is None else list(map(int, np.ravel(sequences)))
        sizes = dict(enumerate(_SCANS + _SCANS_WITHOUT_LABELS))
        super().__init__(
            split,
            names=[name for number in numbers for name in self._find_scans(f"{number:02}")],
            classes=list(RAW_IDS),
            up=up_axis(root, up, "z"),
            official=[f"{n:02}/{scan:06}" for n in numbers for scan in range(sizes.get(n, 0))],
            partial=partial,
            origin=f"sequence {', '.join(f'{number:02}' for number in numbers)}",
        )

    def _find_scans(self, sequence: str) -> list[str]:
        scans, labels = (
            {path.stem: path for path in (self.folder / sequence).glob(pattern)}
            for pattern in ("velodyne/[!.]*.bin", "labels/[!.]*.label")
        )
        if self.labelled and (lone := sorted(scans.keys() ^ labels.keys())):
            raise UserError(
                f"{len(lone):,} files lack their pair, starting with {(scans | labels)[lone[0]]}."
                f"\n{_EXPECTED}"
            )
        return [f"{sequence}/{scan}" for scan in sorted(scans)]

    def _path(self, root: Path, index: int, kind: str, suffix: str) -> Path:
        sequence, scan = self.names[index].split("/")
        return root / sequence / kind / f"{scan}.{suffix}"

    def sources(self, index: int) -> list[Path]:
        kinds = [("velodyne", "bin"), ("labels", "label")][: 1 + self.labelled]
        return [self._path(self.folder, index, *kind) for kind in kinds]

    def read(self, index: int) -> Scene:
        files = self.sources(index)
        points = read_scan(files[0])[:, :3]
        if not self.labelled:
            return Scene(points, None)
        ids = read_records(files[1], np.dtype("<u4")) & 0xFFFF  # the high half is the instance
        if len(ids) != len(points):
            raise UserError(f"{files[1]} has {len(ids):,} labels for {len(points):,} points.")
        labels = _LABEL_OF[ids]
        if (strange := ids[labels < -1]).size:
            raise UserError(f"{files[1]} has the label {strange[0]}, which SemanticKITTI lacks.")
        return Scene(points, labels)

    def write_prediction(self, index: int, labels: np.ndarray, out_dir: Path) -> None:
        """Where the benchmark expects it, under `out_dir`."""
        write_labels(self._path(out_dir / "sequences", index, "predictions", "label"), labels)


def write_labels(path: Path, labels: np.ndarray) -> None:
    """A .label file. The label -1 is written as "unlabelled"."""
    first_ids = np.array([ids[0] for ids in (*RAW_IDS.values(), _IGNORED_IDS)], "<u4")
    write_bytes(path, first_ids[labels].tobytes())
