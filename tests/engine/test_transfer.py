"""What --init loads beside the backbone."""

import pytest
import torch

import mpp
from mpp.engine.weights.checkpoints import as_plain, read_checkpoint
from mpp.engine.weights.transfer import load_backbone
from tests.support import assert_identical, save_random

SCENE_ENCODER = dict(width=16, depth=1, heads=2, hidden=8, embedder=dict(hidden=(4, 4)))


def transfer(config, source, **changes):
    """The account, and the parts that equal the file's."""
    cfg = mpp.load_config(config)
    cfg.merge_from_dict({"model": changes})
    model, stored = mpp.get_model(cfg), read_checkpoint(source)["state_dict"]
    account = load_backbone(model, as_plain(cfg.to_dict()), source)
    own = {name: each for name, each in model.state_dict().items() if each.is_floating_point()}
    equal = {name for name in own.keys() & stored.keys() if own[name].equal(stored[name])}
    whole = {name.partition(".")[0] for name in equal}
    return account, whole - {name.partition(".")[0] for name in own.keys() - equal}


@pytest.mark.parametrize(
    ("neck", "new"), [({}, "nothing"), ({"drop_path": 0.3}, "nothing"), ({"heads": 4}, "neck")]
)
def test_pretraining_goes_on_with_each_part_that_is_set_up_alike(config, pretrained, neck, new):
    account, loaded = transfer(config, pretrained, neck=neck)
    assert loaded == {"backbone", "hidden_position", "neck", "head"} - {new}
    assert f"New: {new}. Not used: {new}." in account


@pytest.mark.parametrize("classes", [10, 3])
def test_a_classifier_gets_a_head_with_its_own_initialisation(classifier_config, tmp_path, classes):
    source, heads = save_random(tmp_path / "a.pth", classifier_config, {}), []
    cfg = mpp.load_config(classifier_config, {"model.head.num_classes": classes})
    for transferring in False, True:
        torch.manual_seed(1)
        model = mpp.get_model(cfg)
        if transferring:
            account = load_backbone(model, as_plain(cfg.to_dict()), source)
        heads.append(dict(model.head.state_dict()))
    assert_identical(*heads)
    assert account.startswith("Loaded backbone, class_token from") and "New: head." in account


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    path = tmp_path_factory.mktemp("detector") / "a.pth"
    return save_random(path, "maskpoint/detect_scannet_enc3x", {}, backbone=SCENE_ENCODER)


def test_a_detector_for_other_classes_keeps_its_decoder(detector):
    changes = dict(backbone=SCENE_ENCODER, head=dict(num_classes=3))
    account, loaded = transfer("maskpoint/detect_scannet_enc3x", detector, **changes)
    assert loaded == {"backbone", "neck"} and "New: head." in account


def test_a_detectors_encoder_starts_scene_pretraining(detector):
    cfg = mpp.load_config("maskpoint/pretrain_scannet_enc3x")
    cfg.merge_from_dict({"model.backbone": SCENE_ENCODER, "model.neck.heads": 2})
    model, stored = mpp.get_model(cfg), read_checkpoint(detector)["state_dict"]
    account = load_backbone(model, as_plain(cfg.to_dict()), detector)
    assert "New: backbone.position, backbone.norm, head, neck." in account
    encoder = {name: tensor for name, tensor in stored.items() if name.startswith("backbone.")}
    assert_identical({name: model.state_dict()[name] for name in encoder}, encoder)
