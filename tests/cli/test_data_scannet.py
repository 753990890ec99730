"""ScanNet's raw scans and recordings, worked by hand."""

import io
import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mpp.apis.data import check, prepare
from mpp.datasets import scannet
from mpp.errors import UserError
from mpp.io.sens import read_sens
from tests.support import SAMPLES

REAL = SAMPLES / "scannet"
SCAN = "scene0000_00"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_scan(xyz, segments, groups, alignment="0 -1 0 10 1 0 0 0 0 0 1 0 0 0 0 1"):
    """By default aligned by a quarter turn and a shift: (x, y, z) -> (10 - y, x, z)."""
    folder = Path("raw/scans", SCAN)
    folder.mkdir(parents=True)
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(xyz)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    header += [f"property uchar {name}" for name in ("red", "green", "blue", "alpha")]
    header += ["element face 1", "property list uchar int vertex_indices", "end_header\n"]
    rows = b"".join(struct.pack("<3f4B", *point, 1, 2, 3, 255) for point in xyz)
    groups = [dict(objectId=i, label=name, segments=s) for i, (name, s) in enumerate(groups)]
    for end, content in {
        "_vh_clean_2.ply": "\n".join(header).encode() + rows + struct.pack("<B3i", 3, 0, 1, 2),
        ".txt": f"axisAlignment = {alignment}\nsceneType = Office\n".encode(),
        "_vh_clean_2.0.010000.segs.json": json.dumps({"segIndices": segments}).encode(),
        ".aggregation.json": json.dumps({"segGroups": groups}).encode(),
    }.items():
        (folder / f"{SCAN}{end}").write_bytes(content)
    table = "id\traw_category\tnyu40id\n1\twall\t1\n2\toffice chair\t5\n3\ttrash can\t39\n"
    Path("raw/scannetv2-labels.combined.tsv").write_text(table)
    Path("raw/scannetv2_train.txt").write_text(f"{SCAN}\nscene0001_00\n")
    return folder / SCAN


def write_small_scan():
    # The repeated vertex must stay, since segments are listed by vertex.
    xyz = [(0, 0, 0), (2, 4, 1), (5, 5, 5), (5, 5, 5), (7, 0, 0)]
    groups = [("wall", [30]), ("office chair", [10, 20]), ("trash can", [50])]
    return write_scan(xyz, [10, 20, 30, 40, 50], groups)


def test_a_scan_is_aligned_labelled_and_boxed():
    write_small_scan()
    Path("raw/scans_test/scene0707_00").mkdir(parents=True)
    Path("raw/scans_test/scene0707_00/scene0707_00.txt").touch()
    root = prepare("ScanNet", ["raw"])
    vert, semantic, instances, boxes = (
        np.load(f"data/scannet/scannet_train_detection_data/{SCAN}_{field}.npy")
        for field in ("vert", "sem_label", "ins_label", "bbox")
    )
    assert vert[:, :3].tolist() == [[10, 0, 0], [6, 2, 1], [5, 5, 5], [5, 5, 5], [10, 7, 0]]
    assert vert[0, 3:].tolist() == [1, 2, 3]
    assert semantic.tolist() == [5, 5, 1, 0, 39]
    assert instances.tolist() == [2, 2, 1, 0, 3]
    assert boxes.tolist() == [[8, 1, 0.5, 4, 2, 1, 5], [10, 7, 0, 0, 0, 0, 39]]
    assert [a.dtype for a in (vert, semantic, instances, boxes)] == ["f4", "u4", "u4", "f8"]
    findings = {finding.subject: finding for finding in check("scannet", root).findings}
    assert findings["train: scans"][1:4] == (1, 1201, False)
    assert findings["train: listed scans at hand"].note == "missing: scene0001_00"
    assert findings["train: classes"][1:4] == (2, 18, False)
    assert "Tasks/Benchmark" in findings["val"].note
    np.save(root / scannet.scan_file(SCAN, "sem_label"), semantic + 2)
    assert "the label 41" in str(check("scannet", root))


def test_a_large_scan_is_cut_after_its_boxes_are_taken():
    size = 100_000
    segments = [0] * 40 + [1] * (size - 40)
    write_scan([(x, 0, 0) for x in range(size)], segments, [("office chair", [0])])
    scan = scannet.read_scan(prepare("scannet", ["raw"]), SCAN)
    assert len(np.unique(scan.vert[:, 1])) == len(scan.vert) == 50_000
    assert ((scan.vert[:, 1] < 40) == (scan.sem_label == 5)).all()
    assert scan.bbox.tolist() == [[10, 19.5, 0, 0, 39, 0, 5]]


def test_a_half_written_scan_is_finished_but_never_mixed_with_another():
    write_small_scan()
    root = prepare("scannet", ["raw"])
    boxes, vert = (root / scannet.scan_file(SCAN, field) for field in ("bbox", "vert"))
    expected = boxes.read_bytes()
    boxes.unlink()
    prepare("scannet", ["raw"])
    assert boxes.read_bytes() == expected
    boxes.unlink()
    np.save(vert, np.load(vert)[::-1])
    with pytest.raises(UserError, match=r"vert\.npy exists and differs"):
        prepare("scannet", ["raw"])


@pytest.mark.parametrize(
    ("end", "spoil", "message"),
    [
        ("_vh_clean_2.ply", lambda content: content[:-20], "Cannot use"),
        ("_vh_clean_2.ply", lambda content: b"", "Cannot use"),
        (".txt", lambda content: b"sceneType = Office", "lacks 'axisAlignment'"),
        (".aggregation.json", lambda content: content.replace(b"wall", b"moat"), "'moat' is not"),
        ("_vh_clean_2.0.010000.segs.json", lambda _: b'{"segIndices": [1]}', "1 entries for 5"),
        (".aggregation.json", None, "Cannot find"),
    ],
)
def test_a_bad_scan_is_never_skipped(end, spoil, message):
    path = Path(f"{write_small_scan()}{end}")
    if spoil:
        path.write_bytes(spoil(path.read_bytes()))
    else:
        path.unlink()
    with pytest.raises(UserError, match=message) as caught:
        prepare("scannet", ["raw"])
    assert str(path.absolute()) in str(caught.value)


@pytest.mark.skipif(not REAL.is_dir(), reason="ScanNet needs signed terms, and is not at hand")
def test_real_prepared_scans_are_read_and_their_boxes_come_out_again():
    assert not any("damaged" in finding.subject for finding in check("scannet", REAL).findings)
    real = scannet.read_scan(REAL, SCAN)
    labels = {i: real.sem_label[real.ins_label == i][0] for i in np.unique(real.ins_label)[1:]}
    groups = [(str(label), [int(instance)]) for instance, label in labels.items()]
    identity = " ".join(map(str, np.eye(4).ravel()))
    stem = write_scan(real.vert[:, :3], real.ins_label.tolist(), groups, identity)
    table = Path("table.tsv")
    table.write_text("raw_category\tnyu40id\n" + "".join(f"{i}\t{i}\n" for i in range(41)))
    boxes = scannet.read_raw_scan(stem.parent, SCAN, table).bbox
    np.testing.assert_allclose(boxes, real.bbox, atol=0.1)  # theirs span the uncut mesh


def write_sens(path, count, empty=()):
    """Depths of 3 x 2 pixels, with fx = 2, fy = 4, cx = 1, cy = 0.5. Frame n is n mm deeper."""
    depth_camera = [[2, 0, 1, 0], [0, 4, 0.5, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    cameras = np.array([9 * np.eye(4), np.eye(4), depth_camera, np.eye(4)], "<f4")
    Image.new("RGB", (6, 4), (255, 0, 0)).save(jpeg := io.BytesIO(), "JPEG")
    content = struct.pack("<IQ", 4, 6) + b"sensor" + cameras.tobytes()
    content += struct.pack("<iiIIIIfQ", 2, 1, 6, 4, 3, 2, 1000, count)
    for n in range(count):
        depths = np.array([[2000 + n, 0, 0], [0, 0, 4000 + n]], "<u2") * (n not in empty)
        colour, depth = jpeg.getvalue(), zlib.compress(depths.tobytes())
        content += struct.pack("<16f4Q", *range(16), 0, 0, len(colour), len(depth)) + colour + depth
    Path(path).write_bytes(content + struct.pack("<Q", 0))  # no inertial frames
    return Path(path)


def test_depths_are_projected_through_the_depth_camera():
    ((number, points),) = read_sens(write_sens("a.sens", 3), step=100)
    assert number == 0
    assert points[:, :3].tolist() == [[-1, -0.25, 2], [2, 0.5, 4]]
    np.testing.assert_allclose(points[:, 3:], [[1, 0, 0]] * 2, atol=0.02)


@pytest.mark.parametrize("size", [0, 100, -20])
def test_a_recording_that_is_cut_short_is_refused(size):
    path = write_sens("a.sens", 3)
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(UserError, match=r"a\.sens is not a whole \.sens file"):
        list(read_sens(path, step=100))


def test_every_hundredth_frame_is_kept_and_listed(capsys):
    root = prepare("scannet-medium", [write_sens(f"{SCAN}.sens", 201, empty=[100])])
    assert f"{SCAN}/100.npy has no depth" in capsys.readouterr().err
    catalog = Path("data/ScanNet/catalog_medium.json")
    assert json.loads(catalog.read_text()) == [f"{SCAN}/0.npy", f"{SCAN}/200.npy"]
    frame = np.load(root / f"scannet/{SCAN}/200.npy")
    assert frame.shape == (50_000, 6)
    np.testing.assert_allclose(np.unique(frame[:, 2]), [2.2, 4.2])
    assert [finding[:4] for finding in check("scannet_medium").findings] == [
        ("catalog: scans", 1, 1507, False),
        ("catalog: frames", 2, 25404, False),
    ]
    prepare("scannet_medium", [write_sens("scene0001_00.sens", 1)])
    assert "leaves out 1 of the frames" in capsys.readouterr().err
    catalog.unlink()
    prepare("scannet_medium")
    assert len(json.loads(catalog.read_text())) == 3
    np.save(root / f"scannet/{SCAN}/200.npy", frame[:10])
    assert check("scannet_medium").findings[-1][:4] == ("catalog: damaged frames", 1, 0, False)
