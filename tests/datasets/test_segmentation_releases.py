"""ShapeNetPart, S3DIS and SemanticKITTI, on files written in their layouts and on real samples."""

import shutil

import numpy as np
import pytest
import torch

from mpp.datasets import (
    S3DIS,
    BallTiler,
    ColumnTiler,
    DrawPoints,
    PartFolder,
    SemanticKITTI,
    ShapeNetPart,
    SyntheticRooms,
    UnitSphere,
    s3dis,
)
from mpp.datasets.blocks import SceneBlocks
from mpp.errors import UserError
from tests.support import REAL_MODELNET, write_s3dis, write_semantickitti, write_shapenetpart

REAL = REAL_MODELNET.parent
needs_samples = pytest.mark.skipif(
    not (REAL / "shapenetpart").is_dir(),
    reason="The samples are for research only, and not at hand",
)


@pytest.mark.parametrize("paired", [False, True])
def test_shapenetpart_has_each_shapes_own_points_and_parts(tmp_path, paired):
    shapes = write_shapenetpart(tmp_path, paired)
    train = ShapeNetPart(str(tmp_path), max_points=100)
    assert [train.metainfo["classes"][s["label"]] for s in train] == ["mug", "table"] * 3
    for sample, (points, labels) in zip(train, list(shapes.values())[:6], strict=True):
        x, y, z = points.T
        assert sample["size"] == len(points)
        assert sample["points"][: len(x)] == pytest.approx(np.stack([x, -z, y], 1), abs=1e-6)
        assert sample["point_labels"][: len(x)].tolist() == labels.tolist()
    assert len(train.metainfo["point_classes"]) == 50 and "13,998" in train.caveat
    assert len(ShapeNetPart(str(tmp_path), "test")) == 3


def test_a_shape_in_both_training_lists_counts_once(tmp_path):
    write_shapenetpart(tmp_path)
    (tmp_path / "train_test_split/shuffled_val_file_list.json").write_text('["a/03797390/train0"]')
    assert len(ShapeNetPart(str(tmp_path))) == 4


def test_filling_a_shape_up_changes_neither_its_frame_nor_its_draws(tmp_path):
    points, _ = write_shapenetpart(tmp_path)["train0"]
    batch = UnitSphere()(ShapeNetPart(str(tmp_path), max_points=100, up="z").get_batch([0]))
    centred = points - points.mean(0)
    expected = centred / np.linalg.norm(centred, axis=1).max()
    assert batch["points"][0, :70] == pytest.approx(expected, abs=1e-6)
    for training in True, False:
        drawn = DrawPoints(7000).train(training)(batch | {"point_labels": torch.arange(100)[None]})
        counts = drawn["point_labels"][0].bincount()
        assert len(counts) == 70 and 60 < counts.min() < counts.max() < 140
        assert torch.equal(drawn["points"][0], batch["points"][0, drawn["point_labels"][0]])


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("03797390/points_label/train0.seg", "1\n2\n", r"train0.seg has 2 labels for 70 points"),
        ("03797390/points_label/train0.seg", "3\n" * 70, r"train0.seg has the label 3"),
        ("03797390/points_label/train0.seg", "0\n" * 70, r"train0.seg has the label 0"),
        (
            "03797390/points/train0.pts",
            "nan 0 0\n" * 70,
            r"train0.pts has coordinates that are NaN",
        ),
        ("03797390/train0.txt", "0 0 0 0 0 1 47\n", r"train0.txt has the label 47"),
        ("03797390/train0.txt", "0 0 0 0 0 1 36.5\n", r"train0.txt has the label 36.5"),
        ("03797390/train0.txt", "0 0 0 36\n", r"train0.txt has 4 columns"),
        ("train_test_split/shuffled_val_file_list.json", "[3]", r"val_file_list.json should be"),
        ("train_test_split/shuffled_val_file_list.json", '["a/1/b"]', "not a ShapeNetPart synset"),
        ("train_test_split/shuffled_val_file_list.json", '["03797390/b"]', "lacks 1 .*'b.txt'"),
    ],
)
def test_a_bad_shape_is_named(tmp_path, file, content, message):
    write_shapenetpart(tmp_path, paired="/points" in file)
    (tmp_path / file).write_text(content)
    with pytest.raises(UserError, match=message):
        ShapeNetPart(str(tmp_path))


def test_a_large_shape_is_thinned_all_over_and_a_lone_file_is_named(tmp_path):
    for name, content in {
        "points/a.PTS": np.eye(3).repeat(100, 0),
        "points_label/a.seg": np.arange(300) // 100,
    }.items():
        (tmp_path / "train" / name).parent.mkdir(parents=True)
        np.savetxt(tmp_path / "train" / name, content)
    shape = PartFolder(str(tmp_path), parts="xyz", max_points=30)[0]
    assert torch.equal(shape["points"].argmax(1), shape["point_labels"].long())
    assert shape["size"] == 30 and len(shape["point_labels"].unique()) == 3
    (tmp_path / "train/points_label/b.seg").touch()
    with pytest.raises(UserError, match=r"b\.seg lacks its pair"):
        PartFolder(str(tmp_path), parts="xyz")


@needs_samples
@pytest.mark.parametrize("split", ["train", "test"])
def test_the_real_shapes_are_the_same_in_both_layouts(split):
    root = REAL / "shapenetpart/shapenetcore_partanno_segmentation_benchmark_v0"
    paired, plain = (ShapeNetPart(f"{root}{end}", split) for end in ("", "_normal"))
    rows = range(len(plain))
    torch.testing.assert_close(paired.get_batch(rows), plain.get_batch(rows), atol=1e-4, rtol=0)


@pytest.mark.parametrize("raw", [False, True])
def test_s3dis_rooms_are_the_same_raw_and_prepared(tmp_path, raw):
    rooms = write_s3dis(tmp_path, ["Area_1_WC_1", "Area_5_office_2", "Area_6_office_10"], raw)
    train, test = S3DIS(str(tmp_path)), S3DIS(str(tmp_path), "test", partial=True)
    assert (train.names, test.names) == (["Area_1_WC_1", "Area_6_office_10"], ["Area_5_office_2"])
    assert "2 of the 204" in train.caveat and "1 of the 68" in test.caveat
    points, labels = test.load(0)
    assert np.column_stack([points, labels]) == pytest.approx(rooms[test.names[0]][:, [0, 1, 2, 6]])


def test_a_half_converted_release_keeps_its_other_rooms(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prepared, raw = (tmp_path / root for root in S3DIS.usual_roots)
    write_s3dis(prepared, ["Area_1_WC_1"])
    write_s3dis(raw, ["Area_1_WC_1", "Area_2_WC_1"], raw=True)
    assert list(S3DIS().rooms.values()) == [prepared / "Area_1_WC_1.npy", raw / "Area_2/WC_1"]


def test_the_areas_have_their_official_sizes():
    assert list(map(len, s3dis.ROOMS.values())) == [44, 40, 23, 49, 68, 48]


def test_a_missing_test_room_is_an_error_even_beside_a_stray_one(tmp_path):
    write_s3dis(tmp_path, s3dis.ROOMS[5])
    assert S3DIS(str(tmp_path), "test").caveat is None
    (tmp_path / "Area_5_hallway_6.npy").rename(tmp_path / "Area_5_copy.npy")
    with pytest.raises(UserError, match="lacks 1 of its 68 scenes, starting with Area_5_hallway_6"):
        S3DIS(str(tmp_path), "test")


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("22.350 6.692 3.048 185\x00187 182", [22.35, 6.692, 3.048, 185, 187, 182]),
        ("-4.1 0.5 2.0 103.0\x100000 90 80", [-4.1, 0.5, 2, 103, 90, 80]),
        ("-9.1\x160 1 2 3 4 5", [-9.1, 1, 2, 3, 4, 5]),
        ("1 2\x1c3", None),
    ],
)
def test_a_stray_byte_is_mended_or_its_row_dropped_and_reported(tmp_path, monkeypatch, line, row):
    reports = []
    monkeypatch.setattr(s3dis, "print_log", lambda text, *_: reports.append(text))
    (tmp_path / "Annotations").mkdir()
    (tmp_path / "Annotations/wall_1.txt").touch()
    (tmp_path / "Annotations/Ceiling_1.txt").write_bytes(f"-10 0 0 1 1 1\r\n{line}\r\n".encode())
    room = s3dis.read_raw_room(tmp_path) - (10, 0, 0, 0, 0, 0, 0)
    assert room[1:] == pytest.approx(np.array([[*row, 0]] if row else np.zeros((0, 7))))
    (report,) = reports
    assert f"Line 2 of {tmp_path / 'Annotations/Ceiling_1.txt'}" in report


@pytest.mark.parametrize(
    ("room", "message"),
    [
        (np.full((5, 7), 13), "has the label 13"),
        (np.zeros((5, 6)), r"should be \(N, 7\)"),
        (np.zeros((0, 7)), "is empty"),
        (np.array([[np.inf, 0, 0, 0, 0, 0, 0]]), "is empty, or has a NaN"),
    ],
)
def test_a_bad_room_is_named_only_when_it_is_read(tmp_path, room, message):
    np.save(tmp_path / "Area_1_WC_1.npy", room)
    rooms = S3DIS(str(tmp_path))
    with pytest.raises(UserError, match=f"Area_1_WC_1.npy {message}"):
        rooms.load(0)


@needs_samples
def test_the_real_room_agrees_with_another_projects_preparation():
    points, labels = S3DIS(str(REAL / "s3dis")).load(0)
    theirs = np.fromfile(REAL / "s3dis/mmdet3d/points/Area_1_office_2.bin", "f4").reshape(-1, 6)
    masks = np.fromfile(REAL / "s3dis/mmdet3d/semantic_mask/Area_1_office_2.bin", "i8")
    gaps = np.linalg.norm(points[:, None] - (theirs - theirs.min(0))[:, :3], axis=2)
    assert gaps.min(1).max() < 1e-3 and (masks[gaps.argmin(1)] == labels).all()


def test_the_cuts_of_scenes_divide_the_training_split(tmp_path):
    write_s3dis(tmp_path, s3dis.ROOMS[3])
    write_semantickitti(tmp_path, [f"{n:02}/00000{scan}" for n in range(11) for scan in (0, 1)])
    for kind in S3DIS, SemanticKITTI:
        train, fit, val = (kind(str(tmp_path), split).names for split in ("train", "fit", "val"))
        assert sorted(fit + val) == train and len(val) == 2
    assert val[0][:2] == val[1][:2] != "08"  # neighbouring scans are nearly the same
    with pytest.raises(UserError, match="Leave `sequences` out"):
        SemanticKITTI(str(tmp_path), "val", sequences=[0])


def test_semantickitti_maps_labels_and_writes_them_back(tmp_path):
    write_semantickitti(tmp_path / "dataset")
    scans = SemanticKITTI(str(tmp_path), "test", partial=True)
    points, labels = scans.load(0)
    assert points.shape == (150, 3) and labels.tolist() == [0] * 50 + [8] * 50 + [-1] * 50
    scans.write_prediction(0, np.arange(-1, 19), tmp_path / "out")
    written = np.fromfile(tmp_path / "out/sequences/08/predictions/000000.label", "<u4")
    ids = [0, 10, 11, 15, 18, 20, 30, 31, 32, 40, 44, 48, 49, 50, 51, 70, 71, 72, 80, 81]
    assert written.tolist() == ids
    splits = {s: SemanticKITTI(str(tmp_path), s, partial=True) for s in ("train", "test", "hidden")}
    assert [each.official_size for each in splits.values()] == [19130, 4071, 20351]
    assert splits["hidden"].load(0).labels is None
    with pytest.raises(UserError, match="lacks 4,070 of its 4,071"):
        SemanticKITTI(str(tmp_path), "test")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("labels/000000.label", np.zeros(149, "<u4"), "000000.label has 149 labels for 150 points"),
        ("labels/000000.label", np.full(150, 12, "<u4"), "000000.label has the label 12"),
        ("velodyne/000000.bin", np.zeros(599, "<f4"), "000000.bin is cut short"),
        ("velodyne/000007.bin", np.zeros(4, "<f4"), "lack their pair, .*000007.bin"),
    ],
)
def test_a_bad_scan_is_named(tmp_path, file, content, message):
    write_semantickitti(tmp_path)
    content.tofile(tmp_path / "sequences/00" / file)
    with pytest.raises(UserError, match=message):
        SemanticKITTI(str(tmp_path)).load(0)


def test_rooms_share_an_epoch_by_size_and_are_read_once(tmp_path, monkeypatch):
    rooms = write_s3dis(tmp_path, ["Area_1_WC_1", "Area_2_WC_1"])
    np.save(tmp_path / "Area_2_WC_1.npy", rooms["Area_2_WC_1"].repeat(3, 0))
    SceneBlocks(S3DIS(str(tmp_path)), ColumnTiler(30))
    with monkeypatch.context() as patch:
        patch.setattr(S3DIS, "read", None)
        blocks = SceneBlocks(S3DIS(str(tmp_path)), ColumnTiler(60))
        batch = blocks.get_batch(range(len(blocks)))
    assert blocks.owners.tolist() == [0] * 2 + [1] * 6 and batch["points"].shape == (8, 60, 3)
    assert torch.equal(batch["point_labels"] == 1, batch["points"][..., 2] == 0)
    assert batch["class_shares"].tolist() == pytest.approx([0, 2 / 3, *[0] * 10, 1 / 3])

    shutil.copy(tmp_path / "Area_1_WC_1.npy", tmp_path / "Area_2_WC_1.npy")
    assert len(SceneBlocks(S3DIS(str(tmp_path)), ColumnTiler(60))) == 4


def test_a_scan_gives_one_crop_an_epoch_and_ignored_points_have_no_share(tmp_path):
    write_semantickitti(tmp_path)
    blocks = SceneBlocks(SemanticKITTI(str(tmp_path)), BallTiler(20))
    assert len(blocks) == 2 and blocks.get_batch([1])["class_shares"][[0, 8]].tolist() == [0.5, 0.5]


def test_synthetic_test_rooms_are_unseen():
    train, test = (SyntheticRooms(split, 3, 50) for split in ("train", "test"))
    assert len({rooms.load(i).points.tobytes() for rooms in (train, test) for i in range(3)}) == 6
