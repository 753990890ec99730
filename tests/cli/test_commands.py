import json
import sys

import pytest
import torch
from PIL import Image

import mpp
from mpp.cli import main
from tests.support import (
    ROOT,
    finish,
    latest,
    scalars,
    score,
    start,
    train,
    write_modelnet,
    write_shapenet,
)


@pytest.fixture(scope="module")
def trained(config, tmp_path_factory):
    work_dir = tmp_path_factory.mktemp("trained")
    train(config, work_dir, options=["log_processor.window_size=3"])
    return work_dir


def test_a_run_leaves_logs_checkpoints_and_pictures(trained):
    (log,) = trained.glob("*/*.log")
    for text in "eta: ", " loss: ", "loss_position: ", "loss_consistency: ", "Total batch 8":
        assert text in log.read_text()
    step = scalars(trained)[0]
    assert step["loss"] == pytest.approx(step["loss_position"] + step["loss_consistency"])
    assert len(list(trained.glob("*/vis_data/vis_image/reconstruction_*.png"))) == 3
    assert len(Image.open(trained / "reconstruction.png").getcolors(10**6)) > 50


@pytest.mark.parametrize("batch", [1, 2, 4, 32])
def test_testing_repeats_the_last_validation_at_any_batch(config, trained, tmp_path, capfd, batch):
    arguments = ["--json", "--cfg-options", f"test_dataloader.batch_size={batch}"]
    metrics = score(config, trained / "epoch_3.pth", tmp_path, *arguments)
    assert json.loads(capfd.readouterr().out) == metrics
    assert metrics == pytest.approx({name: scalars(trained)[-1][name] for name in metrics})
    assert metrics["pretext/loss_position"] == pytest.approx(metrics["position/mse"])


def test_the_saved_config_repeats_the_run(trained, tmp_path):
    train(trained / "micro.py", tmp_path)
    assert latest(tmp_path)["state_dict"]["head.weight"].equal(
        latest(trained)["state_dict"]["head.weight"]
    )


def test_a_checkpoint_has_the_seed_the_config_and_the_versions(config, trained):
    meta = latest(trained)["meta"]
    assert meta["seed"] == 0 and meta["cfg"].keys() >= mpp.load_config(config).keys()
    assert meta["cfg"]["log_processor"]["window_size"] == 3
    assert (meta["versions"]["mpp"], meta["versions"]["torch"]) == (
        mpp.__version__,
        torch.__version__,
    )


def test_weights_are_not_scored_as_another_model(config, trained, tmp_path, capfd):
    weights = trained / "epoch_3.pth"
    for change in "model.backbone.heads=4", "model.data_preprocessor.up=y":
        with pytest.raises(SystemExit, match=change.partition("=")[0] + " was"):
            score(config, weights, tmp_path, "--cfg-options", change)
    score(config, weights, tmp_path, "--cfg-options", "model.grouper.patch_size=4")
    assert "model.grouper.patch_size was 8 and is now 4" in capfd.readouterr().err


def test_a_config_in_the_work_folder_is_left_alone(config, tmp_path):
    (tmp_path / "mine.py").write_text(config.read_text())
    train(tmp_path / "mine.py", tmp_path, "--stop-after", 1)
    assert (tmp_path / "mine.py").read_text() == config.read_text()


def test_a_model_learns_to_place_patches_of_unseen_shapes(tmp_path):
    options = ["train_cfg.max_epochs=3", "train_dataloader.dataset.size=1200"]
    train("mpp/pretrain_demo", tmp_path, options=options)
    scores = scalars(tmp_path)[-1]
    assert scores["position/mse"] < 0.8 * scores["position/mse_mean_guess"]


def test_the_main_command_finds_shapenet_under_data(tmp_path):
    write_shapenet(tmp_path / "data/ShapeNet55-34", train=2, test=1, points=1100)
    command = [sys.executable, ROOT / "tools/train.py", ROOT / "configs/mpp/pretrain_shapenet.py"]
    assert finish(start(*command, "--stop-after", 1, cwd=tmp_path)) == ""
    assert latest(tmp_path / "work_dirs/pretrain_shapenet")["meta"]["dataset_meta"]["up"] == "y"


def test_data_root_and_up_reach_every_split(tmp_path, capfd):
    write_modelnet(tmp_path / "data", points=1024)
    flags = ["--data-root", tmp_path / "data", "--up", "X"]
    train("tiny_mpp_modelnet40", tmp_path, *flags, options=["train_cfg.max_epochs=1"])
    log = capfd.readouterr().err
    assert "12 samples of ModelNet40, split train, up axis x" in log
    assert "4 samples of ModelNet40, split test, up axis x" in log


def test_tensorboard_is_one_line(config, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    train(config, tmp_path, options=["visualizer.vis_backends.0.type=TensorboardVisBackend"])
    (folder,) = tmp_path.glob("*/vis_data")
    tags = EventAccumulator(str(folder)).Reload().Tags()
    assert {"loss_position", "position/mse"} <= set(tags["scalars"])
    assert tags["images"] == ["reconstruction"]


def test_scores_never_overwrite_the_weights(config, trained):
    weights = str(trained / "epoch_3.pth")
    with pytest.raises(SystemExit, match=r"\.json"):
        main(["test", str(config), weights, "--out", weights])
