"""MaskPoint and Point-MAE through the commands, and what their weights bring to a task."""

from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import mpp
from mpp.engine.optim.precision import PrecisionOptimWrapper
from mpp.errors import UserError
from mpp.models import MiniPointNet, PointTransformer
from mpp.registry import MODELS
from tests.support import (
    MICRO_MODEL,
    assert_identical,
    assert_same_training,
    derive_config,
    finish,
    latest,
    record,
    scalars,
    score,
    start,
    train,
    write_scanobjectnn,
    write_shapenetpart,
)

FROZEN = ["optim_wrapper.optimizer.lr=0", "param_scheduler=None"]
ONE_STEP = ["--stop-after", 1, "--no-validate"]


def shrink(folder, name, **model):
    """Two epochs of two steps at a total batch of 5, and 3 test shapes."""
    return derive_config(
        folder,
        name,
        model,
        "custom_imports = dict(imports=['tests.support'])",
        "train_dataloader = dict(total_batch_size=5, dataset=dict(size=10, num_points=80))",
        "val_dataloader = test_dataloader = dict(dataset=dict(size=3, num_points=80))",
        "train_cfg = dict(max_epochs=2)",
        "default_hooks = dict(checkpoint=dict(by_epoch=False, max_keep_ckpts=-1))",
    )


def micro(**changes):
    return {key: MICRO_MODEL[key] for key in ("data_preprocessor", "grouper", "backbone")} | changes


@pytest.fixture(scope="module")
def maskpoint(tmp_path_factory):
    """A config with MoCo, y up and MaskPoint's embedder, and its run on two processes."""
    folder = tmp_path_factory.mktemp("maskpoint")
    config = shrink(
        folder,
        "maskpoint/pretrain_demo",
        **micro(
            data_preprocessor=MICRO_MODEL["data_preprocessor"] | dict(up="y"),
            backbone=MICRO_MODEL["backbone"]
            | dict(embedder=dict(hidden=(8, 8, 8), pooled_width=6)),
        ),
        sampler=dict(num_real=32, num_fake=32),
        moco=dict(type="MomentumContrast", channels=6, queue_size=24, momentum=0.9),
    )
    on_two_ranks(config, folder)
    return config, folder


def on_two_ranks(config, folder, *arguments):
    options = ["default_hooks.record.type=RecordHook", "default_hooks.visualization.num_shapes=1"]
    command = ["bash", "tools/dist_train.sh", config, 2, "--work-dir", folder, *arguments]
    finish(start(*command, "--cfg-options", *options))


def test_ranks_with_unequal_shares_fill_one_queue(maskpoint):
    folder = maskpoint[1]
    first, second = (record(folder, rank) for rank in (0, 1))
    assert [len(each["steps"][0]["shapes"]) for each in (first, second)] == [3, 2]
    assert_identical(first["state"], second["state"])
    early, late = (torch.load(folder / n)["state_dict"] for n in ("iter_1.pth", "epoch_1.pth"))
    assert (early["moco.queue_ptr"], late["moco.queue_ptr"]) == (5, 10)
    changed = (early["moco.queue"] != late["moco.queue"]).any(0)
    assert changed.nonzero().flatten().tolist() == [5, 6, 7, 8, 9]
    keys = late["moco.queue"][:, :10].T
    assert len(keys.unique(dim=0)) == 10 and keys.norm(dim=1).allclose(torch.ones(10))


def test_moco_resumes_exactly_on_two_ranks(maskpoint, tmp_path):
    config, folder = maskpoint
    on_two_ranks(config, tmp_path, "--resume", folder / "iter_1.pth", "--no-validate")
    assert_same_training(latest(tmp_path), latest(folder))


def test_occupancy_is_scored_alike_on_any_ranks_and_drawn(maskpoint, tmp_path):
    config, folder = maskpoint
    options = ["test_dataloader.batch_size=1", "default_hooks.visualization=None"]
    alone = score(config, folder / "epoch_2.pth", tmp_path, "--cfg-options", *options)
    assert alone == pytest.approx({name: scalars(folder)[-1][name] for name in alone})
    assert {"occupancy/accuracy", "occupancy/accuracy_common_guess"} < alone.keys()
    assert len(Image.open(folder / "reconstruction.png").getcolors(10**6)) > 50


def test_mocos_copy_starts_from_the_initial_backbone(maskpoint, pretrained, tmp_path):
    train(maskpoint[0], tmp_path, "--init", pretrained, *ONE_STEP, options=FROZEN)
    name = "backbone.blocks.1.mlp.fc1.weight"
    copy = latest(tmp_path)["state_dict"][f"moco.key_encoder.{name}"]
    assert_identical(copy, torch.load(pretrained)["state_dict"][name])


def test_point_mae_learns_and_is_drawn(tmp_path):
    config = shrink(tmp_path, "pointmae/pretrain_demo", **micro())
    options = ["train_cfg.max_epochs=10", "default_hooks.visualization.num_shapes=1"]
    train(config, tmp_path, options=options)
    early, late = (e["pretext/loss_chamfer"] for e in scalars(tmp_path) if "pretext/loss" in e)
    assert late < 0.9 * early and (tmp_path / "reconstruction.png").exists()


@pytest.fixture(scope="module")
def tuned(maskpoint, tmp_path_factory):
    """A classifier's config, whose backbone is not the file's, and its run."""
    folder = tmp_path_factory.mktemp("tuned")
    config = shrink(folder, "mpp/finetune_demo", data_preprocessor=MICRO_MODEL["data_preprocessor"])
    with config.open("a") as file:
        file.write("optim_wrapper = dict(clip_grad=dict(_delete_=True, type='percentile'))\n")
        file.write("_base_.default_hooks.visualization = None\n")
    train(config, folder, "--init", maskpoint[1] / "epoch_2.pth")
    return config, folder


def test_the_weights_bring_their_settings_but_not_their_recipe(maskpoint, tuned):
    before, after = (latest(run[1])["meta"]["cfg"]["model"] for run in (maskpoint, tuned))
    assert after["backbone"] == before["backbone"] | dict(drop_path=0) != before["backbone"]
    assert after["grouper"] == dict(type="KNNGrouper", num_patches=32, patch_size=8)
    assert after["data_preprocessor"]["up"] == "y"
    (log,) = tuned[1].glob("*/*.log")
    assert "model.backbone.width=16 (not 64)" in log.read_text()
    assert "Loaded backbone, class_token" in log.read_text()


def test_the_same_config_tests_and_loads_the_result(tuned, tmp_path, capfd):
    config, folder = tuned
    scores = score(config, folder / "epoch_2.pth", tmp_path)
    assert scores == {name: scalars(folder)[-1][name] for name in scores}
    assert "Unlike" not in capfd.readouterr().err
    model = mpp.get_model(config, folder / "epoch_2.pth")
    assert_identical(dict(model.state_dict()), latest(folder)["state_dict"])
    assert model.data_preprocessor.up == "y"
    with pytest.raises(UserError, match="heads was 2 and is now 4"):
        mpp.get_model(config, folder / "epoch_2.pth", backbone=dict(heads=4))


def test_the_same_config_resumes_with_its_clipping(maskpoint, tuned, tmp_path):
    (config, folder), init = tuned, ["--init", maskpoint[1] / "epoch_2.pth"]
    train(config, tmp_path, *init, "--resume", *ONE_STEP)
    train(config, tmp_path, *init, "--resume", "--stop-after", 3, "--no-validate")
    train(config, tmp_path, "--resume", "--no-validate")
    assert_same_training(latest(tmp_path), latest(folder))
    norms = [latest(each)["optimizer"]["grad_norms"].tolist() for each in (tmp_path, folder)]
    assert norms[0] == norms[1] and len(norms[0]) == 4


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("model.backbone.width=64", "width was 16 and is now 64"),  # though it is the config's
        ("model.backbone.embedder.pooled_width=None", "pooled_width was 6 and is now None"),
        ("model.data_preprocessor.up=z", "up was 'y' and is now 'z'"),
        ("model.backbone.mlp_ratio=2", r"fc1.weight is \(64, 16\), not \(32, 16\)"),
        (
            "model.backbone._delete_=True model.backbone.type=SceneEncoder",
            "has a PointTransformer .* needs a SceneEncoder",
        ),
    ],
)
def test_a_stated_setting_may_not_contradict_the_file(maskpoint, tuned, tmp_path, option, message):
    with pytest.raises(SystemExit, match=message):
        train(tuned[0], tmp_path, "--init", maskpoint[1] / "epoch_2.pth", options=option.split())


def test_the_recipe_and_the_patch_size_may_be_stated(pretrained, tuned, tmp_path):
    stated = ["backbone.drop_path=0.3", "grouper.patch_size=4", "backbone.mlp_ratio=4"]
    train(
        tuned[0], tmp_path, "--init", pretrained, *ONE_STEP, options=[f"model.{s}" for s in stated]
    )
    model = latest(tmp_path)["meta"]["cfg"]["model"]
    assert (model["backbone"]["drop_path"], model["grouper"]["patch_size"]) == (0.3, 4)
    assert mpp.get_model(tuned[0], tmp_path / "iter_1.pth").grouper.patch_size == 4
    train(tmp_path / tuned[0].name, tmp_path / "again", *ONE_STEP)  # the saved config
    assert_same_training(latest(tmp_path / "again"), latest(tmp_path))


def test_a_files_backbone_builds_only_registered_parts(pretrained, tuned, tmp_path):
    checkpoint = torch.load(pretrained)
    checkpoint["meta"]["cfg"]["model"]["backbone"]["embedder"]["type"] = "torch.nn.Identity"
    torch.save(checkpoint, tmp_path / "odd.pth")
    with pytest.raises(SystemExit, match="not registered"):
        train(tuned[0], tmp_path, "--init", tmp_path / "odd.pth")


@MODELS.register_module()
class Scaffolded(PointTransformer):
    recipe_settings, pretraining_only = ("drop_path", "scaffold"), ("scaffold", "norm")

    def __init__(self, scaffold=False, **options):
        super().__init__(**options)
        self.scaffold = nn.Linear(2, 2) if scaffold else None


def test_a_users_backbone_leaves_its_pretraining_parts_behind(config, tuned, tmp_path, capfd):
    options = ["model.backbone.type=Scaffolded", "model.backbone.scaffold=True"]
    train(config, tmp_path / "first", *ONE_STEP, options=options)
    train(tuned[0], tmp_path, "--init", tmp_path / "first/iter_1.pth", *ONE_STEP)
    assert "Not used: backbone.scaffold, head," in capfd.readouterr().err
    backbone = mpp.get_model(tuned[0], tmp_path / "iter_1.pth").backbone
    assert type(backbone) is Scaffolded and backbone.scaffold is None


@pytest.mark.parametrize(
    "task", ["maskpoint/partseg_shapenetpart", "maskpoint/finetune_scanobjectnn_hardest"]
)
def test_other_tasks_start_from_the_same_file(maskpoint, tmp_path, task):
    write = write_shapenetpart if "partseg" in task else partial(write_scanobjectnn, points=2048)
    write(tmp_path / "data")
    data = ["--data-root", tmp_path / "data"]
    train(task, tmp_path, "--init", maskpoint[1] / "epoch_2.pth", *ONE_STEP, *data, options=FROZEN)
    name = "backbone.embedder.to_width.weight"
    assert_identical(*(latest(each)["state_dict"][name] for each in (tmp_path, maskpoint[1])))


def test_percentile_clipping_against_numpy():
    weight, norms = nn.Parameter(torch.zeros(2)), [5.0, 1.0, 20.0, 3.0, 0.5, 8.0]
    clipping = dict(type="percentile", percentile=30)
    wrapper = PrecisionOptimWrapper(torch.optim.SGD([weight], lr=1), "fp32", clip_grad=clipping)
    for step, norm in enumerate(norms, 1):
        weight.data.zero_()
        wrapper.update_params(weight @ torch.tensor([0.6, 0.8]) * norm)
        limit = np.percentile(norms[:step], 30)
        assert weight.norm().item() == pytest.approx(min(norm, limit), rel=1e-5)


@MODELS.register_module()
class OwnEmbedder(MiniPointNet):
    def __init__(self, width, hidden, act_cfg):
        super().__init__(width, hidden)


def test_init_leaves_a_backbone_with_the_users_own_class_alone(
    classifier_config, pretrained, tmp_path
):
    own = dict(type="OwnEmbedder", act_cfg=dict(type="GELU"))
    config = tmp_path / "own.py"
    config.write_text(
        f"_base_ = {str(classifier_config)!r}\nmodel = dict(backbone=dict(embedder={own}))"
    )
    train(config, tmp_path, "--init", pretrained, "--stop-after", 1)
    assert latest(tmp_path)["meta"]["cfg"]["model"]["backbone"]["embedder"].items() > own.items()
