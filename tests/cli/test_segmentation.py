"""Training, testing and predicting, end to end on micro models."""

import json

import laspy
import numpy as np
import pyproj
import pytest
import trimesh
from PIL import Image
from sklearn.linear_model import LinearRegression

import mpp
from mpp.cli import main
from mpp.datasets import SyntheticRooms
from mpp.errors import UserError
from mpp.io.cloud import Cloud
from mpp.visualization import label_colours, save_labelled
from tests.support import (
    MICRO_MODEL,
    assert_identical,
    assert_same_training,
    derive_config,
    finish,
    latest,
    score,
    start,
    train,
    write_s3dis,
    write_semantickitti,
    write_shapenetpart,
)

SMALL_HEAD = dict(local=(16, 16), hidden=(16, 16))


def shrink(folder, name, *lines, **changes):
    model = {key: MICRO_MODEL[key] for key in ("grouper", "backbone")} | changes
    return derive_config(folder, name, model, *lines)


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    """A config with 31 steps an epoch, and its run's folder."""
    folder = tmp_path_factory.mktemp("rooms")
    config = shrink(
        folder,
        "mpp/semseg_demo",
        "train_dataloader = dict(total_batch_size=8, dataset=dict(size=8, num_points=2000))",
        "val_dataloader = test_dataloader = dict(dataset=dict(size=3, num_points=2000))",
        "train_cfg = dict(max_epochs=4, val_interval=4)",
        "default_hooks = dict(checkpoint=dict(max_keep_ckpts=-1))",
        "_base_.default_hooks.visualization.num_clouds = 1",
        tiler=dict(num_points=64),
        head=SMALL_HEAD,
    )
    train(config, folder)
    return config, folder


@pytest.fixture(scope="module")
def parts(tmp_path_factory, pretrained):
    folder = tmp_path_factory.mktemp("parts")
    config = shrink(
        folder,
        "mpp/partseg_demo",
        "train_dataloader = dict(total_batch_size=10, dataset=dict(size=40, num_points=80))",
        "val_dataloader = test_dataloader = dict(dataset=dict(size=13, num_points=80))",
        "_base_.model.data_preprocessor.transforms[1].num_points = 64",
        "train_cfg = dict(max_epochs=5)",
        head=SMALL_HEAD,
    )
    train(config, folder, "--init", pretrained, "--no-validate")
    return config, folder


def predict(weights, *arguments):
    main(list(map(str, ["predict", weights, *arguments])))


def read_labelled(path):
    return trimesh.load(path, process=False).metadata["_ply_raw"]["vertex"]["data"]


def test_rooms_are_learnt_and_predict_gives_the_tests_labels(rooms, tmp_path, capsys):
    config, folder = rooms
    scores = score(config, folder / "epoch_4.pth", tmp_path)
    assert scores["scenes/miou"] > 12  # the commonest class everywhere scores 3
    assert (tmp_path / "segmentation.png").exists()
    truth, tested = (
        read_labelled(tmp_path / f"segmentation/room_0_{k}.ply") for k in ("truth", "prediction")
    )
    points, labels = SyntheticRooms("test", 3, 2000).load(0)
    assert (truth["label"] == labels).all() and (truth["x"] == points[:, 0]).all()
    assert (truth["green"] == label_colours(labels)[:, 1]).all()

    np.save(tmp_path / "room.npy", np.insert(points, 7, np.nan, 0))
    capsys.readouterr()
    out = ["--out", tmp_path / "out", "--format", "ply", "png", "npy", "txt", "--json"]
    predict(folder / "epoch_4.pth", tmp_path / "room.npy", *out)
    result, expected = json.loads(capsys.readouterr().out), np.insert(tested["label"], 7, -1)
    assert (result["points"], result["dropped"]) == (2000, 1)
    assert result["counts"]["floor"] == (expected == 0).sum()
    assert (np.load(tmp_path / "out/room.npy") == expected).all()
    assert (np.loadtxt(tmp_path / "out/room.txt") == expected).all()
    assert (read_labelled(tmp_path / "out/room.ply")["label"] == expected).all()


def test_a_file_gives_the_same_labels_in_each_format_and_way_up(rooms, tmp_path):
    points = SyntheticRooms("test", 1, 500).load(0).points
    np.save(tmp_path / "a.npy", points)
    np.savetxt(tmp_path / "b.CSV", points, delimiter=",")
    trimesh.PointCloud(points).export(tmp_path / "c.ply")
    np.column_stack([points, points[:, 0]]).tofile(tmp_path / "d.bin")
    files, out = sorted(tmp_path.iterdir()), ["--out", tmp_path / "out", "--format", "npy"]
    predict(rooms[1] / "epoch_4.pth", *files, *out)
    np.save(tmp_path / "e.npy", points[:, [0, 2, 1]] * np.float32([1, 1, -1]))
    predict(rooms[1] / "epoch_4.pth", tmp_path / "e.npy", "--up", "y", *out)
    first, *others = (np.load(tmp_path / f"out/{name}.npy") for name in "abcde")
    assert len(set(first)) > 2 and all((labels == first).all() for labels in others)


def test_a_bad_file_does_not_stop_the_others(rooms, room, tmp_path, capsys):
    contents = {
        "cut.ply": "ply\nformat",
        "nan.txt": "nan nan nan",
        "flat.txt": "1 2",
        "short.ply": "ply\nformat ascii 1.0\nelement vertex 5\n"
        + "".join(f"property float {axis}\n" for axis in "xyz")
        + "end_header\n0 0 0\n1 1 1\n",
        "ok.txt": "\n".join(f"{x} {y} {z}" for x, y, z in room),
    }
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    files = [tmp_path / name for name in ("absent.npy", *contents)]
    with pytest.raises(SystemExit, match="1"):
        predict(rooms[1] / "epoch_4.pth", *files, "--out", tmp_path / "out")
    errors = capsys.readouterr().err
    assert all(str(file) in errors for file in files[:5])
    assert len(read_labelled(tmp_path / "out/ok.ply")) == len(room)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.ply --out .", "would replace the input a.ply"),
        ("a.npy b.npy --out c.ply", "is one file"),
        ("a.npy --out c.pth", "writes ply, las, .* txt, and not 'pth'"),
        ("a.npy --out c.label", "txt, and not 'label'"),
        ("a.npy --category chair", "has no categories"),
    ],
)
def test_predict_names_a_mistake(rooms, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=message):
        predict(rooms[1] / "epoch_4.pth", *arguments.split())


def test_predict_replaces_its_own_results_and_nothing_else(rooms, room, tmp_path):
    np.save(tmp_path / "room.npy", room)
    (tmp_path / "room.txt").write_text("the truth")
    arguments = [rooms[1] / "epoch_4.pth", tmp_path / "room.npy", "--out", tmp_path]
    for _ in range(2):
        predict(*arguments)
    with pytest.raises(SystemExit, match=r"room\.txt is there already"):
        predict(*arguments, "--format", "txt")
    assert (tmp_path / "room.txt").read_text() == "the truth"
    (tmp_path / "room.ply").write_text("corrected by hand")
    with pytest.raises(SystemExit, match=r"room\.ply is there already"):
        predict(*arguments)


def test_an_earlier_predictions_colours_follow_the_new_labels(rooms, room, tmp_path):
    earlier = np.arange(len(room)) % 3
    save_labelled(tmp_path / "a.ply", Cloud(room), earlier, "abc")
    predict(rooms[1], tmp_path / "a.ply", "--out", tmp_path / "b.ply")
    written = read_labelled(tmp_path / "b.ply")
    assert (written["green"] == label_colours(written["label"])[:, 1]).all()
    assert (written["source_label"] == earlier).all()


@pytest.fixture
def room():
    return SyntheticRooms("test", 1, 1500).load(0).points.astype(float).round(3)


def test_a_las_file_keeps_its_fields_and_gives_its_unit(rooms, room, tmp_path, capsys):
    expected = mpp.inference_model(rooms[1], room)["pred_point_labels"]
    header = laspy.LasHeader(point_format=7, version="1.4")
    header.add_crs(pyproj.CRS("EPSG:2992"))  # in feet
    header.offsets, header.scales = np.array([6e5, 5e6, 0]), np.full(3, 1e-6)
    survey = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(room), header=header))
    survey.xyz = room / 0.3048 + (6e5, 5e6, 400)
    survey.red = survey.intensity = np.arange(len(room)) * 40
    survey.classification = np.arange(len(room)) % 50
    survey.write(tmp_path / "room.laz")
    predict(rooms[1], tmp_path / "room.laz", "--out", tmp_path / "out")
    assert "floor" in capsys.readouterr().err
    labelled = laspy.read(tmp_path / "out/room.laz")
    assert all((labelled[k] == survey[k]).all() for k in survey.point_format.dimension_names)
    assert labelled.header.parse_crs().to_epsg() == 2992
    assert len(set(expected)) > 2 and (labelled["label"] == expected).mean() > 0.9

    in_mm = mpp.inference_model(rooms[1], room * 1000, units="mm")
    assert (in_mm["pred_point_labels"] == expected).mean() > 0.9
    with pytest.raises(UserError, match="--units"):
        mpp.inference_model(rooms[1], room * 100)


def test_labelled_output_keeps_the_files_own_labels_and_colours(rooms, room, tmp_path):
    own = np.arange(len(room)) % 200
    header = "x,y,z,red,green,blue,label"
    np.savetxt(tmp_path / "a.csv", np.c_[room, own, own, own, own], "%g", ",", header=header)
    predict(rooms[1], tmp_path / "a.csv", "--out", tmp_path / "b.ply")
    written = read_labelled(tmp_path / "b.ply")
    assert (written["source_label"] == own).all() and (written["green"] == own).all()
    assert (written["label"] == mpp.inference_model(rooms[1], room)["pred_point_labels"]).all()

    (tmp_path / "c.txt").write_text(
        "x y z note\n" + "".join(f"{x} {y} {z} ok\n" for x, y, z in room)
    )
    predict(rooms[1], tmp_path / "c.txt", "--out", tmp_path / "out")
    fields = mpp.read_points(tmp_path / "out/c.csv").fields
    assert ((fields["label_name"] == "floor") == (written["label"] == 0)).all()
    assert (fields["note"] == "ok").all() and (fields["label"] == written["label"]).all()


def test_files_of_one_name_keep_their_folders_and_results_are_no_input(rooms, room, tmp_path):
    for name in "a/room.npy", "b/room.npy":
        (tmp_path / name).parent.mkdir()
        np.save(tmp_path / name, room)
    for _ in range(2):
        predict(rooms[1], tmp_path, "--out", tmp_path / "out")
    written = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.ply"))
    assert written == ["out/a/room.ply", "out/b/room.ply"]


def test_a_scan_of_100_m_is_labelled_whole_and_in_order_a_few_blocks_at_a_time(rooms, room):
    # Nine copies of a room, 48 m apart, with their rows shuffled.
    shifts = 48.0 * np.array([*np.ndindex(3, 3, 1)])
    order = np.random.default_rng(0).permutation(9 * len(room))
    inferencer, sizes = mpp.SegmentationInferencer(rooms[1]), []
    alone = inferencer(room)[0]["pred_point_labels"]
    inferencer.model.grouper.register_forward_pre_hook(lambda _, x: sizes.append(x[0].numel() // 3))
    labels = inferencer((room + shifts[:, None]).reshape(-1, 3)[order])[0]["pred_point_labels"]
    assert labels.min() >= 0 and max(sizes) <= 2**16 < sum(sizes)
    due = np.tile(alone, 9)
    assert (labels == due[order]).mean() > 0.7 > 0.5 > (labels == due).mean()


def test_a_room_in_feet_is_refused_until_its_unit_is_given(rooms):
    room = SyntheticRooms("test", 1, 5000).load(0).points
    with pytest.raises(UserError, match="--units"):
        mpp.inference_model(rooms[1], room / 0.3048)
    assert mpp.inference_model(rooms[1], room / 0.3048, units="ft")["counts"]["floor"] > 100


def test_predict_draws_what_show_draws(rooms, room, tmp_path, monkeypatch):
    monkeypatch.setattr("mpp.visualization.sheet._DPI", 30)
    np.save(file := tmp_path / "room.npy", np.insert(room, 7, np.nan, 0))
    predict(rooms[1], file, "--out", tmp_path / "a.png")
    main(list(map(str, ["show", file, "--model", rooms[1], "--out", tmp_path / "b.png"])))
    predicted, shown = (np.asarray(Image.open(tmp_path / name)) for name in ("a.png", "b.png"))
    assert np.array_equal(predicted[20:], shown[20:])  # below the notes, which name the model
    assert np.ptp(predicted[20:], axis=2).max() > 60


def test_a_table_for_text_fields_replaces_no_other_input(rooms, room, tmp_path, capsys):
    rows = "".join(f"{x} {y} {z} ok\n" for x, y, z in room[::5])
    (tmp_path / "a.txt").write_text(f"x y z note\n{rows}")
    predict(rooms[1], tmp_path / "a.txt", "--out", tmp_path / "out")
    with pytest.raises(SystemExit, match="1"):
        predict(rooms[1], tmp_path / "a.txt", tmp_path / "out/a.csv", "--out", tmp_path / "out")
    assert "would replace the input" in capsys.readouterr().err


def test_a_scene_has_a_vector_and_features_in_its_own_order(rooms, room):
    extractor = mpp.FeatureExtractor(rooms[1], point_features=True)
    plain, holed = extractor([room, np.insert(room, 5, np.nan, 0) + 4096])
    assert plain["features"].shape == (32,) and np.isnan(holed["point_features"][5]).all()
    # The points' features tell their heights, which they could not if the rows were mixed up.
    for features in plain["point_features"], np.delete(holed["point_features"], 5, 0):
        assert LinearRegression().fit(features, room[:, 2]).score(features, room[:, 2]) > 0.6


def test_a_room_converted_from_other_files_is_not_kept_silently(tmp_path):
    write_s3dis(tmp_path / "raw", ["Area_1_WC_1"], raw=True)
    command = [
        "data",
        "prepare",
        "s3dis",
        "--source",
        tmp_path / "raw",
        "--data-root",
        tmp_path / "out",
    ]
    main(list(map(str, command)))
    (tmp_path / "raw/Area_1/WC_1/Annotations/wall_1.txt").write_text("0 0 0 1 1 1")
    with pytest.raises(SystemExit, match=r"Area_1_WC_1\.npy was made from other files"):
        main(list(map(str, command)))


def test_blocks_resume_exactly_with_a_worker(rooms, tmp_path):
    config, folder = rooms
    resumed = ["--no-validate", "--resume"]
    train(config, tmp_path, *resumed, folder / "epoch_3.pth", "--stop-after", 100)
    train(config, tmp_path, *resumed, options=["train_dataloader.num_workers=1"])
    assert_same_training(latest(folder), latest(tmp_path))


def test_two_processes_train_on_rooms_and_score_them_as_one_does(rooms, tmp_path):
    config, folder = rooms
    command = ["bash", "tools/dist_train.sh", config, 2, "--work-dir", tmp_path]
    history = ["--cfg-options", "default_hooks.history.type=HistoryHook"]
    finish(start(*command, "--resume", folder / "epoch_3.pth", *history))
    together = json.loads((tmp_path / "history.json").read_text())["4"]
    alone = score(config, tmp_path / "epoch_4.pth", tmp_path / "alone")
    assert {name: together[name] for name in alone} == pytest.approx(alone, abs=0.05)


def test_parts_score_alike_at_any_batch(parts, tmp_path):
    config, folder = parts
    one, many = (
        score(
            config,
            folder / "epoch_5.pth",
            tmp_path,
            "--cfg-options",
            f"test_dataloader.batch_size={n}",
        )
        for n in (1, 13)
    )
    assert one == pytest.approx(many) and 0 < one["parts/miou_instance"] < 100
    assert len(list((tmp_path / "segmentation").glob("*.ply"))) == 12


def test_predict_labels_a_shape_with_its_categorys_parts(parts, pretrained, tmp_path):
    np.save(tmp_path / "shape.npy", np.random.default_rng(0).normal(size=(300, 3)))
    arguments = [parts[1] / "epoch_5.pth", tmp_path / "shape.npy", "--out", tmp_path / "out.npy"]
    predict(*arguments, "--category", "Mug")
    assert np.isin(np.load(tmp_path / "out.npy"), [10, 11]).sum() == 300
    trimesh.creation.box().export(tmp_path / "box.obj")  # 8 vertices, and so 8 labels
    box = mpp.inference_model(parts[1], tmp_path / "box.obj", category="mug")["pred_point_labels"]
    assert np.isin(box, [10, 11]).tolist() == [True] * 8
    with pytest.raises(UserError, match="no shape"):
        mpp.inference_model(parts[1], np.ones((9, 3)), category="mug")
    with pytest.raises(SystemExit, match="needs --category, one of: table, chair"):
        predict(*arguments)
    with pytest.raises(SystemExit, match="PointMPP, which gives no labels"):
        predict(pretrained, *arguments[1:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("model.category_parts=[4,3,3,2,3,4,5,3,4,4]", r"needs model.category_parts=\[3,4,3,"),
        ("model.category_parts=None", "needs model.category_parts"),
        ("model.loss.balance=inverse", "Only scenes have class weights"),
        ("train_dataloader.dataset.type=SyntheticRooms", "needs a model with a `tiler`"),
    ],
)
def test_a_model_must_suit_its_data(parts, tmp_path, options, message):
    with pytest.raises(SystemExit, match=message):
        train(parts[0], tmp_path, options=[options])


@pytest.mark.parametrize("method", ["mpp", "maskpoint"])
def test_both_heads_train_and_test_on_shapenetparts_layout(tmp_path, method):
    write_shapenetpart(tmp_path / "data", paired=method == "mpp")
    lines = ["train_cfg = dict(max_epochs=3)", "_base_.default_hooks.visualization = None"]
    if method == "maskpoint":
        lines += ["_base_.default_hooks.momentum.period = 1"]
    head = SMALL_HEAD if method == "mpp" else dict(edge_width=16)
    config = shrink(tmp_path, f"{method}/partseg_shapenetpart", *lines, head=head)
    train(config, tmp_path, "--data-root", tmp_path / "data", "--no-validate")
    scores = score(config, tmp_path / "epoch_3.pth", tmp_path, "--data-root", tmp_path / "data")
    assert list(scores) == [
        f"parts/{k}" for k in ("miou_instance", "miou_class", "iou_mug", "iou_table")
    ]
    assert scores["parts/miou_instance"] == pytest.approx(
        (2 * scores["parts/iou_mug"] + scores["parts/iou_table"]) / 3
    )


def test_the_momentum_halves_down_to_its_floor(parts, tmp_path):
    from mpp.apis.configs import load_config
    from mpp.apis.runs import train as run

    hook = {"type": "NormMomentumHook", "period": 1, "last": 0.03}
    for epochs, momentum in {2: 0.05, 3: 0.03}.items():
        options = {"default_hooks.momentum": hook, "train_cfg.max_epochs": epochs}
        options |= {"train_dataloader.dataset.size": 10, "work_dir": str(tmp_path / str(epochs))}
        model = run(load_config(parts[0], options), validate=False).model
        assert {m.momentum for m in model.modules() if hasattr(m, "momentum")} == {momentum}


def test_s3dis_trains_on_small_rooms_and_scores_a_subset_only_on_request(tmp_path, pretrained):
    write_s3dis(tmp_path / "data", ["Area_1_WC_1", "Area_2_WC_1", "Area_5_WC_1"], raw=True)
    lines = ["train_cfg = dict(max_epochs=1)", "_base_.default_hooks.visualization = None"]
    config, data = shrink(tmp_path, "mpp/semseg_s3dis", *lines, head=SMALL_HEAD), tmp_path / "data"
    with pytest.raises(SystemExit, match=r"lacks 67 of its 68 scenes.*--partial"):
        train(config, tmp_path / "refused", "--data-root", data)
    frozen = ["optim_wrapper.optimizer.lr=0", "param_scheduler=None"]
    train(config, tmp_path, "--data-root", data, "--partial", "--init", pretrained, options=frozen)
    name = "backbone.blocks.1.mlp.fc1.weight"
    assert_identical(
        latest(tmp_path)["state_dict"][name], latest(pretrained.parent)["state_dict"][name]
    )
    scores = score(config, tmp_path / "epoch_1.pth", tmp_path, "--data-root", data, "--partial")
    assert len(scores) == 3 + 13 and np.isfinite(list(scores.values())).all()

    flags = ["--data-root", data, "--partial", "--cfg-options"]
    with pytest.raises(SystemExit, match="leaves out Area 5, and includes this one"):
        score(
            config,
            tmp_path / "epoch_1.pth",
            tmp_path,
            *flags,
            "test_dataloader.dataset.test_area=1",
        )
    with pytest.raises(SystemExit, match="the training set leaves out Area 1"):
        train(config, tmp_path / "leak", *flags, "train_dataloader.dataset.test_area=1")


def test_semantickitti_writes_the_labels_that_it_scores(tmp_path):
    write_semantickitti(tmp_path / "data")
    lines = ["train_cfg = dict(max_epochs=1)", "train_dataloader = dict(num_workers=0)"]
    config = shrink(
        tmp_path, "mpp/semseg_semantickitti", *lines, head=SMALL_HEAD, tiler=dict(num_points=32)
    )
    data, weights = ["--data-root", tmp_path / "data", "--partial"], tmp_path / "epoch_1.pth"
    train(config, tmp_path, *data, "--no-validate")
    scores = score(config, weights, tmp_path, *data)
    written = np.fromfile(tmp_path / "predictions/sequences/08/predictions/000000.label", "<u4")
    assert len(written) == 150
    assert scores["scenes/oa"] == (written[:100] == np.repeat([10, 40], 50)).sum()

    hidden = ["--cfg-options", "test_dataloader.dataset.split=hidden"]
    assert score(config, weights, tmp_path, *data, *hidden) == {}
    predict(
        weights, tmp_path / "data/sequences/11/velodyne/000000.bin", "--out", tmp_path / "a.label"
    )
    submitted = tmp_path / "predictions/sequences/11/predictions/000000.label"
    assert (tmp_path / "a.label").read_bytes() == submitted.read_bytes()


def test_a_sweep_chooses_and_reports_by_miou(rooms, tmp_path):
    options = ["--cfg-options", "train_cfg.max_epochs=1", "default_hooks.visualization=None"]
    grid = ["--grid", "optim_wrapper.optimizer.lr=0,0.01"]
    main(["sweep", str(rooms[0]), "--work-dir", str(tmp_path), *grid, *options])
    *searches, final = json.loads((tmp_path / "results.json").read_text())["rows"]
    assert final["setting"] == max(searches, key=lambda row: row["mean"]["scenes/miou"])["setting"]
    report = (tmp_path / "report.md").read_text()
    assert f"| {final['mean']['scenes/miou']:.2f} |" in report and "| floor | ceiling |" in report
    assert sorted(path.stem for path in tmp_path.glob("figures/*")) == [
        "curves_1",
        "grid_1",
        "scores_1",
    ]
