"""S3DIS: the rooms of six indoor areas, from the raw release or as prepared arrays."""

import re
from logging import WARNING
from pathlib import Path

import numpy as np
from mmengine.logging import print_log

from mpp.datasets.release import check_point_labels, find_release, first_present, up_axis
from mpp.datasets.scenes import Scene, SceneDataset
from mpp.datasets.splits import release_split, split_rows
from mpp.errors import UserError
from mpp.io.lists import read_text
from mpp.io.raw_arrays import parse_table, read_npy
from mpp.registry import DATASETS

CLASSES = """ceiling floor wall beam column window door table chair sofa bookcase board clutter
    """.split()  # noqa: SIM905
_KINDS = {
    1: dict(WC=1, conferenceRoom=2, copyRoom=1, hallway=8, office=31, pantry=1),
    2: dict(WC=2, auditorium=2, conferenceRoom=1, hallway=12, office=14, storage=9),
    3: dict(WC=2, conferenceRoom=1, hallway=6, lounge=2, office=10, storage=2),
    4: dict(WC=4, conferenceRoom=3, hallway=14, lobby=2, office=22, storage=4),
    5: dict(WC=2, conferenceRoom=3, hallway=15, lobby=1, office=42, pantry=1, storage=4),
    6: dict(conferenceRoom=1, copyRoom=1, hallway=6, lounge=1, office=37, openspace=1, pantry=1),
}
ROOMS = {
    area: [f"Area_{area}_{kind}_{n + 1}" for kind, count in kinds.items() for n in range(count)]
    for area, kinds in _KINDS.items()
}
_SPELLING = {name.lower(): name for names in ROOMS.values() for name in names}
_STRAY_BYTE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_ROW = re.compile(r"(\s+-?[0-9]+(\.[0-9]*)?){6}\s*")
_EXPECTED = """\
S3DIS is a folder with Area_<n>/<room>/Annotations/<class>_<i>.txt, or with the prepared rooms,
Area_<n>_<room>.npy. `mpp data prepare s3dis` says where to ask for it, and converts it."""


@DATASETS.register_module()
class S3DIS(SceneDataset):
    """272 rooms in 13 classes. Only the coordinates are used.

    Args:
        data_root: The release's folder, if it is not at one of its usual places under `data/`.
        test_area: The others are the training split.
        partial: Score the test area even if some of its rooms are missing.
        up: The files' up axis, where it is not z and `up_axis.txt` does not say so.
    """

    usual_roots = ("data/stanford_indoor3d", "data/Stanford3dDataset_v1.2_Aligned_Version")

    def __init__(
        self,
        data_root: str | None = None,
        split: str = "train",
        test_area: int = 5,
        partial: bool = False,
        up: str | None = None,
    ) -> None:
        if test_area not in ROOMS:
            raise UserError(f"test_area must be one of 1 to 6, got {test_area!r}.")
        root = find_release(data_root or first_present(self.usual_roots), ["."], _EXPECTED)
        # By default both usual folders count, as the release may be only partly converted.
        self.rooms = find_rooms(root if data_root else Path(self.usual_roots[0]).parent.resolve())
        if not self.rooms:
            raise UserError(f"There is no room in {root}. Check --data-root.\n{_EXPECTED}")
        areas = [area for area in ROOMS if (area == test_area) == (release_split(split) == "test")]
        names = [name for name in self.rooms if _area(name) in areas]
        rows = split_rows(split, np.array(list(map(_area, names))))
        super().__init__(
            split,
            names=[names[row] for row in rows],
            classes=CLASSES,
            up=up_axis(root, up, "z"),
            official=None if split in ("fit", "val") else [r for a in areas for r in ROOMS[a]],
            partial=partial,
            origin=f"Area {', '.join(map(str, areas))}",
        )
        self.metainfo["test_area"] = test_area

    def sources(self, index: int) -> list[Path]:
        room = self.rooms[self.names[index]]
        return [room, *_annotations(room)] if room.is_dir() else [room]

    def read(self, index: int) -> Scene:
        room = self.rooms[self.names[index]]
        table = read_raw_room(room) if room.is_dir() else read_npy(room)
        if table.ndim != 2 or table.shape[1] != 7 or table.dtype.kind not in "fiu":
            raise UserError(f"{room} should be (N, 7) numbers: xyz, rgb, label. Got {table.shape}.")
        labels = check_point_labels(table[:, 6], len(table), range(len(CLASSES)), room)
        return Scene(table[:, :3].astype(np.float64), labels)


def find_rooms(root: Path) -> dict[str, Path]:
    """Each room's prepared file, or else its raw folder. `root` may be the folder above either."""
    rooms = {}
    for usual in reversed(S3DIS.usual_roots):
        folder = inner if (inner := root / Path(usual).name).is_dir() else root
        raw = (path for path in folder.glob("*/[!.]*") if (path / "Annotations").is_dir())
        found = {f"{room.parent.name}_{room.name}": room for room in raw}
        found |= {path.stem: path for path in folder.glob("*") if path.suffix.lower() == ".npy"}
        for name, path in found.items():
            if re.match("area_[1-6]_", name.lower()):
                rooms[_SPELLING.get(name.lower(), name)] = path
    return dict(sorted(rooms.items()))


def read_raw_room(folder: Path) -> np.ndarray:
    """(N, 7): xyz from the room's lowest corner, rgb, and the label. Other classes are clutter."""
    parts = []
    for path in _annotations(folder):
        text = read_text(path)
        if _STRAY_BYTE.search(text):
            text = "\n".join(_mend(line, n, path) for n, line in enumerate(text.split("\n"), 1))
        if not text.strip():
            continue
        table, kind = parse_table(text, path), path.stem.partition("_")[0].lower()
        if table.shape[1] != 6:
            raise UserError(f"{path} has {table.shape[1]} columns, not the 6 of xyz and rgb.")
        if not np.isfinite(table).all():
            raise UserError(f"{path} has a number that is NaN or infinite.")
        label = CLASSES.index(kind if kind in CLASSES else "clutter")
        parts.append(np.column_stack([table, np.full(len(table), label)]))
    if not parts:
        raise UserError(f"{folder / 'Annotations'} has no points.")
    room = np.concatenate(parts)
    room[:, :3] -= room[:, :3].min(0)
    return room


def _area(name: str) -> int:
    return int(name.split("_")[1])


def _annotations(room: Path) -> list[Path]:
    files = (room / "Annotations").glob("[!.]*")
    return sorted(path for path in files if path.suffix.lower() == ".txt")


def _mend(line: str, number: int, path: Path) -> str:
    """The release has stray control bytes, some in place of a space and some inside a number."""
    if not _STRAY_BYTE.search(line):
        return line
    guesses = (_STRAY_BYTE.sub(filling, line) for filling in ("", " "))
    mended = next((guess for guess in guesses if _ROW.fullmatch(f" {guess}")), "")
    outcome = f"Read it as {mended!r}" if mended else "Dropped it"
    print_log(f"Line {number} of {path} has a stray byte. {outcome}.", "current", WARNING)
    return mended
