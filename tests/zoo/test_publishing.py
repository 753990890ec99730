"""`mpp zoo publish`, and adding its files to the index."""

import hashlib
import json
import re
import shlex
import shutil
import sys

import numpy as np
import pytest
import safetensors.torch
import torch
import yaml
from filelock import FileLock

import mpp
from mpp.apis import configs
from mpp.apis.publishing import recipes
from mpp.cli import main
from mpp.errors import UserError
from mpp.zoo import entries, find_weights
from mpp.zoo.card import render_card
from tests.cli.test_classification import small
from tests.support import assert_identical, latest, score, train, write_modelnet
from tools import update_zoo


def publish(work_dir, *flags):
    main(list(map(str, ["zoo", "publish", work_dir, *flags])))
    return json.loads((work_dir / "published/entry.json").read_text())


def card_commands(folder):
    lines = re.findall(r"^mpp (.*)", (folder / "README.md").read_text(), re.M)
    return {words[0]: words for words in map(shlex.split, lines)}


@pytest.fixture(scope="module")
def finished(classifier_config, tmp_path_factory):
    train(classifier_config, work_dir := tmp_path_factory.mktemp("run"), "--seed", 3)
    return work_dir


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def change(path, edit):
    edit(checkpoint := torch.load(path))
    torch.save(checkpoint, path)


def test_the_cards_commands_score_and_retrain_the_file(run, finished, monkeypatch, capsys):
    (run / "metrics.json").write_text('{"accuracy/top1": 123}')
    entry, folder = publish(run), run / "published"
    weights = folder / "micro_classifier.safetensors"
    assert hashlib.sha256(weights.read_bytes()).hexdigest() == entry["sha256"]
    tensors = safetensors.torch.load_file(weights)
    assert {each.dtype for each in tensors.values() if each.is_floating_point()} == {torch.float16}
    assert not any(str(finished).encode() in path.read_bytes() for path in folder.iterdir())
    assert "point-cloud" in next(yaml.safe_load_all((folder / "README.md").read_text()))["tags"]

    monkeypatch.chdir(folder)
    capsys.readouterr()
    main([*card_commands(folder)["test"], "--json"])
    assert json.loads(capsys.readouterr().out) == pytest.approx(entry["metrics"], rel=1e-5)
    main([*card_commands(folder)["train"], "--work-dir", "again", "--device", "cpu"])
    assert_identical(latest(folder / "again")["state_dict"], latest(finished)["state_dict"])


def test_the_scores_are_those_of_the_float16_file(pretrained, config, tmp_path):
    run = shutil.copytree(pretrained.parent, tmp_path / "run")
    metrics = publish(run, "--name", "a")["metrics"]
    halved = score(config, run / "published/a.safetensors", tmp_path)
    assert metrics == {name: float(f"{value:.6g}") for name, value in halved.items()}
    assert metrics != pytest.approx(score(config, pretrained, tmp_path), rel=1e-5)


def test_the_best_checkpoint_stands_for_a_run_that_kept_one(run):
    best = shutil.copy(run / "epoch_1.pth", run / "best_accuracy_top1_epoch_1.pth")
    entry = publish(run)
    assert entry["checkpoint_sha256"] == hashlib.sha256(best.read_bytes()).hexdigest()
    shipped = safetensors.torch.load_file(run / "published" / entry["weights"])
    key = "backbone.norm.bias"
    assert entry["epoch"] == 1 and shipped[key].equal(torch.load(best)["state_dict"][key].half())


def test_an_unfinished_or_running_run_is_refused(run):
    with FileLock(run / ".lock"), pytest.raises(SystemExit, match="Another run is using"):
        publish(run)
    (run / "epoch_2.pth").unlink()
    with pytest.raises(SystemExit, match="unfinished, at iteration 5 of 10"):
        publish(run)
    assert not (run / "published").exists()


def test_a_run_that_stopped_early_is_sent_to_pack(classifier_config, tmp_path):
    stop = "type=EarlyStoppingHook", "monitor=accuracy/top1", "stopping_threshold=-1"
    options = ["train_dataloader.dataset.split=fit", "val_dataloader.dataset.split=val"]
    options += ["train_cfg.val_interval=1", *(f"default_hooks.stop.{each}" for each in stop)]
    train(classifier_config, tmp_path, options=options)
    with pytest.raises(SystemExit, match=r"early stopping.*`mpp zoo pack`"):
        publish(tmp_path)
    main(["zoo", "pack", str(tmp_path), str(packed := tmp_path / "early.safetensors")])
    assert safetensors.torch.load_file(packed).keys() == latest(tmp_path)["state_dict"].keys()


def test_nothing_is_replaced_unasked(run):
    (run / "published").mkdir()
    (run / "published/README.md").write_text("mine")
    with pytest.raises(SystemExit, match="--force"):
        publish(run)
    assert [path.read_text() for path in (run / "published").iterdir()] == ["mine"]
    publish(run, "--force")
    assert (run / "published/README.md").read_text() != "mine"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--name ../a", "cannot name"),
        ("--url ftp://a/b", "--url takes"),
        ("--device cuda:99", "no dev"),
    ],
)
def test_a_mistake_leaves_no_files(run, flags, message):
    with pytest.raises(SystemExit, match=message):
        publish(run, *flags.split())
    assert not list(run.glob("published/*"))


@pytest.mark.parametrize(
    "key", ["test_dataloader.dataset", "test_cfg.disturbances", "model.backbone"]
)
def test_a_checkpoint_chooses_no_code(run, monkeypatch, key):
    def edit(checkpoint):
        part, name = key.split(".")
        checkpoint["meta"]["cfg"][part][name] = {"type": "unasked.Thing"}
        checkpoint["meta"]["cfg"]["inherited_backbone"] = True

    (run.parent / "unasked.py").write_text("")
    monkeypatch.syspath_prepend(run.parent)
    change(run / "epoch_2.pth", edit)
    with pytest.raises(SystemExit, match="not registered"):
        publish(run, "--name", "finetune_demo")
    assert "unasked" not in sys.modules


def test_the_score_is_measured_under_the_runs_disturbances(run, capsys):
    thin = [{"type": "RandomThin", "low": 2, "high": 2}]
    change(run / "epoch_2.pth", lambda c: c["meta"]["cfg"]["test_cfg"].update(disturbances=thin))
    publish(run)
    assert "Disturbing the test shapes: [{'type': 'RandomThin'" in capsys.readouterr().err


def test_a_run_on_the_users_folder_keeps_its_path_out(tmp_path):
    for index in range(10):
        (folder := tmp_path / "secret" / "ab"[index % 2]).mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{index}.npy", np.random.rand(100, 3))
    flags = ["--data-root", tmp_path / "secret", "--no-validate", *small()]
    train("mpp/finetune_folder", run := tmp_path / "run", *flags)
    assert publish(run)["data_flags"] == "--data-root OBJECTFOLDER"
    assert not any(b"secret" in path.read_bytes() for path in run.glob("published/*"))


@pytest.mark.parametrize(
    ("digest", "given", "start"),
    [
        ("file", "copy.safetensors", "ours"),
        ("checkpoint", "work_dirs/run", "ours"),
        ("older", "ours", "WEIGHTS"),  # the name has passed to other weights
        ("unpinned", "theirs", "theirs"),
        ("unpinned", "https://host.invalid/a.pth", "theirs"),
        ("unpinned", "a.pth", "WEIGHTS"),
    ],
)
def test_a_start_is_named_by_its_content_where_the_zoo_knows_it(monkeypatch, digest, given, start):
    index = {
        "theirs": {"weights": "https://host.invalid/a.pth"},
        "ours": {"weights": "a.safetensors", "sha256": "file", "checkpoint_sha256": "checkpoint"},
    }
    monkeypatch.setattr(recipes, "read_index", lambda: index)
    meta = {"seed": 0, "init_digest": digest, "cfg": {"init_from": given}}
    assert recipes.training_flags(meta) == f"--init {start}"


def test_class_names_stay_text_in_the_card(run):
    card = render_card(publish(run), ["<img src=x>", "a|b\n# c"])
    assert r"| Classes | &lt;img src=x&gt;, a\|b # c |" in card


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A copy of the index and the configs."""
    shutil.copytree(entries.FOLDER, tmp_path / "mpp/zoo")
    shutil.copytree(configs.CONFIG_ROOT, tmp_path / "configs")
    monkeypatch.setattr(entries, "FOLDER", tmp_path / "mpp/zoo")
    monkeypatch.setattr(update_zoo, "ROOT", tmp_path)
    for name, module in list(sys.modules.items()):
        if name.startswith("mpp.") and "CONFIG_ROOT" in vars(module):
            monkeypatch.setattr(module, "CONFIG_ROOT", tmp_path / "configs")
    return tmp_path


def test_runs_enter_the_zoo_with_their_config_and_start(checkout, capsys):
    write_modelnet(root := checkout / "modelnet", points=1024)
    data = ["--data-root", str(root)]
    backbone = "dict(embedder=dict(hidden=(4, 4, 4)), width=12, depth=1, heads=2)"
    for name, base, model in [
        ("first", "pretrain", f"backbone={backbone}, neck=dict(depth=1, heads=2)"),
        ("second", "finetune", "head=dict(num_classes=3)"),
    ]:
        (checkout / f"configs/zoo/{name}.py").write_text(
            f"_base_ = '../mpp/{base}_modelnet40.py'\nmodel = dict({model})\n"
            "train_cfg = dict(max_epochs=1)\nparam_scheduler = None\n"
            "default_hooks = dict(visualization=None)\n"
        )
    first, second = checkout / "a", checkout / "b"
    train("first", first, *data, "--no-validate", "--precision", "fp32")
    train("second", second, *data, "--init", first)
    assert publish(second)["train_flags"] == "--init WEIGHTS"
    with pytest.raises(SystemExit, match="started from first"):
        update_zoo.main([str(second / "published")])

    entry = publish(first)
    update_zoo.main([str(first / "published")])
    publish(second, "--force")
    update_zoo.main([str(second / "published")])
    page = (checkout / "model_zoo.md").read_text()
    assert "`mpp train zoo/second --data-root MODELNET40 --init first`" in page
    assert "`mpp probe first --data-root MODELNET40`" in page
    capsys.readouterr()
    main(["probe", "first", *data, "--json", "--work-dir", str(checkout / "probe")])
    assert json.loads(capsys.readouterr().out) == pytest.approx(entry["metrics"], rel=1e-5)
    assert mpp.get_model("first", pretrained=True).dataset_meta["classes"][0] == "airplane"

    with pytest.raises(SystemExit, match="--replace"):
        update_zoo.main([str(first / "published")])
    publish(first, "--force", "--url", "hf://me/repo/first.safetensors")
    update_zoo.main([str(first / "published"), "--replace"])
    assert entries.read_index()["first"]["weights"] == "hf://me/repo/first.safetensors"
    assert not (checkout / "mpp/zoo/weights/first.safetensors").exists()


def test_a_run_that_departs_from_its_config_does_not_claim_it(checkout, capsys):
    options = ["train_cfg.max_epochs=1", "train_dataloader.dataset.size=16"]
    options += ["test_dataloader.dataset.size=4", "default_hooks.visualization=None"]
    train("mpp/finetune_demo", run := checkout / "run", "--no-validate", options=options)
    assert publish(run)["config"] == "finetune_demo.py"
    assert "train_cfg.max_epochs was 1 and is now 2" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="No config trains"):
        update_zoo.main([str(run / "published")])
    with pytest.raises(UserError):
        find_weights("finetune_demo")
