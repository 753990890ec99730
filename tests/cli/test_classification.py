import json
import shutil
from functools import partial

import pytest
import torch
from mmengine.hooks import Hook

import mpp
from mpp.apis.configs import load_config
from mpp.cli import main
from mpp.datasets import SyntheticObjects
from mpp.engine.features import build_labelled_loader, calibrate_norms
from mpp.registry import HOOKS
from tests import support
from tests.support import assert_identical, assert_same_training, latest, scalars, score, train


@HOOKS.register_module()
class FirstWeightsHook(Hook):
    def before_train_iter(self, runner, **_):
        if runner.iter == 0:
            torch.save(runner.bare_model.state_dict(), f"{runner.work_dir}/first.record")


@pytest.fixture(scope="module")
def tuned(classifier_config, pretrained, tmp_path_factory):
    work_dir = tmp_path_factory.mktemp("tuned")
    options = ["default_hooks.first.type=FirstWeightsHook"]
    train(classifier_config, work_dir, "--init", pretrained, options=options)
    return work_dir


def backbone(weights):
    return {name: tensor for name, tensor in weights.items() if name.startswith("backbone.")}


def test_the_first_step_starts_from_the_files_backbone(tuned, pretrained):
    stored = backbone(torch.load(pretrained)["state_dict"])
    assert_identical(backbone(torch.load(tuned / "first.record")), stored)
    (log,) = tuned.glob("*/*.log")
    assert f"Loaded backbone from {pretrained}: {len(stored)} tensors" in log.read_text()
    assert "New: class_token, head." in log.read_text()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda weights: weights.pop("backbone.norm.bias"), "it lacks backbone.norm.bias"),
        (lambda weights: weights["backbone.norm.bias"].resize_(3), r"is \(3,\), not \(16,\)"),
        (lambda weights: weights.update({"backbone.x": torch.ones(1)}), "has no backbone.x"),
    ],
)
def test_a_backbone_loads_whole_or_not_at_all(
    classifier_config, pretrained, tmp_path, spoil, message
):
    checkpoint = torch.load(pretrained)
    spoil(checkpoint["state_dict"])
    torch.save(checkpoint, tmp_path / "spoilt.pth")
    with pytest.raises(SystemExit, match=message):
        train(classifier_config, tmp_path, "--init", tmp_path / "spoilt.pth")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("model.backbone.heads=4", "heads was 2 and is now 4"),
        ("model.data_preprocessor.up=y", "up was 'z'"),
        ("load_from=other.pth", "either --init"),
        ("model.head.num_classes=40", "10 classes, but the head has 40 .*num_classes=10"),
        ("train_dataloader.total_batch_size=1", "needs 2 shapes a step"),
    ],
)
def test_a_mistake_stops_before_a_step(classifier_config, pretrained, tmp_path, option, message):
    with pytest.raises(SystemExit, match=message):
        train(classifier_config, tmp_path, "--init", pretrained, options=[option])
    assert not list(tmp_path.glob("*.pth"))


def test_resuming_is_exact_and_needs_no_init(classifier_config, pretrained, tuned, tmp_path):
    train(classifier_config, tmp_path, "--init", pretrained, "--stop-after", 3)
    with pytest.raises(SystemExit, match="did not start from"):
        train(classifier_config, tmp_path, "--resume", "--init", tuned / "epoch_2.pth")
    moved = shutil.copy(pretrained, tmp_path / "moved.pt")
    train(classifier_config, tmp_path, "--resume", "--init", moved, "--stop-after", 6)
    train(classifier_config, tmp_path, "--resume")
    assert_same_training(latest(tmp_path), latest(tuned))


@pytest.mark.parametrize(("size", "batch", "steps"), [(5, 2, 4), (3, 32, 2)])
def test_few_samples_train(classifier_config, tmp_path, capfd, size, batch, steps):
    options = [f"train_dataloader.dataset.size={size}", f"train_dataloader.batch_size={batch}"]
    train(classifier_config, tmp_path, "--no-validate", options=options)
    assert latest(tmp_path)["meta"]["iter"] == steps
    assert "from scratch" in capfd.readouterr().err


@pytest.fixture(scope="module")
def learned(classifier_config, tmp_path_factory):
    """Weights that tell shapes apart, so that equal scores mean something."""
    work_dir = tmp_path_factory.mktemp("learned")
    options = ["train_dataloader.dataset.size=600", "train_dataloader.batch_size=12"]
    train(classifier_config, work_dir, options=[*options, "train_cfg.max_epochs=4"])
    return work_dir / "epoch_4.pth"


def test_scores_are_the_models_own_at_any_batch_and_on_any_ranks(
    classifier_config, learned, tmp_path
):
    flags = ["--tta", "--cfg-options", "test_dataloader.dataset.size=61"]
    one, many = (
        score(classifier_config, learned, tmp_path, *flags, f"test_dataloader.batch_size={batch}")
        for batch in (1, 32)
    )
    command = ["bash", "tools/dist_test.sh", classifier_config, learned, 4, "--json"]
    ranks = support.finish(support.start(*command, "--work-dir", tmp_path, *flags))
    assert one == many == json.loads(ranks)

    data = SyntheticObjects("test", 61, 80).get_batch(range(61))
    model = mpp.get_model(classifier_config, learned)
    right = (model(**model.data_preprocessor(data)).argmax(1) == data["label"]).sum().item()
    assert one["accuracy/top1"] == pytest.approx(100 * right / 61)
    assert min(one["accuracy/top1"], one["accuracy/top1_voted"]) > 30  # guessing gives 10
    counts = torch.tensor(json.loads((tmp_path / "confusion_matrix.json").read_text())["counts"])
    assert counts.trace() == right and counts.sum(1).equal(data["label"].bincount())


def test_a_shape_gets_one_answer_and_one_vote_in_any_batch(classifier_config, learned):
    model, data = mpp.get_model(classifier_config, learned), SyntheticObjects("test", 8, 80)

    def answers(size):
        batches = [data.get_batch(range(first, first + size)) for first in range(0, 8, size)]
        with torch.no_grad():
            plain = [answer for batch in batches for answer in model.test_step(batch)]
            return plain, [answer for batch in batches for answer in model.vote(batch, 3)]

    assert_identical(alone := answers(1), answers(1))
    for size in 2, 4:
        torch.testing.assert_close(answers(size), alone)


def test_only_a_classifier_votes(config, pretrained, tmp_path):
    with pytest.raises(SystemExit, match="this is a PointMPP"):
        score(config, pretrained, tmp_path, "--tta")


def small(classes=None):
    options = ["model.backbone.width=12", "model.backbone.depth=1", "train_cfg.max_epochs=1"]
    options += ["model.backbone.heads=2", "model.backbone.embedder.hidden=[4,4,4]"]
    options += ["default_hooks.visualization=None"]
    return ["--cfg-options", *options, *([f"model.head.num_classes={classes}"] if classes else [])]


LAYOUTS = [
    ("finetune_modelnet40", partial(support.write_modelnet, points=2048), 3),
    ("finetune_modelnet40", partial(support.write_resampled, points=1300), 3),
    ("finetune_modelnet40", partial(support.write_resampled, dat=True, points=1300), 3),
    ("finetune_modelnet40", support.write_meshes, 3),
    *[
        (f"finetune_scanobjectnn_{name}", partial(support.write_scanobjectnn, points=2048), None)
        for name in ("objbg", "objonly", "hardest")
    ],
    *[
        (f"fewshot_{w}way_{s}shot", partial(support.write_folds, way=w, shot=s, points=1300), None)
        for w in (5, 10)
        for s in (10, 20)
    ],
    *[
        (f"pointda_{name}", partial(support.write_pointda, points=1100), None)
        for name in ("modelnet", "shapenet")
    ],
]


@pytest.mark.parametrize(("name", "write", "classes"), LAYOUTS)
def test_each_config_trains_and_tests_on_its_layout(tmp_path, capfd, name, write, classes):
    write(tmp_path / "data")
    flags = ["--data-root", tmp_path / "data", *small(classes)]
    train(f"mpp/{name}", tmp_path, *flags)
    metrics = score(f"mpp/{name}", tmp_path / "epoch_1.pth", tmp_path, *flags)
    assert metrics == {key: scalars(tmp_path)[-1][key] for key in metrics}
    assert "not comparable" in capfd.readouterr().err  # these are not the official splits


def test_a_folds_weights_are_not_scored_on_another_fold(tmp_path):
    support.write_folds(tmp_path, 5, 10, folds=2, points=1024)
    flags = ["--data-root", tmp_path, *small()]
    with pytest.raises(SystemExit, match="Label 0 is 'wardrobe' to the training set, but 'xbox'"):
        train("mpp/fewshot_5way_10shot", tmp_path, *flags, "train_dataloader.dataset.fold=1")
    train("mpp/fewshot_5way_10shot", tmp_path, "--fold", 1, *flags)
    with pytest.raises(SystemExit, match=r"Label 0 is 'wardrobe' to .*epoch_1\.pth"):
        score("mpp/fewshot_5way_10shot", tmp_path / "epoch_1.pth", tmp_path, *flags)
    with pytest.raises(SystemExit, match=r"Label 0 is 'wardrobe' to .*epoch_1\.pth"):
        train("mpp/fewshot_5way_10shot", tmp_path, "--resume", *flags)


def test_an_empty_init_is_not_a_run_from_scratch(classifier_config, tmp_path, capfd):
    with pytest.raises(SystemExit):
        train(classifier_config, tmp_path, "--init", "")
    assert "--init: the path is empty" in capfd.readouterr().err


def probe(weights, config, work_dir, *flags):
    main(list(map(str, ["probe", weights, "--config", config, "--work-dir", work_dir, *flags])))
    return json.loads((work_dir / "metrics.json").read_text())


def test_a_probe_sees_what_training_added(classifier_config, learned, tmp_path, capfd):
    sizes = ["--cfg-options", *(f"{s}_dataloader.dataset.size=200" for s in ("train", "test"))]
    capfd.readouterr()
    trained = probe(learned, classifier_config, tmp_path, "--json", *sizes)
    assert json.loads(capfd.readouterr().out) == trained
    fresh, again = (probe(learned, classifier_config, tmp_path, "--random", *sizes) for _ in "ab")
    assert trained["svm/C"] in (0.001, 0.01, 0.1, 1)
    assert fresh == again and trained["knn/top1"] > fresh["knn/top1"] + 5


def test_random_weights_get_the_datas_norm_statistics(config):
    model = mpp.get_model(config)
    loader = build_labelled_loader(load_config(config).train_dataloader)
    calibrate_norms(model, loader)
    data = loader.dataset.dataset.get_batch(range(35))
    contents = model.grouper(model.data_preprocessor(data)["inputs"]).contents
    normed = model.backbone.embedder.first_conv[:2](contents.flatten(0, 1).mT)
    assert normed.mean((0, 2)).abs().max() < 1e-3 and normed.std() > 0.5
    assert not any(layer.training for layer in model.modules())


def test_the_hook_probes_like_the_command_and_leaves_training_alone(config, pretrained, tmp_path):
    options = ["default_hooks.probe.type=ProbeHook", "default_hooks.probe.interval=2"]
    train(config, tmp_path, "--no-validate", options=options)
    assert_identical(latest(tmp_path)["state_dict"], torch.load(pretrained)["state_dict"])
    logged = {entry.pop("step"): entry for entry in scalars(tmp_path) if "svm/top1" in entry}
    assert list(logged) == [2, 3] and logged[3] == probe(pretrained, config, tmp_path)


@pytest.mark.parametrize("name", ["os.mkdir", "subprocess.run"])
def test_a_files_config_builds_only_registered_parts(config, pretrained, tmp_path, name):
    checkpoint = torch.load(pretrained)
    steps = checkpoint["meta"]["cfg"]["model"]["data_preprocessor"]["transforms"]
    steps.append(dict(type=name, path=str(tmp_path / "ran")))
    torch.save(checkpoint, tmp_path / "odd.pth")
    with pytest.raises(SystemExit, match=f"'{name}', which is not registered"):
        probe(tmp_path / "odd.pth", config, tmp_path)
    assert not (tmp_path / "ran").exists()
