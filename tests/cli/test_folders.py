"""Training on the user's own folder, with no config but a smaller model."""

import json
import shutil

import numpy as np
import pytest
import torch

import mpp
from mpp.cli import main
from mpp.datasets import ObjectFolder
from tests.support import (
    MICRO_MODEL,
    assert_same_training,
    derive_config,
    latest,
    scalars,
    score,
    train,
)

MICRO = {key: MICRO_MODEL[key] for key in ("grouper", "backbone")}
SAMPLING = dict(data_preprocessor=MICRO_MODEL["data_preprocessor"])
POINT_HEAD = dict(head=dict(local=(16, 16), hidden=(16, 16)))
QUIET = "default_hooks = dict(visualization=None)"
PROPORTIONS = {"ball": (1, 1, 1), "pole": (0.05, 0.05, 1), "slab": (1, 1, 0.05)}


def write_objects(root, kinds, count, seed):
    random = np.random.RandomState(seed)
    for kind in kinds:
        (root / kind).mkdir(parents=True)
        for index in range(count):
            points = random.randn(random.randint(50, 200), 3) * PROPORTIONS[kind]
            np.save(root / kind / f"{index}.npy", points * 10.0 ** random.randint(-2, 4) + 1e4)
    return root


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    return write_objects(tmp_path_factory.mktemp("objects"), PROPORTIONS, 6, seed=0)


@pytest.fixture(scope="module")
def finetune(tmp_path_factory):
    lines = QUIET, "budget = dict(steps=20)", "optim_wrapper = dict(optimizer=dict(lr=5e-3))"
    folder = tmp_path_factory.mktemp("config")
    return derive_config(folder, "mpp/finetune_folder", MICRO | SAMPLING, *lines)


@pytest.fixture(scope="module")
def run(finetune, objects, tmp_path_factory):
    work_dir = tmp_path_factory.mktemp("run")
    train(finetune, work_dir, "--data-root", objects)
    return work_dir


def test_a_run_finds_its_classes_and_schedule_and_learns(run, finetune):
    meta = latest(run)["meta"]
    assert meta["dataset_meta"]["classes"] == list(PROPORTIONS)
    assert (meta["iter"], meta["cfg"]["param_scheduler"]["warmup_epochs"]) == (20, 2)
    assert 12 <= meta["total_batch"] <= 15  # all the training files
    logged = [line["accuracy/top1"] for line in scalars(run) if "accuracy/top1" in line]
    assert len(logged) == 4 and logged[-1] == 100
    assert sum("loss" in line for line in scalars(run)) == 1
    assert mpp.get_model(finetune, run / "epoch_20.pth").num_classes == 3


def test_the_saved_statistics_are_those_of_the_final_weights(run, finetune, objects):
    model, shapes = (
        mpp.get_model(finetune, run / "epoch_20.pth"),
        ObjectFolder(objects, num_points=64),
    )
    inputs = model.data_preprocessor(shapes.get_batch(range(len(shapes))))["inputs"]
    hidden = model.head[0](model.shape_features(inputs))
    torch.testing.assert_close(model.head[1].running_mean, hidden.mean(0), rtol=0, atol=0.01)


def test_resuming_is_exact_and_a_stated_length_wins(run, finetune, objects, tmp_path):
    train(finetune, tmp_path, "--data-root", objects, "--stop-after", 7)
    train(finetune, tmp_path, "--data-root", objects, "--resume")
    assert_same_training(latest(tmp_path), latest(run))
    train(
        finetune, tmp_path, "--data-root", objects, "--resume", options=["train_cfg.max_epochs=22"]
    )
    assert latest(tmp_path)["meta"]["iter"] == 22
    train(finetune, tmp_path, "--data-root", objects, "--resume", options=["budget.steps=24"])
    assert latest(tmp_path)["meta"]["iter"] == 24


def test_a_test_scores_the_held_out_files_or_all_of_a_new_folder(
    run, finetune, objects, tmp_path, capfd
):
    weights, held_out = tmp_path / "a.safetensors", 18 - latest(run)["meta"]["total_batch"]
    main(["zoo", "pack", str(run), str(weights)])
    score(finetune, weights, tmp_path, "--data-root", shutil.copytree(objects, tmp_path / "copy"))
    assert f"Testing on {held_out} samples" in capfd.readouterr().err
    new = write_objects(tmp_path / "new", ["slab"], 5, seed=1)
    assert score(finetune, weights, tmp_path, "--data-root", new)["accuracy/top1"] == 100
    assert "Testing on 5 samples" in capfd.readouterr().err


def test_pretraining_leaves_out_the_same_files_and_can_be_probed(run, objects, tmp_path, capfd):
    config = derive_config(tmp_path, "mpp/pretrain_folder", MICRO_MODEL, QUIET)
    train(config, tmp_path, "--data-root", objects, "--up", "y", options=["train_cfg.max_epochs=1"])
    assert latest(tmp_path)["meta"]["fingerprints"] == latest(run)["meta"]["fingerprints"]
    flags = ["--data-root", objects, "--work-dir", tmp_path]
    main(list(map(str, ["probe", run / "epoch_20.pth", *flags])))
    assert json.loads((tmp_path / "metrics.json").read_text())["knn/top1"] == 100
    capfd.readouterr()
    main(list(map(str, ["probe", tmp_path / "epoch_1.pth", *flags])))
    assert capfd.readouterr().err.count("up axis y") == 2


def test_a_start_that_saw_the_test_files_is_warned_of(run, finetune, objects, tmp_path, capfd):
    shutil.copytree(objects, tmp_path / "data/test")
    write_objects(tmp_path / "data/train", PROPORTIONS, 1, seed=2)
    flags = "--data-root", tmp_path / "data", "--init", run, "--stop-after", 1
    train(finetune, tmp_path / "run", *flags)
    seen = latest(run)["meta"]["total_batch"]
    assert f"trained on {seen} of the files that are scored" in capfd.readouterr().err


def test_a_sweep_passes_on_how_to_read_the_labels(monkeypatch):
    def stop(sweeps, work_dir):
        raise SystemExit(sweeps[0].test_rows()[0].runs[0].cfg.test_dataloader.dataset)

    monkeypatch.setattr("mpp.apis.sweep.run_sweeps", stop)
    with pytest.raises(SystemExit) as stopped:
        main(["sweep", "mpp/semseg_folder", "--units", "ft", "--ignore-labels", "0"])
    assert (stopped.value.code.units, stopped.value.code.ignore_labels) == ("ft", ["0"])


def test_the_data_root_is_needed_and_is_no_place_for_the_run(finetune, objects, tmp_path):
    with pytest.raises(SystemExit, match="--data-root DIR"):
        train(finetune, tmp_path)
    with pytest.raises(SystemExit, match="would pass for data"):
        train(finetune, objects / "run", "--data-root", objects)


def test_one_labelled_shape_trains_and_the_log_says_that_nothing_is_scored(tmp_path, capfd):
    (tmp_path / "data").mkdir()
    np.save(tmp_path / "data/a.npy", np.c_[np.random.RandomState(0).rand(9, 3), [1, 4, 7] * 3])
    config = derive_config(tmp_path, "mpp/partseg_folder", MICRO | POINT_HEAD)
    train(config, tmp_path, "--data-root", tmp_path / "data", options=["train_cfg.max_epochs=1"])
    assert latest(tmp_path)["meta"]["cfg"]["model"]["head"]["num_classes"] == 3
    assert "nothing is scored" in capfd.readouterr().err


def test_a_sparse_scan_trains_and_its_test_needs_no_flag_again(tmp_path):
    random, root = np.random.RandomState(0), tmp_path / "data"
    ids = random.choice([2, 6], 1500)  # ground, and roofs 6 m above it
    millimetres = 1000 * np.c_[random.rand(1500, 2) * 30 + 5e6, (ids == 6) * 6]
    root.mkdir()
    rows = np.c_[millimetres, ids]
    np.savetxt(root / "tile.csv", rows, "%.0f", ",", header="x,y,z,kind", comments="")
    model = MICRO | POINT_HEAD | dict(tiler=dict(num_points=64))
    config = derive_config(tmp_path, "mpp/semseg_folder", model, QUIET, "budget = dict(steps=20)")
    train(config, tmp_path, "--data-root", root, "--units", "mm", "--label-field", "kind")
    meta = latest(tmp_path)["meta"]
    assert meta["dataset_meta"]["label_ids"] == [2, 6] and meta["cfg"]["model"]["tiler"]["size"] > 4
    assert meta["dataset_meta"]["units"] == "mm"
    weights = (tmp_path / "last_checkpoint").read_text()
    scored = score(config, weights, tmp_path / "test", "--data-root", root)
    assert scored["scenes/miou"] == scalars(tmp_path)[-1]["scenes/miou"] > 80
