import json
import re
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image
from scipy.spatial import KDTree
from sklearn.decomposition import PCA

import mpp
from mpp.apis.inference import load_inferencer
from mpp.apis.show import describe
from mpp.apis.show.views import feature_colours, model_display
from mpp.cli import main
from mpp.datasets.synthetic.objects import sample_object
from mpp.datasets.synthetic.rooms import sample_room
from mpp.io.cloud import Cloud
from mpp.io.writing import write_points
from mpp.ops import turn_up
from mpp.visualization.palette import label_colours
from mpp.visualization.staging import stage

CHAIR = sample_object(1, 1500, np.random.default_rng(0))[0].astype(np.float64)
ROOM = sample_room(3000, np.random.default_rng(0))
SURVEY = np.array([500_000.0, 5_000_000, 300])
MPP = "tiny_mpp_modelnet40"


@pytest.fixture(autouse=True)
def small(monkeypatch, tmp_path):
    monkeypatch.setattr("mpp.visualization.sheet._DPI", 50)
    for module in "surface", "views":
        monkeypatch.setattr(f"mpp.apis.show.{module}.MOST_POINTS", 2000)
    monkeypatch.chdir(tmp_path)
    np.save("chair.npy", CHAIR + SURVEY)


def show(line):
    main(["show", *line.split()])


def read_ply(path):
    """By another reader than ours."""
    rows = trimesh.load(path, process=False).metadata["_ply_raw"]["vertex"]["data"]
    return np.stack([rows[axis] for axis in "xyz"], 1), rows


def read_page(path):
    return json.loads(re.search('json">(.*?)</script>', Path(path).read_text("utf-8"))[1])


def untrained(config, **changes):
    torch.manual_seed(0)
    return mpp.get_model(config, **changes).eval()


def test_a_cloud_is_shown_in_all_three_ways_without_torch():
    code = "import sys, mpp.cli; mpp.cli.main(); assert 'torch' not in sys.modules"
    outs = ["new/a.png", "a.html", "a.PLY"]
    subprocess.run([sys.executable, "-c", code, "show", "chair.npy", "--out", *outs], check=True)
    picture = np.asarray(Image.open(outs[0])).astype(int)[120:-120]  # without title and key
    warm, cold = (
        np.nonzero(sign * (picture[..., 0] - picture[..., 2]) > 80)[0] for sign in (1, -1)
    )
    assert warm.mean() < cold.mean() - 200
    np.testing.assert_equal(read_ply("a.PLY")[0], CHAIR + SURVEY)
    assert read_page("a.html")["title"] == "chair.npy"


def test_only_pictures_and_pages_are_thinned_and_they_say_so(monkeypatch):
    monkeypatch.setattr("mpp.visualization.viewpoint.MOST_POINTS", 100)
    show("chair.npy --out a.html --out a.ply")
    page = read_page("a.html")
    assert page["notes"] == ["1,500 points", "thinned to 100"]
    assert len(b64decode(page["layers"][0]["open"]["points"])) == 100 * 12
    assert len(read_ply("a.ply")[0]) == 1500


def test_colours_follow_their_points_past_dropped_ones():
    points = np.vstack([[np.nan] * 3, CHAIR[:60]])
    rows = np.arange(61, dtype=np.uint8)
    fields = {"red": rows, "green": 2 * rows, "blue": 3 * rows, "kind": rows % 3, "heat": rows / 7}
    write_points("c.ply", Cloud(points), fields)
    own, kinds, heat = (describe("c.ply", color=name) for name in (None, "kind", "heat"))
    np.testing.assert_equal(own.colours, np.outer(rows[1:], [1, 2, 3]))
    assert "1 not finite" in own.notes
    assert [layer.name for layer in kinds.layers.values()] == ["kind 0", "kind 1", "kind 2"]
    np.testing.assert_equal(kinds.colours, label_colours(rows[1:] % 3))
    assert heat.colours[[0, -1]].tolist() == [[68, 1, 84], [253, 231, 36]]  # viridis's ends


def test_a_meshs_colours_are_blended_over_its_faces():
    mesh = trimesh.Trimesh(np.eye(3), [[0, 1, 2]], vertex_colors=255 * np.eye(3, dtype=np.uint8))
    mesh.export("triangle.ply")
    display = describe("triangle.ply")
    assert len(display.points) == 2000
    np.testing.assert_allclose(display.colours, 255 * display.points, atol=0.6)


def test_a_room_is_opened_and_furniture_is_not():
    np.save("room.npy", ROOM.points)
    np.save("in_mm.npy", 1000 * ROOM.points)
    assert stage(describe("room.npy")).in_the_way.mean() > 0.2
    assert describe("in_mm.npy", units="mm").scene
    assert not describe("room.npy", scene=False).scene and not describe("chair.npy").scene


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "points", [CHAIR[:1], np.ones((9, 3)), CHAIR * (1, 0, 0), np.vstack([CHAIR, [[1e30, 0, 0]]])]
)
def test_odd_clouds_are_drawn(points):
    np.save("odd.npy", points)
    show("odd.npy --out a.png a.html")
    assert (np.ptp(np.asarray(Image.open("a.png"))[30:-30], axis=2) > 60).any()


@pytest.mark.parametrize(
    "line, message",
    [
        ("c.ply --out a.png ./c.ply", "would replace the input"),
        ("c.ply --out a.png a.jpg", "ends in .png, .html, .ply"),
        ("c.ply --out a.png --color hight", "Did you mean 'height'"),
        ("c.ply --out a.png --view features", "--view needs --model"),
        ("c.ply --out a.png --elevation nan", "--elevation from -90 to 90"),
        (f"c.ply --out a.png --model {MPP} --view boxes", "Choose from: patches, features"),
        (f"c.ply --out a.png --model {MPP} --min-score 1", "takes no --min-score"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(line, message, tmp_path):
    write_points("c.ply", Cloud(CHAIR))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SystemExit, match=message):
        show(line)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("up", "zy")
def test_patches_come_back_in_the_files_frame(up):
    points = 100 * turn_up(torch.tensor(CHAIR), "z", up).numpy() + SURVEY
    np.save("far.npy", points)
    show(f"far.npy --model {MPP} --up {up} --out a.ply a.png a.html")
    shown, rows = read_ply("a.ply")
    gaps = KDTree(points).query(shown)[0]
    assert np.bincount(rows["layer"]).tolist() == [1024, 16 * 32, 48 * 32]
    assert gaps[rows["layer"] < 2].max() < 1e-3 < 0.5 < gaps[rows["layer"] == 2].mean() < 10


def test_the_seed_chooses_the_mask():
    usual, same, other = (describe("chair.npy", MPP, seed=seed).points for seed in (None, 0, 1))
    assert np.array_equal(usual, same) and not np.array_equal(usual, other)


def test_the_surer_occupancy_lies_nearer_the_shape(monkeypatch):
    monkeypatch.setattr("mpp.visualization.reconstruction._PROBES", 2048)
    show("chair.npy --model tiny_maskpoint_modelnet40 --out a.ply a.png")
    shown, rows = read_ply("a.ply")
    gaps, likely, sure = KDTree(CHAIR + SURVEY).query(shown)[0], *(rows["layer"] == [[2], [3]])
    assert rows["occupancy"][likely].min() > 0.5 and rows["occupancy"][sure].min() > 0.8
    assert gaps[sure].mean() < gaps[likely].mean()


def test_the_classes_are_those_that_predict_gives():
    show("chair.npy --model tiny_cls_modelnet40 --out a.html a.png")
    scores, found = read_page("a.html")["scores"], mpp.inference_model("tiny_cls_modelnet40", CHAIR)
    assert len(scores) == 5 and scores[0] == ["chair", pytest.approx(found["pred_score"], abs=1e-4)]


def test_features_are_coloured_by_their_principal_components():
    features = np.random.default_rng(0).normal(size=(400, 6)).astype(np.float32) * range(1, 7)
    colours = feature_colours(features)
    agreement = np.corrcoef(colours.T, PCA(3).fit_transform(features).T).diagonal(3)
    assert (agreement > 0.98).all()  # scikit-learn settles the signs in the same way
    trimesh.creation.box().export("box.stl")
    show(f"box.stl --model {MPP} --view features --out a.ply")
    shown, rows = read_ply("a.ply")
    neighbour, red = KDTree(shown).query(shown, 2)[1][:, 1], rows["red"].astype(int)
    assert abs(red - red[neighbour]).mean() < 0.2 * red.std()


def test_labels_are_the_segmentors():
    model, cloud = untrained("mpp/partseg_demo"), Cloud(np.vstack([[np.nan] * 3, CHAIR[:300]]))
    display = model_display(cloud, model, category="1")
    (found,) = load_inferencer(model, category="1")([cloud])
    np.testing.assert_equal(display.layer, found["pred_point_labels"][1:])
    assert list(display.layers) == np.unique(display.layer).tolist()


def test_boxes_are_the_detectors_and_reach_all_three_files(monkeypatch):
    model = untrained("maskpoint/detect_demo")
    monkeypatch.setattr("mpp.apis.inference.as_model", lambda *_: model)
    np.save("room.npy", ROOM.points + SURVEY)
    show("room.npy --model any --min-score 0 --out a.ply a.png a.html")
    boxes = mpp.inference_model(model, "room.npy", min_score=0)["pred_boxes"]
    shown, rows = read_ply("a.ply")
    np.testing.assert_equal(shown[rows["layer"] == -1], ROOM.points + SURVEY)
    edges = shown[rows["layer"] >= 0].reshape(len(boxes), -1, 3)
    np.testing.assert_allclose(np.hstack([edges.mean(1), np.ptp(edges, 1)]), boxes, 0, 1e-6)
    assert len(read_page("a.html")["boxes"]) == len(boxes) > 0
