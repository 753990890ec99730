"""The text files that data sets parse themselves: whatever is in one, it is read or named."""

import json

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mpp import datasets
from mpp.datasets import s3dis
from mpp.errors import UserError
from tests import support, support_scenes


def labelled_folder(root):
    for name in "ab":
        np.save(root / f"{name}.npy", np.eye(3))
        (root / f"{name}.seg").write_text("1\n2\n3\n")
    (root / "classes.txt").write_text("1 low wall\n2 tree\n3 car\n")
    (root / "train.txt").write_text("a.npy\nb\n")
    (root / "up_axis.txt").write_text("y\n")


def raw_room(root):
    (root / "Area_1/WC_1/Annotations").mkdir(parents=True)
    (root / "Area_1/WC_1/Annotations/wall_1.txt").write_text("1.5 2 -3 4 5 6\n0 0 0 1 1 1\n")


def frames(root):
    support_scenes.write_scannet_medium(root, ["scene0000_00"], ["scene0011_00"], frames=1)


def parts(root):
    return datasets.PartFolder(root, max_points=3)[0]


FILES = {
    "classes.txt": (labelled_folder, parts),
    "a.seg": (labelled_folder, parts),
    "train.txt": (labelled_folder, parts),
    "up_axis.txt": (labelled_folder, parts),
    "Area_1/WC_1/Annotations/wall_1.txt": (raw_room, lambda root: datasets.S3DIS(root).load(0)),
    "ShapeNet-55/train.txt": (
        lambda root: support.write_shapenet(root, 2, 1, points=4),
        lambda root: datasets.ShapeNet55(root, num_points=4),
    ),
    "train_test_split/shuffled_test_file_list.json": (
        support.write_shapenetpart,
        lambda root: datasets.ShapeNetPart(root, "test"),
    ),
    "meta_data/scannetv2_train.txt": (
        lambda root: support_scenes.write_scannet(root, ["scene0000_00"], [], points=9),
        datasets.ScanNet,
    ),
    "scannetv2_val.txt": (frames, datasets.ScanNetMedium),
    "catalog_medium.json": (frames, datasets.ScanNetMedium),
}
PIECES = [
    *(bytes([byte]) for byte in b"\0\x10\xff\n\r\t ,;:#\"'-./\\[]{0"),
    *(word.encode() for word in ("nan", "inf", "1e999", "..", "\ufeff", "²", "٣", "\u2028", "C:")),
    *(b"9" * 5000, b"[" * 100_000, b" " * 100_000 + b"x"),
]
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.sampled_from(PIECES)), max_size=3)


@pytest.mark.parametrize("name", FILES)
def test_a_mangled_file_is_read_or_refused_by_name(tmp_path, cache, monkeypatch, name):
    (root := tmp_path / "data").mkdir()
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    write, read = FILES[name]
    write(root)
    read(str(root))
    original = (root / name).read_bytes()

    @settings(max_examples=60, deadline=None, derandomize=True, database=None)
    @given(EDITS)
    @example([(0, 0, PIECES[-3])])
    @example([(0, 0, PIECES[-2])])
    @example([(0.1, 0, PIECES[-1])])
    def mangle(edits):
        content = original
        for share, length, piece in edits:
            at = round(share * len(content))
            content = content[:at] + piece + content[at + length :]
        (root / name).write_bytes(content)
        try:
            read(str(root))
        except (UserError, OSError) as error:  # the commands show both without a traceback
            assert str(root) in str(error)

    mangle()


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    row=st.lists(st.integers(-(10**40), 10**40), min_size=6, max_size=6),
    byte=st.sampled_from("\x00\x10\x16"),
    share=st.floats(0, 1),
)
def test_a_stray_byte_in_or_between_the_numbers_of_s3dis_changes_none(row, byte, share):
    line = " ".join(map(str, row))
    at = round(share * len(line))
    damaged = line[:at] + byte + line[at:].removeprefix(" ")
    assert s3dis._mend(damaged, 1, "wall_1.txt") == line


def test_scannets_lists_may_have_backslashes_and_only_scans(tmp_path):
    frames(tmp_path)
    (tmp_path / "catalog_medium.json").write_text(
        json.dumps(["scene0000_00\\0.npy", "scene0011_00\\0.npy"])
    )
    (tmp_path / "scannetv2_val.txt").write_text("scans\\scene0011_00\r\n")
    assert datasets.ScanNetMedium(str(tmp_path)).names == ["scene0000_00/0.npy"]
    (tmp_path / "scannetv2_val.txt").write_text('"scene0011_00",\n')
    with pytest.raises(UserError, match=r"scannetv2_val\.txt lists"):
        datasets.ScanNetMedium(str(tmp_path))
