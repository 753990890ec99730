"""The checkpoints of Point-MAE, MaskPoint and 3DETR, as files that the tests build."""

import argparse
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

import mpp
from mpp.apis.models import stored_model
from mpp.cli import main
from mpp.datasets import ShapeNetPart
from mpp.engine.weights.checkpoints import read_checkpoint
from mpp.engine.weights.transfer import load_backbone
from mpp.errors import UserError
from mpp.models.base import embed
from mpp.zoo import read_index
from tests import support_published as theirs
from tests.support import (
    assert_identical,
    latest,
    score,
    train,
    write_hdf5,
    write_modelnet,
    write_shapenetpart,
)
from tests.support_published import Plain, farthest, fill, hollow, save, unit_sphere

MAE_MODELNET = theirs.classifier_keys(384, (256, 256), 40)
MAE_SCANS = theirs.classifier_keys(384, (256, 256), 15)
MASKPOINT_SCANS = theirs.classifier_keys(256, (512, 256), 40)
# Each released file's name, its name in the zoo, and its tensors.
FILES = {
    "pretrain": ("pointmae_pretrain_shapenet", theirs.point_mae_keys()),
    "modelnet_1k": ("pointmae_cls_modelnet40", MAE_MODELNET),
    "modelnet_8k": ("pointmae_cls_modelnet40_8k", MAE_MODELNET),
    "scan_objbg": ("pointmae_cls_scanobjectnn_objbg", MAE_SCANS),
    "scan_objonly": ("pointmae_cls_scanobjectnn_objonly", MAE_SCANS),
    "scan_hardest": ("pointmae_cls_scanobjectnn_hardest", MAE_SCANS),
    "part_seg": ("pointmae_partseg_shapenetpart", theirs.segmentor_keys()),
    "pretrain_shapenet": ("maskpoint_pretrain_shapenet", theirs.maskpoint_keys()),
    "pretrain_shapenet_moco": ("maskpoint_pretrain_shapenet_moco", theirs.maskpoint_keys()),
    "pretrain_scannet_medium_enc3x": ("maskpoint_pretrain_scannet_enc3x", theirs.maskpoint_keys(3)),
    "pretrain_scannet_medium_enc12x": (
        "maskpoint_pretrain_scannet_enc12x",
        theirs.maskpoint_keys(12),
    ),
    "finetune_modelnet": ("maskpoint_cls_modelnet40", theirs.classifier_keys(256, (256,), 40)),
    "finetune_scanobject_objectbg": ("maskpoint_cls_scanobjectnn_objbg", MASKPOINT_SCANS),
    "finetune_scanobject_objectonly": ("maskpoint_cls_scanobjectnn_objonly", MASKPOINT_SCANS),
    "finetune_scanobject_hardest": ("maskpoint_cls_scanobjectnn_hardest", MASKPOINT_SCANS),
    "finetune_scannetv2_enc3x": ("maskpoint_detect_scannet_enc3x", theirs.detector_keys()),
    "finetune_scannetv2_enc12x": ("maskpoint_detect_scannet_enc12x", theirs.detector_keys(12)),
    "scannet_ep1080": ("3detr_detect_scannet", theirs.detector_keys()),
    "scannet_masked_ep1080": ("3detr_detect_scannet_masked", theirs.detector_keys(masked=True)),
}


@pytest.fixture
def release(tmp_path):
    """Writes a released file with random values, and gives its path and its plain model."""

    def write(stem, **options):
        weights = fill(FILES[stem][1])
        return save(tmp_path / f"{stem}.pth", weights, **options), Plain(weights)

    yield write
    for path in [*tmp_path.rglob("*.pth"), *tmp_path.glob("*.safetensors")]:
        path.unlink()  # pytest would keep them, and they are large


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def room_for_hollow_files(monkeypatch):
    """Each claims a whole model's values, and holds one."""
    monkeypatch.setattr("mpp.zoo.formats._MAX_EXPANSION", 10**5)


def shape(count):
    """With y up, off centre, and alike along no two axes."""
    return torch.rand(count, 3) * torch.tensor([2.0, 1.2, 0.7]) + 0.3


def prepared(model, points):
    """As a data set would give a y-up cloud to the model."""
    x, y, z = points.unbind(1)
    return model.data_preprocessor({"points": torch.stack([x, -z, y], 1)[None]})["inputs"]


def assert_close(ours, plain):
    torch.testing.assert_close(ours, plain, rtol=1e-3, atol=2e-4)


def run(*words):
    main(list(map(str, words)))


# The same answers as the plain models


@pytest.mark.parametrize(
    ("stem", "points", "patches", "classes"),
    [
        ("modelnet_1k", 1024, 64, 40),
        ("modelnet_8k", 8192, 512, 40),
        ("scan_hardest", 2048, 128, 15),
        ("finetune_modelnet", 1024, 64, 40),
        ("finetune_scanobject_objectbg", 1024, 64, 15),
    ],
)
@torch.no_grad()
def test_a_classifier(release, stem, points, patches, classes):
    path, plain = release(stem, parallel=True)
    model, cloud = stored_model(path), shape(max(points, 2048))
    seen = unit_sphere(cloud) if classes == 40 else cloud  # the scans are used as stored
    seen = seen[farthest(seen, points)] if points < len(seen) else seen
    logits = plain.classify(seen, patches)[:classes]
    assert_close(model(prepared(model, cloud))[0], logits)
    if classes == 15:  # and so is a file
        scores = mpp.inference_model(model, cloud)["pred_scores"]
        assert_close(torch.from_numpy(scores), logits.softmax(0))
    names = model.dataset_meta["classes"]
    expected = ("bathtub", "xbox") if classes == 40 else ("bin", "toilet")
    assert (len(names), names[1], names[-1]) == (classes, *expected)


@torch.no_grad()
def test_the_part_segmentor(release, tmp_path):
    path, plain = release("part_seg")
    model, cloud = stored_model(path), shape(300)
    drawn = prepared(model, cloud)[0]
    assert len(drawn) == 2048
    assert theirs.distances(drawn, unit_sphere(cloud)).amin(1).max() < 1e-5
    assert_close(model.segment(cloud[None], torch.tensor([4]))[0], plain.segment(cloud, 4))
    write_shapenetpart(tmp_path / "parts")
    assert model.dataset_meta == ShapeNetPart(str(tmp_path / "parts")).metainfo


@torch.no_grad()
def test_point_maes_pretraining(release):
    path, plain = release("pretrain", parallel=True)
    model, cloud = stored_model(path), shape(1024)
    (ours,) = model(prepared(model, cloud), mode="predict")
    rebuilt = plain.rebuild(unit_sphere(cloud), ours["visible"], ours["hidden"])
    assert_close(ours["pred_contents"], rebuilt)


@torch.no_grad()
def test_maskpoints_pretraining_with_moco(release):
    path, plain = release("pretrain_shapenet_moco")
    model, cloud = stored_model(path), shape(1024)
    inputs, seen = prepared(model, cloud), unit_sphere(cloud)
    (ours,) = model(inputs, mode="predict")
    expected = plain.part("transformer_q").occupancy(seen, ours["visible"], ours["queries"])
    assert_close(ours["pred_occupancy"], expected)

    moco, patches = model.moco, theirs.group(seen, 64)
    for network, encoder, projection in [
        (plain.part("transformer_q"), model, moco.projection),
        (plain.part("transformer_k"), moco.key_encoder, moco.key_projection),
    ]:
        tokens = encoder.backbone(*embed(encoder, model.grouper(inputs), None))
        summary = network.encode(*patches)[0][-1][0]
        assert_close(projection(tokens[0, 0]), network.mlp("cls_head", summary))
    assert_identical([moco.queue, moco.queue_ptr], [plain["queue"], plain["queue_ptr"]])


@pytest.mark.parametrize(
    ("stem", "points"), [("pretrain_shapenet", 1024), ("pretrain_scannet_medium_enc3x", 2500)]
)
@torch.no_grad()
def test_maskpoints_pretraining(release, stem, points):
    path, plain = release(stem)
    cloud = unit_sphere(shape(points))
    (ours,) = stored_model(path)(cloud[None], mode="predict")
    expected = plain.part("transformer_q").occupancy(cloud, ours["visible"], ours["queries"])
    assert_close(ours["pred_occupancy"], expected)


@pytest.mark.parametrize("stem", ["finetune_scannetv2_enc3x", "scannet_masked_ep1080"])
@torch.no_grad()
def test_a_detector(release, stem):
    path, plain = release(stem, _use_new_zipfile_serialization=False)  # as before torch 1.6
    model, room = stored_model(path), shape(2500)
    proposals, _ = model.propose(room[None])
    assert_close(tuple(each[-1, 0] for each in proposals), plain.detect(room))
    names = model.dataset_meta["box_classes"]
    assert (model.data_preprocessor.up, names[0], names[17]) == ("z", "cabinet", "garbage bin")


# Which model a file is


@pytest.mark.parametrize("stem", FILES)
def test_each_file_is_known_by_its_makers_name(stem, capsys):
    name, keys = FILES[stem]
    entry = read_index()[name]
    assert entry["weights"].startswith("https://") and entry["weights"].endswith(f"/{stem}.pth")
    stored = read_checkpoint(save(f"{stem}.pth", hollow(keys)))["meta"]["cfg"]["model"]
    up = "z" if "scannet" in stem else "y"
    cfg = mpp.load_config(entry["config"], {"model.data_preprocessor.up": up})
    assert stored == json.loads(json.dumps(cfg.model.to_dict()))
    assert not capsys.readouterr().err


def patch_count(weights):
    return read_checkpoint(weights)["meta"]["cfg"]["model"]["grouper"]["num_patches"]


def test_a_renamed_file_gets_a_warning_unless_its_model_is_stated(tmp_path, capsys):
    path = save(tmp_path / "ckpt-best.pth", hollow(MAE_MODELNET))
    assert (patch_count(path), patch_count(path)) == (64, 64)
    (warning,) = capsys.readouterr().err.splitlines()
    assert "is pointmae_cls_modelnet40," in warning and "be pointmae_cls_modelnet40_8k." in warning
    path = path.rename(tmp_path / "ckpt-last.pth")
    run("zoo", "import", path, "a.safetensors", "--as", "pointmae_cls_modelnet40_8k")
    assert patch_count("a.safetensors") == 512
    assert "warning" not in capsys.readouterr().err
    Path("a.safetensors").unlink()


def test_the_tensors_count_for_more_than_a_files_name(capsys):
    path = save("pretrain.pth", hollow(theirs.maskpoint_keys(12)))
    assert read_checkpoint(path)["meta"]["cfg"]["model"]["backbone"]["depth"] == 12
    assert "is maskpoint_pretrain_scannet_enc12x" in capsys.readouterr().err


def test_a_zoo_name_or_its_url_says_which_model_the_download_is(monkeypatch, capsys):
    download = Path(save("download.pth", hollow(MAE_MODELNET)))
    monkeypatch.setattr("mpp.engine.weights.checkpoints.find_weights", lambda _: download)
    name = "pointmae_cls_modelnet40_8k"
    url, mirror = read_index()[name]["weights"], "https://example.org/modelnet_8k.pth?download=true"
    assert set(map(patch_count, [name, url, f"{url}#sha256={'0' * 64}", mirror])) == {512}
    assert not capsys.readouterr().err
    with pytest.raises(UserError, match="does not fit maskpoint_cls_modelnet40: it lacks"):
        read_checkpoint("maskpoint_cls_modelnet40")


@pytest.mark.parametrize(
    "model", ["maskpoint_detect_scannet_enc3x", "maskpoint/detect_scannet_enc3x"]
)
def test_get_model_takes_the_zoos_name_or_its_config(release, monkeypatch, model):
    path, plain = release("finetune_scannetv2_enc3x")
    paths = {"maskpoint_detect_scannet_enc3x": path}
    monkeypatch.setattr("mpp.engine.weights.checkpoints.find_weights", paths.__getitem__)
    waves = mpp.get_model(model, pretrained=True).neck.fourier.frequencies
    assert_identical(waves, plain["pos_embedding.gauss_B"])


# Commands


def test_an_imported_file_predicts_and_scores_like_the_original(release, tmp_path, capsys):
    path, plain = release("finetune_scanobject_hardest")
    run("zoo", "import", path, "a.safetensors")
    imported, original = read_checkpoint("a.safetensors"), read_checkpoint(path)
    assert_identical(imported["state_dict"], original["state_dict"])

    clouds = torch.stack([unit_sphere(shape(1024)) for _ in range(2)])
    logits = torch.stack([plain.classify(cloud, 64)[:15] for cloud in clouds])
    np.save("chair.npy", clouds[0])
    run("predict", "a.safetensors", "chair.npy", "--json")
    predicted = json.loads(capsys.readouterr().out)["pred_scores"]
    assert_close(torch.tensor(predicted), logits[0].softmax(0))

    labels = [int(logits[0].argmax()), int(logits[1].argmin())]
    write_hdf5(tmp_path / "main_split/test_objectdataset_augmentedrot_scale75.h5", clouds, labels)
    config = "maskpoint/finetune_scanobjectnn_hardest"
    options = ["--data-root", tmp_path, "--cfg-options", "default_hooks.visualization=None"]
    assert score(config, path, tmp_path / "scored", *options)["accuracy/top1"] == 50
    assert "up='y'" in capsys.readouterr().err


def test_a_pretrained_file_embeds_is_probed_and_starts_a_run(release, classifier_config, tmp_path):
    path, plain = release("pretrain", parallel=True)
    np.save("chair.npy", cloud := shape(1024))
    run("embed", path, "chair.npy", "--out", "features.npz")
    x = plain.part("MAE_encoder").encode(*theirs.group(unit_sphere(cloud), 64))[0][-1]
    features = torch.from_numpy(np.load("features.npz")["features"][0])
    assert_close(features, torch.cat([x.mean(0), x.amax(0)]))

    write_modelnet(tmp_path / "shapes", points=1024)
    run("probe", path, "--data-root", "shapes", "--work-dir", "probed")
    assert "svm/top1" in json.loads(Path("probed/metrics.json").read_text())

    options = ["optim_wrapper.optimizer.lr=0", "param_scheduler=None"]
    train(classifier_config, tmp_path / "run", "--init", path, "--stop-after", 1, options=options)
    tuned = latest(tmp_path / "run")
    assert tuned["meta"]["cfg"]["model"]["data_preprocessor"]["up"] == "y"
    assert_identical(
        tuned["state_dict"]["backbone.blocks.11.attn.qkv.weight"],
        plain["MAE_encoder.blocks.blocks.11.attn.qkv.weight"],
    )


def test_scannet_pretraining_starts_the_detectors_encoder(release):
    path, plain = release("pretrain_scannet_medium_enc3x", parallel=True)
    cfg = mpp.load_config("maskpoint/detect_scannet_enc3x")
    model = mpp.get_model(cfg)
    load_backbone(model, cfg.to_dict(), path)
    weight = plain["transformer_q.encoder.mlp_module.layer1.conv.weight"]
    assert_identical(model.backbone.embedder.layers[1].linear.weight.data, weight[..., 0, 0])


# Refusals


@pytest.mark.parametrize(
    ("stem", "changes", "message"),
    [
        (
            "pretrain_shapenet",
            {"transformer_q.lm_head.weight": (8192, 384)},
            "lm_head.weight is unk",
        ),
        ("pretrain_shapenet", {"transformer_k.extra": (1,)}, "transformer_k.extra is unknown"),
        ("pretrain", {"MAE_decoder.blocks.0.attn.qkv.bias": (1152,)}, "has no decoder.blocks.0"),
        ("pretrain", {"mask_token": None}, "lacks mask_token"),
        ("part_seg", {"convs1.weight": (3392, 512, 1)}, r"is \(3392, 512, 1\), not \(512, 3392\)"),
        ("scannet_ep1080", {"mlp_heads.sem_cls_head.layers.8.bias": (11,)}, r"\(11,\), not \(19,"),
        ("finetune_scanobject_hardest", {"cls_head_finetune.8.bias": (20,)}, r"\(20,\), not \(15,"),
    ],
)
def test_a_tensor_that_is_unknown_missing_or_misshapen_is_an_error(stem, changes, message):
    keys = {key: size for key, size in (FILES[stem][1] | changes).items() if size is not None}
    with pytest.raises(SystemExit, match=message):
        run("zoo", "import", save(f"{stem}.pth", hollow(keys)), "a.safetensors")
    assert not Path("a.safetensors").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tiny_cls_modelnet40", "a.safetensors"], "needs no import"),
        (["a.pth", "b.pth"], "should end in .safetensors"),
        (["a.pth", "a.safetensors", "--as", "3detr_detect"], "mean '3detr_detect_scannet'"),
        (
            ["a.pth", "a.safetensors", "--as", "3detr_detect_scannet"],
            "not fit 3detr_detect_scannet",
        ),
    ],
)
def test_an_import_that_cannot_be_meant_is_refused(arguments, message):
    save("a.pth", hollow(MAE_SCANS))
    with pytest.raises(SystemExit, match=message):
        run("zoo", "import", *arguments)


@pytest.mark.parametrize("module", [b"numpy.core.", b"numpy._core."])
def test_scores_that_either_numpy_wrote_are_passed_over(module):
    save("saved.pth", hollow(theirs.detector_keys()))
    with zipfile.ZipFile("saved.pth") as old, zipfile.ZipFile("scannet_ep1080.pth", "w") as new:
        for name in old.namelist():
            content = old.read(name).replace(b"numpy._core.", b"numpy.core.")
            new.writestr(name, content.replace(b"numpy.core.", module))
    assert module + b"multiarray\nscalar" in Path("scannet_ep1080.pth").read_bytes()
    assert "neck.fourier.frequencies" in read_checkpoint("scannet_ep1080.pth")["state_dict"]


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("extra", [Trap(), argparse.Namespace(x=Trap()), np.array([Trap()])])
def test_nothing_else_is_unpickled(extra, zipped):
    content = {"base_model": {"cls_token": torch.ones(1)}, "metrics": extra}
    torch.save(content, "scan_objbg.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(UserError, match="more than tensors and plain data"):
        read_checkpoint("scan_objbg.pth")
    assert not Path("ran").exists()
