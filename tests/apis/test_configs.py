import pytest
import torch
from mmengine.registry import MODELS as MMENGINE_MODELS
from mmengine.registry import DefaultScope

import mpp
from mpp.apis.configs import load_config
from mpp.errors import UserError
from tests.support import assert_identical, latest, train


def size(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize("name", mpp.list_models())
def test_every_config_builds_a_model_that_runs(name):
    model = mpp.get_model(name)
    points = torch.rand(1, 8192 if name.endswith("_8k") else 2048, 3)
    (prediction,) = model.val_step({"points": points, "label": torch.tensor([0])})
    assert prediction and all(values.isfinite().all() for values in prediction.values())


def test_pretrain_shapenet_is_the_papers_recipe():
    cfg, model = load_config("mpp/pretrain_shapenet"), mpp.get_model("mpp/pretrain_shapenet")
    assert size(model.backbone) == 21_825_024
    assert (len(model.backbone.blocks), len(model.neck.transformer.blocks)) == (12, 4)
    assert (model.grouper.num_patches, model.grouper.patch_size) == (64, 32)
    assert (model.masker.ratio, model.loss_consistency.weight) == (0.5, 0.7)
    assert cfg.optim_wrapper.optimizer == dict(type="AdamW", lr=1e-3, weight_decay=0.05)
    assert (cfg.train_dataloader.total_batch_size, cfg.train_cfg.max_epochs) == (128, 300)
    assert (cfg.train_dataloader.dataset.split, cfg.train_dataloader.dataset.num_points) == (
        "train",
        1024,
    )


@pytest.mark.parametrize(
    ("name", "epochs", "points", "patches", "classes"),
    [
        ("finetune_modelnet40", 300, 1024, 64, 40),
        ("finetune_scanobjectnn_hardest", 300, 2048, 128, 15),
        ("fewshot_10way_20shot", 150, 1024, 64, 10),
        ("pointda_shapenet", 150, 1024, 64, 10),
    ],
)
def test_fine_tuning_follows_the_protocol(name, epochs, points, patches, classes):
    cfg = load_config(f"mpp/{name}")
    assert cfg.optim_wrapper.optimizer == dict(type="AdamW", lr=5e-4, weight_decay=0.05)
    assert (cfg.optim_wrapper.clip_grad.max_norm, cfg.param_scheduler.warmup_epochs) == (10, 10)
    assert (cfg.train_dataloader.total_batch_size, cfg.train_cfg.max_epochs) == (32, epochs)
    assert cfg.model.data_preprocessor.transforms[-1].num_points == points
    assert (cfg.model.grouper.num_patches, cfg.model.head.num_classes) == (patches, classes)
    assert cfg.train_dataloader.dataset.split == "train"
    assert cfg.get("folds") == (10 if "fewshot" in name else None)
    assert "save_best" not in cfg.default_hooks.checkpoint


@pytest.mark.parametrize(
    ("name", "rate", "epochs", "batch", "balance"),
    [
        ("mpp/partseg_shapenetpart", 2e-4, 300, 16, None),
        ("maskpoint/partseg_shapenetpart", 5e-4, 300, 16, None),
        ("mpp/semseg_s3dis", 2e-4, 30, 32, "cube_root"),
        ("mpp/semseg_semantickitti", 2e-4, 30, 6, "inverse"),
    ],
)
def test_segmentation_follows_the_protocol(name, rate, epochs, batch, balance):
    cfg = load_config(name)
    assert cfg.optim_wrapper.optimizer == dict(type="AdamW", lr=rate, weight_decay=0.05)
    assert (cfg.train_dataloader.total_batch_size, cfg.train_cfg.max_epochs) == (batch, epochs)
    assert (cfg.model.grouper.num_patches, cfg.model.loss.balance) == (128, balance)


def test_the_classifier_has_the_papers_size():
    assert size(mpp.get_model("mpp/finetune_modelnet40")) == 22_099_752


def test_tiny_has_about_a_million_parameters():
    assert size(mpp.get_model("tiny_mpp_modelnet40")) == pytest.approx(1e6, rel=0.15)


def test_list_models_filters():
    assert mpp.list_models("tiny_m*40") == [
        "zoo/tiny_maskpoint_modelnet40",
        "zoo/tiny_mpp_modelnet40",
    ]


def test_get_model_loads_a_checkpoint_whole_or_not_at_all(config, tmp_path):
    train(config, tmp_path, "--stop-after", 1)
    model = mpp.get_model(config, tmp_path / "iter_1.pth")
    assert_identical(dict(model.state_dict()), latest(tmp_path)["state_dict"])
    with pytest.raises(UserError, match="the model has no neck"):
        mpp.get_model(config, tmp_path / "iter_1.pth", neck=None)


def test_another_project_can_build_our_models(config):
    cfg = {**load_config(config).model, "type": "mpp.PointMPP"}
    with DefaultScope.overwrite_default_scope("mmengine"):
        assert MMENGINE_MODELS.build(cfg)(torch.randn(1, 64, 3)).shape == (1, 8, 16)


def test_a_users_config_inherits_ours_through_one_of_their_own(tmp_path):
    (tmp_path / "bases").mkdir()
    (tmp_path / "bases/narrow.py").write_text(
        "_base_ = ['mpp::_base_/models/classifier.py', 'mpp::_base_/default_runtime.py']\n"
        "model = dict(backbone=dict(depth=_base_.model.backbone.depth // 2))\n"
    )
    (own := tmp_path / "own.py").write_text(
        "_base_ = 'bases/narrow.py'\nwork_dir = '{{fileDirname}}/out'\n"
    )
    cfg = mpp.load_config(own)
    assert (cfg.model.backbone.depth, cfg.model.backbone.width) == (6, 384)
    assert (cfg.filename, cfg.work_dir) == (str(own), f"{tmp_path}/out")
    own.write_text("_base_ = 'mpp::mpp/finetune_dmeo'")
    with pytest.raises(UserError, match="Did you mean 'mpp/finetune_demo'"):
        mpp.load_config(own)
