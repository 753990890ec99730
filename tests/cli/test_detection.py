"""Pretraining on scenes, and training, testing and running detectors, on micro models."""

import json

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

import mpp
from mpp.apis.configs import load_config, set_in_loaders
from mpp.apis.runs import train as run
from mpp.cli import main
from mpp.datasets import SyntheticBoxes
from mpp.ops import box_iou
from tests.support import (
    assert_identical,
    assert_same_training,
    derive_config,
    finish,
    latest,
    score,
    start,
    train,
)
from tests.support_scenes import TRAIN_SCANS, VAL_SCANS, write_scannet, write_scannet_medium

ENCODER = dict(embedder=dict(hidden=(8, 8)), width=16, heads=2, hidden=16)
GROUPER = dict(num_patches=32, patch_size=8)


def shrink(folder, name, *lines, **model):
    return derive_config(folder, f"maskpoint/{name}", model, *lines)


def scannet_config(folder, name="detect_scannet_enc3x", **backbone):
    steps = [dict(type="CuboidCrop", min_points=100), dict(type="SampleScene", num_points=200)]
    return shrink(
        folder,
        name,
        "train_dataloader = dict(total_batch_size=2)",
        "train_cfg = dict(max_epochs=2)",
        "param_scheduler = dict(warmup_epochs=0)",
        "default_hooks = dict(visualization=None, checkpoint=dict(max_keep_ckpts=-1))",
        data_preprocessor=dict(transforms=steps),
        grouper=GROUPER,
        backbone=ENCODER | backbone,
        neck=dict(depth=2, heads=2, hidden=16),
        num_queries=8,
    )


@pytest.fixture(scope="module")
def memorised(tmp_path_factory):
    """A config that learns two synthetic rooms by heart, and its weights."""
    folder = tmp_path_factory.mktemp("detector")
    config = shrink(
        folder,
        "detect_demo",
        "_rooms = dict(dataset=dict(size=2, num_points=600, split='train'))",
        "train_dataloader = val_dataloader = test_dataloader = _rooms",
        "train_cfg = dict(max_epochs=150)",
        "default_hooks = dict(logger=None, checkpoint=dict(interval=-1))",
        data_preprocessor=dict(transforms=[], augmentations=[]),
        grouper=dict(num_patches=64, patch_size=8),
        backbone=dict(width=32, depth=1),
        neck=dict(depth=1),
        num_queries=64,
    )
    train(config, folder, "--no-validate", "--precision", "fp32")
    return config, folder / "epoch_150.pth"


def test_a_detector_learns(memorised, tmp_path):
    assert score(*memorised, tmp_path)["detection/ap25"] > 70
    assert (tmp_path / "detection.png").exists()


def test_predict_gives_boxes_in_the_files_own_frame(memorised, tmp_path, capsys):
    def predict(points, *arguments):
        np.save(tmp_path / "room.npy", points)
        command = ["predict", memorised[1], tmp_path / "room.npy", "--out", tmp_path / "out"]
        main(list(map(str, [*command, "--json", *arguments])))
        return json.loads(capsys.readouterr().out)

    rooms = SyntheticBoxes("train", 2, 600)
    room = {key: values[0] for key, values in rooms.get_batch([0]).items()}
    points = room["points"].double().numpy()
    found = predict(points, "--format", "json", "png")
    assert json.loads((tmp_path / "out/room.json").read_text()).items() <= found.items()
    assert found["pred_score"] == sorted(found["pred_score"], reverse=True)
    overlap, nearest = box_iou(torch.tensor(found["pred_boxes"][:1]), room["boxes"])[0].max(0)
    assert overlap > 0.25 and min(found["pred_score"]) >= 0.3
    assert found["pred_class"][0] == rooms.metainfo["box_classes"][room["box_labels"][nearest]]

    origin = np.array([4e5, 300, 5e6])
    far = predict(
        np.vstack([points[:, [0, 2, 1]] * (1, 1, -1) + origin, [np.nan] * 3]), "--up", "y"
    )
    expected = np.array(found["pred_boxes"])[:, [0, 2, 1, 3, 5, 4]] * (1, 1, -1, 1, 1, 1)
    assert np.array(far["pred_boxes"]) - np.pad(origin, (0, 3)) == pytest.approx(expected, abs=1e-3)
    assert far["dropped"] == 1
    assert predict(points, "--min-score", 1, "--format", "png")["pred_boxes"] == []
    with pytest.raises(SystemExit, match="1"):
        predict(1000 * points)
    assert "--units" in capsys.readouterr().err
    in_mm = np.array(predict(1000 * points, "--units", "mm")["pred_boxes"])
    assert in_mm / 1000 == pytest.approx(np.array(found["pred_boxes"]), abs=1e-3)
    (embedded,) = mpp.FeatureExtractor(memorised[1], patch_features=True)(points + origin)
    assert cdist(embedded["patch_centres"], points + origin).min(1).max() < 1e-5
    with pytest.raises(SystemExit, match="takes no --category"):
        predict(points, "--category", "chair")


@pytest.mark.parametrize("name", ["detect_scannet_enc3x", "detect_scannet_masked"])
def test_scenes_without_boxes_or_points_to_spare_train_test_and_resume(tmp_path, name):
    odd = dict(
        without_boxes=[TRAIN_SCANS[0], VAL_SCANS[0]], few_points=[TRAIN_SCANS[1], VAL_SCANS[-1]]
    )
    write_scannet(tmp_path / "data", **odd)
    thinning = dict(regrouping=dict(num_patches=16, patch_size=4)) if "masked" in name else {}
    config, data = scannet_config(tmp_path, name, **thinning), ["--data-root", tmp_path / "data"]
    train(config, tmp_path / "whole", *data, "--no-validate")
    train(config, tmp_path / "again", *data, "--resume", tmp_path / "whole/epoch_1.pth")
    assert_same_training(latest(tmp_path / "whole"), latest(tmp_path / "again"))
    (group,) = latest(tmp_path / "whole")["optimizer"]["param_groups"]
    assert group["weight_decay"] == 0.1
    scores = score(config, tmp_path / "whole/epoch_2.pth", tmp_path, *data)
    assert "detection/ar50" in scores and np.isfinite(list(scores.values())).all()


def test_two_ranks_of_which_one_has_no_boxes_end(tmp_path):
    write_scannet(tmp_path / "data", TRAIN_SCANS[:2], without_boxes=TRAIN_SCANS[:1])
    config, data = scannet_config(tmp_path), ["--data-root", tmp_path / "data"]
    finish(start("bash", "tools/dist_train.sh", config, 2, "--work-dir", tmp_path, *data))
    assert latest(tmp_path)["meta"]["iter"] == 2
    assert latest(tmp_path)["optimizer"]["state"][0]["exp_avg"].any()


def test_two_ranks_score_as_one_does(memorised, tmp_path):
    finish(start("bash", "tools/dist_test.sh", *memorised, 2, "--work-dir", tmp_path))
    together = json.loads((tmp_path / "metrics.json").read_text())
    assert together == pytest.approx(score(*memorised, tmp_path)) and together["detection/ap25"] > 0


def test_only_the_set_aggregation_and_the_encoder_carry_over(tmp_path):
    write_scannet_medium(tmp_path / "frames", frames=1)
    pretraining = shrink(
        tmp_path,
        "pretrain_scannet_enc3x",
        "train_dataloader = dict(total_batch_size=2, num_workers=0)",
        "train_cfg = dict(max_epochs=1)",
        "param_scheduler = dict(warmup_epochs=0)",
        data_preprocessor=dict(transforms=[dict(type="SampleScene", num_points=300)]),
        grouper=GROUPER,
        backbone=ENCODER | dict(depth=2),
    )
    train(pretraining, tmp_path / "pre", "--data-root", tmp_path / "frames")
    write_scannet(tmp_path / "data")
    config, data = scannet_config(tmp_path), ["--data-root", tmp_path / "data"]
    cfg = load_config(
        config,
        {"work_dir": str(tmp_path / "start"), "init_from": str(tmp_path / "pre/epoch_1.pth")},
    )
    set_in_loaders(cfg, "dataset.data_root", str(tmp_path / "data"))
    stored, loaded = (
        latest(tmp_path / "pre")["state_dict"],
        run(cfg, stop_after=0).model.state_dict(),
    )
    before, after = (
        {name: tensor for name, tensor in state.items() if name.startswith("backbone.")}
        for state in (stored, loaded)
    )
    assert {name.split(".")[1] for name in before.keys() - after.keys()} == {"position", "norm"}
    assert_identical({name: before[name] for name in after}, after)
    train(config, tmp_path, *data, "--init", cfg.init_from)
    assert "detection/ap25" in score(config, tmp_path / "epoch_2.pth", tmp_path, *data)
