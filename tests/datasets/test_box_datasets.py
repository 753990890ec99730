import numpy as np
import pytest
import torch

from mpp import ops
from mpp.apis.data import prepare
from mpp.datasets import ScanNet, ScanNetMedium, SyntheticBoxes, SyntheticRooms, scannet
from mpp.errors import UserError
from tests.support import SAMPLES
from tests.support_scenes import (
    TRAIN_SCANS,
    VAL_SCANS,
    write_lists,
    write_scannet,
    write_scannet_medium,
)

REAL = SAMPLES / "scannet"
FIRST, SECOND = TRAIN_SCANS[:2]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def root(tmp_path):
    return write_scannet(tmp_path / "data/scannet", without_boxes=[FIRST], few_points=[SECOND])


@pytest.fixture
def frames(tmp_path):
    return write_scannet_medium(tmp_path / "frames", frames=1)


def scans(dataset):
    return tuple(name.partition("/")[0] for name in dataset.names)


def test_a_batch_is_filled_up(root):
    dataset = ScanNet()
    batch, stored = dataset.get_batch([0, 1]), scannet.read_scan(root, SECOND)
    assert batch["size"].tolist() == [600, 20]
    assert np.array_equal(batch["points"][1], np.tile(stored.vert[:, :3], (30, 1)))
    assert np.array_equal(batch["boxes"][1], stored.bbox[:, :6])
    assert batch["points"].dtype == batch["boxes"].dtype == torch.float32
    assert batch["box_labels"].dtype == torch.int64 and (batch["box_labels"][0] == -1).all()
    names = [dataset.metainfo["box_classes"][label] for label in batch["box_labels"][1]]
    assert names == [scannet.CLASSES[number] for number in stored.bbox[:, 6]]
    assert dataset.get_batch([0])["box_labels"].tolist() == [[-1]]
    assert "4 scans, and the official one 1,201" in dataset.caveat


def test_no_box_is_lost(root):
    boxes = np.column_stack([np.ones((90, 6)), 5 * list(scannet.CLASSES)])
    np.save(root / scannet.scan_file(FIRST, "bbox"), boxes)
    assert ScanNet().get_batch([0])["box_labels"].tolist() == [5 * list(range(18))]


def test_boxes_turn_with_the_up_axis(root):
    plain, turned = (ScanNet(up=up).get_batch([2]) for up in "zy")
    assert torch.equal(turned["points"][..., 2], plain["points"][..., 1])
    assert torch.equal(*(ops.points_in_boxes(b["points"], b["boxes"]) for b in (plain, turned)))


def test_splits_keep_a_rooms_scans_together(root):
    fit, val = (scans(ScanNet(split=split)) for split in ("fit", "val"))
    assert tuple(sorted(fit + val)) == TRAIN_SCANS and scans(ScanNet(split="test")) == VAL_SCANS
    names = [f"scene{room:04}_{scan:02}" for room in range(30) for scan in range(3)]
    held_out = scannet.cut_by_room("val", names)
    assert len(held_out) == 9 and len({name[:9] for name in held_out}) == 3


def test_a_missing_file_is_an_error(root):
    for name in FIRST, VAL_SCANS[0]:
        (root / scannet.scan_file(name, "bbox")).unlink()
    with pytest.raises(UserError, match=rf"1 of the 4 scans .*{FIRST}_bbox\.npy"):
        ScanNet(partial=True)
    with pytest.raises(UserError, match="--partial"):
        ScanNet(split="test")
    assert scans(ScanNet(split="test", partial=True)) == VAL_SCANS[1:]
    with pytest.raises(UserError, match="mpp data prepare scannet"):
        ScanNet("nowhere")


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ([0, 0, 0, 1, 1, 1, 13], "label 13"),
        ([0, 0, 0, 1, -2, 1, 3], "size -2"),
        ([np.nan, 0, 0, 1, 1, 1, 3], "not finite"),
        ([0, 0, 0, 1, 1, 1], "shapes"),
    ],
)
def test_a_bad_box_names_its_scan(root, box, message):
    np.save(root / scannet.scan_file(FIRST, "bbox"), np.array([box], float))
    with pytest.raises(UserError, match=f"{FIRST}.*{message}"):
        ScanNet().get_batch([0])


@pytest.mark.skipif(not REAL.is_dir(), reason="needs the ScanNet sample")
def test_real_boxes_hold_the_points_of_their_class():
    dataset = ScanNet(str(REAL))
    batch, ids = dataset.get_batch([0]), scannet.read_scan(REAL, dataset.names[0]).sem_label
    inside = ops.points_in_boxes(
        batch["points"], batch["boxes"] * (1 + 1e-4 * (torch.arange(6) > 2))
    )
    for label, number in enumerate(scannet.CLASSES):
        assert inside[batch["box_labels"] == label].any(0)[ids == number].all()


def test_synthetic_boxes_hold_the_furniture_of_the_synthetic_rooms():
    dataset, rooms = SyntheticBoxes("test", 3, 2000), SyntheticRooms("test", 3, 2000)
    batch, names = dataset.get_batch([2, 0]), dataset.metainfo["box_classes"]
    points, labels = rooms.load(2)
    assert np.array_equal(batch["points"][0], points) and len(names) == 7
    inside = ops.points_in_boxes(batch["points"], batch["boxes"] + 0.04 * (torch.arange(6) > 2))[0]
    for label, name in enumerate(names):
        own = labels == rooms.metainfo["point_classes"].index(name)
        assert inside[batch["box_labels"][0] == label].any(0)[own].all()


def test_synthetic_splits_share_no_room():
    splits = [SyntheticBoxes(split, 10, 8) for split in ("fit", "val", "test")]
    points = torch.cat([split.get_batch(range(len(split)))["points"] for split in splits])
    assert list(map(len, splits)) == [9, 1, 10] and len(points.unique(dim=0)) == 20


def test_pretraining_leaves_out_the_validation_scans(frames):
    dataset = ScanNetMedium(frames)
    assert scans(dataset) == TRAIN_SCANS and "official one 19,886" in dataset.caveat
    assert scans(ScanNetMedium(frames, "test")) == VAL_SCANS
    assert scans(ScanNetMedium(frames, with_validation_scans=True)) == TRAIN_SCANS + VAL_SCANS
    fit, val = (scans(ScanNetMedium(frames, split)) for split in ("fit", "val"))
    assert tuple(sorted(fit + val)) == TRAIN_SCANS
    stored = np.load(frames / "scannet" / SECOND / "0.npy")
    assert np.array_equal(dataset.get_batch([1])["points"], stored[None, :, :3])


@pytest.mark.parametrize("folder", ["frames/meta_data", "data/scannet/meta_data"])
def test_pretraining_needs_the_validation_list(frames, folder):
    (frames / "scannetv2_val.txt").unlink()
    with pytest.raises(UserError, match=r"scannetv2_val\.txt.*Tasks/Benchmark"):
        ScanNetMedium(frames)
    assert len(ScanNetMedium(frames, with_validation_scans=True)) == 6
    write_lists(frames.parent / folder, val=VAL_SCANS)
    assert scans(ScanNetMedium(frames)) == TRAIN_SCANS


def test_a_missing_frame_is_an_error(frames):
    (frames / "scannet" / SECOND / "0.npy").unlink()
    with pytest.raises(UserError, match=rf"lacks 1 .* {SECOND}/0\.npy"):
        ScanNetMedium(frames)


def test_preparing_takes_the_validation_list(frames):
    assert (prepare("scannet_medium", [frames]) / "scannetv2_val.txt").is_file()
    assert scans(ScanNetMedium()) == TRAIN_SCANS
