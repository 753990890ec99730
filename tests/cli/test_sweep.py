import html
import json
import multiprocessing
import os
import re
import shutil
import signal
import sys
import time

import numpy as np
import pytest
import torch
from markdown_it import MarkdownIt
from mmengine.hooks import Hook
from PIL import Image

import mpp
from mpp.apis.sweep import Sweep, format_summary, run_sweeps
from mpp.apis.sweep.execute import Executor
from mpp.apis.sweep.paper import paper_figure
from mpp.apis.sweep.report import write_report
from mpp.cli import main
from mpp.registry import HOOKS, MODELS
from tests.cli.test_classification import small
from tests.support import assert_same_training, latest, score, start, write_folds, write_modelnet


def sweep(work_dir, *arguments):
    main(list(map(str, ["sweep", *arguments, "--work-dir", work_dir])))
    return results(work_dir)


def results(work_dir):
    return json.loads((work_dir / "results.json").read_text())


def stored(work_dir, run):
    return torch.load(work_dir / run["folder"] / run["weights"])


QUIET = ["default_hooks.visualization=None", "finetune.default_hooks.visualization=None"]


@pytest.fixture(scope="module")
def arguments(config, classifier_config):
    grid = ["--grid", "model.loss_consistency.weight=0.1,5", "--seeds", "0,1", "--tta"]
    options = ["model.backbone.depth=1", "finetune.train_dataloader.dataset.size=40", *QUIET]
    return [config, "--finetune", classifier_config, *grid, "--cfg-options", *options]


@pytest.fixture(scope="module")
def searched(arguments, tmp_path_factory):
    sweep(work_dir := tmp_path_factory.mktemp("sweep"), *arguments)
    return work_dir


def test_a_grid_chooses_on_the_cut_and_only_its_choice_is_tested(searched):
    *search, final, scratch = results(searched)["rows"]
    assert [row["split"] for row in (*search, final, scratch)] == ["val", "val", "test", "test"]
    assert final["setting"] == max(search, key=lambda row: row["mean"]["accuracy/top1"])["setting"]
    for row, splits in (search[1], ["fit", "val", "val"]), (final, ["train", "test", "test"]):
        cfg = stored(searched, row["runs"][1])["meta"]["cfg"]
        stages = "train", "val", "test"
        assert [cfg[f"{stage}_dataloader"]["dataset"]["split"] for stage in stages] == splits
        parent = torch.load(cfg["init_from"])["meta"]
        alpha = parent["cfg"]["model"]["loss_consistency"]["weight"]
        assert (parent["seed"], [alpha]) == (1, list(row["setting"].values()))
    assert len(list(searched.glob("runs/*"))) == 4 + 4 + 2 + 2  # no pretraining is repeated


def test_the_baseline_has_the_same_recipe(searched):
    tuned, scratch = (stored(searched, r["runs"][0])["meta"] for r in results(searched)["rows"][2:])
    assert scratch["cfg"].pop("init_from") is None and tuned["cfg"].pop("init_from")
    assert tuned["cfg"] | {"work_dir": ""} == scratch["cfg"] | {"work_dir": ""}
    assert scratch["cfg"]["model"]["backbone"]["depth"] == 1


def test_the_report_has_each_runs_true_score(searched, classifier_config, tmp_path):
    row = results(searched)["rows"][-1]
    flags = ["--tta", "--cfg-options", "model.backbone.depth=1"]
    weights = [searched / run["folder"] / "epoch_2.pth" for run in row["runs"]]
    scores = [score(classifier_config, path, tmp_path, *flags) for path in weights]
    assert scores == [run["metrics"] for run in row["runs"]]
    report = (searched / "report.md").read_text()
    means = [each["accuracy/mean_class"] for each in scores]
    assert f"| {np.mean(means):.2f} ± {np.std(means, ddof=1):.2f} |" in report
    for kind in "scores", "grid", "curves", "tsne":
        assert f"(figures/{kind}_1.png)" in report
        assert len(Image.open(searched / f"figures/{kind}_1.png").getcolors(10**6)) > 50


def test_finished_runs_are_not_repeated(searched, arguments, capfd):
    before = results(searched), {p: p.stat().st_mtime_ns for p in searched.glob("runs/*/*")}
    capfd.readouterr()
    sweep(searched, *arguments, "train_dataloader.num_workers=0", "--json")
    assert json.loads(capfd.readouterr().out)["rows"] == before[0]["rows"]
    assert {p: p.stat().st_mtime_ns for p in searched.glob("runs/*/*")} == before[1]


@HOOKS.register_module()
class TroubleHook(Hook):
    """In the second epoch: stalls if STALL names a file, sends SIGNAL, and dies at seed 13."""

    def before_train_iter(self, runner, **_):
        if runner.iter == 7 and os.environ.get("STALL"):
            os.mkdir(os.environ["STALL"])  # noqa: PTH102
            time.sleep(300)
        if runner.iter == 7 and os.environ.get("SIGNAL"):
            for pid in {multiprocessing.parent_process().pid, os.getppid(), os.getpid()}:
                os.kill(pid, int(os.environ["SIGNAL"]))  # as to a group, with its fork server
            time.sleep(0.5)  # a sweep that did not wait would be gone by now
        if runner.iter == 7 and os.environ.get("SIGNAL_SWEEP"):
            os.kill(multiprocessing.parent_process().pid, int(os.environ["SIGNAL_SWEEP"]))
            while not runner.train_loop.interrupts.received():
                time.sleep(0.01)
        if runner.iter == 7 and runner.seed == 13:
            os.kill(os.getpid(), signal.SIGKILL)


TROUBLE = ["--cfg-options", "custom_imports.imports=tests.cli.test_sweep", QUIET[0]]
TROUBLE += ["default_hooks.trouble.type=TroubleHook"]


def test_a_run_imports_what_its_config_does(classifier_config, tmp_path):
    (tmp_path / "sweep_hook.py").write_text(
        "from mmengine.hooks import Hook\nfrom mpp.registry import HOOKS\n"
        "@HOOKS.register_module()\nclass FromAFileHook(Hook): pass\n"
    )
    imports = [str(tmp_path / "sweep_hook.py"), "not_installed"]
    (config := tmp_path / "own.py").write_text(
        f"_base_ = {str(classifier_config)!r}\n"
        f"custom_imports = dict({imports=}, allow_failed_imports=True)\n"
        "default_hooks = dict(own=dict(type='FromAFileHook'), visualization=None)\n"
    )
    with pytest.warns(UserWarning, match="not_installed"):
        (row,) = sweep(tmp_path / "sweep", config)["rows"]
    assert [run["finished"] for run in row["runs"]] == [True]


def test_a_killed_sweep_goes_on_to_the_same_weights(classifier_config, tmp_path):
    command = [sys.executable, "-m", "mpp", "sweep", classifier_config, *TROUBLE]
    process = start(*command, "--work-dir", tmp_path / "killed", STALL=tmp_path / "stalled")
    while not (tmp_path / "stalled").exists():
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.1)
    process.kill()
    process.communicate(timeout=200)  # the pipes close only once the run has ended too
    (folder,) = tmp_path.glob("killed/runs/*")
    first_epoch = (folder / "epoch_1.pth").stat().st_mtime_ns

    resumed, whole = (sweep(tmp_path / n, classifier_config, *TROUBLE) for n in ("killed", "whole"))
    voted = sweep(tmp_path / "killed", classifier_config, "--tta", *TROUBLE)  # only tests again
    assert voted["rows"][0]["mean"].items() > whole["rows"][0]["mean"].items()
    assert resumed == whole and (folder / "epoch_1.pth").stat().st_mtime_ns == first_epoch
    twin = tmp_path / "whole/runs" / folder.name
    assert_same_training(latest(folder), latest(twin))
    assert (folder / "history.json").read_text() == (twin / "history.json").read_text()


@pytest.mark.parametrize(("variable", "number"), [("SIGNAL_SWEEP", 2), ("SIGNAL", 15)])
def test_an_interrupted_sweep_saves_its_run_and_leaves_no_old_report(
    classifier_config, tmp_path, monkeypatch, variable, number
):
    (tmp_path / "figures").mkdir()
    for name in "results.json", "report.md", "figures/scores_1.png", "figures/scores_1_mine.png":
        (tmp_path / name).write_text("earlier")
    monkeypatch.setattr(os, "environ", {**os.environ, variable: str(number)})
    with pytest.raises(SystemExit, match=str(128 + number)):
        sweep(tmp_path, classifier_config, "--seeds", 0, 1, *TROUBLE)
    (folder,) = tmp_path.glob("runs/*")
    assert latest(folder)["meta"]["iter"] == 8 and not list(folder.glob("result-*"))
    left = [path.name for path in [*tmp_path.glob("re*"), *tmp_path.glob("figures/*")]]
    assert left == ["scores_1_mine.png"] and not multiprocessing.active_children()


def test_a_failed_run_is_reported_and_gives_no_mean(classifier_config, tmp_path):
    with pytest.raises(SystemExit, match=r"1 of the runs failed.*seed13.*SIGKILL"):
        sweep(tmp_path, classifier_config, "--seeds", 13, 0, *TROUBLE)
    (row,) = results(tmp_path)["rows"]
    assert [run["finished"] for run in row["runs"]] == [False, True] and row["mean"] == {}
    assert "1 of 2 finished" in (tmp_path / "report.md").read_text()


def test_missing_data_of_the_task_shows_before_pretraining(config, tmp_path):
    task = ["--finetune", "mpp/pointda_modelnet", "--finetune-data-root", tmp_path / "nowhere"]
    with pytest.raises(SystemExit, match=r"Cannot find .*nowhere"):
        sweep(tmp_path, config, *task)
    assert not list(tmp_path.rglob("*.pth"))


def test_folds_on_two_processes(tmp_path, capfd):
    write_folds(tmp_path / "data", 5, 10, folds=2, points=1024)
    flags = ["--data-root", tmp_path / "data", "--device", "cpu", "--processes", 2]
    (row,) = sweep(tmp_path, "mpp/fewshot_5way_10shot", *flags, *small(), "folds=2")["rows"]
    metas = [stored(tmp_path, run)["meta"] for run in row["runs"]]
    assert [(m["dataset_meta"]["classes"][0], m["world_size"]) for m in metas] == [
        ("xbox", 2),
        ("wardrobe", 2),
    ]
    printed = capfd.readouterr().out
    assert "train split has 10 shapes, and the official one 50" in printed
    assert f"{row['mean']['accuracy/top1']:.2f} ± " in printed and "published folds" in printed
    assert row["paper"] == "87.8 ± 5.2 (Table III)"


def test_the_plan_of_tables_6_and_7():
    rows = Sweep([f"mpp/ablations/model{n}" for n in range(1, 14)], seeds=[0, 1, 1]).test_rows()
    assert [row.pretrained for row in rows] == [True] * 13 + [False]
    assert {(row.config, len(row.runs)) for row in rows} == {("mpp/finetune_modelnet40", 2)}
    keys = [row.runs[0].key for row in rows]
    assert keys[4] == keys[10] and len(set(keys)) == 13  # Models 5 and 11 are one
    figures = [paper_figure(rows[place]) for place in (0, 12, 13)]
    assert figures == ["92.30 (Table VI)", "92.87 (Table VII)", "91.4 (Table I, voted)"]


def test_other_options_or_weights_are_other_runs(classifier_config, pretrained, tmp_path):
    def keys(**arguments):
        return [row.runs[0].key for row in Sweep([classifier_config], **arguments).test_rows()]

    init, checkpoint = str(tmp_path / "init.pth"), torch.load(pretrained)
    torch.save(checkpoint, init)
    tuned, scratch = keys(init=init)
    checkpoint["state_dict"]["backbone.norm.bias"] += 1
    torch.save(checkpoint, init)
    assert keys(init=init)[0] != tuned and keys() == [scratch]
    assert keys(options={"train_cfg.max_epochs": 9}) != [scratch]
    assert keys(tta=True, options={"default_hooks.checkpoint.max_keep_ckpts": 1}) == [scratch]
    each = {"train_dataloader.batch_size": 3}
    assert keys(options=each) != keys(options=each, processes=2) == [scratch]


@pytest.mark.parametrize("named_without_data", [False, True])  # as mpp 0.1.0 named its folders
def test_a_result_belongs_to_the_content_of_its_data(tmp_path, monkeypatch, named_without_data):
    def plan():
        return Sweep(["mpp/finetune_modelnet40"], data_root="data").test_rows()[0].runs[0]

    monkeypatch.chdir(tmp_path)
    write_modelnet(root := tmp_path / "data")
    executor, run = Executor(tmp_path, 1), plan()
    folder = tmp_path / f"runs/a-{run.key}" if named_without_data else executor.folder(run)
    folder.mkdir(parents=True)
    (folder / f"result-{run.result_key}.json").write_text("{}")
    shutil.copytree(root.rename("moved"), root, copy_function=shutil.copyfile)  # with new times
    (root / "work_dirs").mkdir()
    for name in "sweep.log", "work_dirs/room.ply":
        (root / name).write_text("no data")
    assert executor.result(plan()) == {}
    content = bytearray((root / "ply_data_test0.h5").read_bytes())
    content[-5] ^= 1
    (root / "ply_data_test0.h5").write_bytes(content)
    assert executor.result(changed := plan()) is None and not executor.folder(changed).exists()


def test_runs_of_another_version_are_marked(searched, monkeypatch):
    assert "Kept from" not in format_summary(results(searched))
    marked = f"Kept from mpp {mpp.__version__}, and this is 99"
    monkeypatch.setattr(mpp, "__version__", "99")
    assert marked in format_summary(results(searched))


def test_weights_that_change_under_a_sweep_fail_its_runs(classifier_config, pretrained, tmp_path):
    shutil.copy(pretrained, init := tmp_path / "init.pth")
    plan = Sweep([classifier_config], init=str(init), scratch=False)
    plan.test_rows()
    shutil.copy(pretrained.with_name("epoch_1.pth"), init)
    (failure,) = run_sweeps([plan], tmp_path)["failures"]
    assert failure["error"] == f"{init} has changed since the sweep began."


def test_a_sweep_harms_neither_its_inputs_nor_its_data(classifier_config, tmp_path):
    (tmp_path / "results.json").write_text(text := json.dumps({"_base_": str(classifier_config)}))
    (tmp_path / "link.json").symlink_to("results.json")
    with pytest.raises(SystemExit, match="would replace the input"):
        sweep(tmp_path, tmp_path / "link.json")
    with pytest.raises(SystemExit, match=r"Cannot write .* Not a directory"):
        sweep(tmp_path / "results.json/sweep", classifier_config)
    with pytest.raises(SystemExit, match="lies in the data's folder"):
        sweep(tmp_path / "sweep", "mpp/finetune_modelnet40", "--data-root", tmp_path)
    assert (tmp_path / "results.json").read_text() == text


def test_drawn_and_published_folds_are_other_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keys = set()
    for name in "ModelNet40", "ModelNetFewshot":
        (tmp_path / "data" / name).mkdir(parents=True)
        keys.add(Sweep(["mpp/fewshot_5way_10shot"]).test_rows()[0].runs[0].key)
    assert len(keys) == 2


def test_each_backbone_has_its_own_baseline():
    names = ["mpp/pretrain_modelnet40", "zoo/tiny_mpp_modelnet40"]
    rows = Sweep(names, finetune=["mpp/finetune_modelnet40"]).test_rows()
    assert [row.start for row in rows] == names + [f"scratch (for {name})" for name in names]


def test_a_task_and_its_baseline_inherit_the_backbone(pretrained):
    y_up = {"model.data_preprocessor.up": "y"}
    for plan, up, width, patch_size in [
        (
            Sweep(["maskpoint/pretrain_demo"], options=y_up, finetune=["mpp/pointda_modelnet"]),
            "y",
            64,
            48,
        ),
        (Sweep(["mpp/pointda_modelnet"], init=str(pretrained)), "z", 16, 8),
    ]:
        tuned, scratch = (row.runs[0].cfg.model for row in plan.test_rows())
        assert tuned == scratch and tuned.backbone.drop_path == 0.1
        assert (tuned.backbone.width, tuned.grouper.patch_size) == (width, patch_size)
        assert tuned.data_preprocessor.up == up
        assert MODELS.build(tuned.data_preprocessor).augmentations[0].axis == up


def test_each_method_has_its_own_papers_figure():
    rows = Sweep(["maskpoint/pretrain_shapenet", "pointmae/pretrain_shapenet"]).test_rows()
    assert list(map(paper_figure, rows)) == [
        "93.8 (MaskPoint's released weights)",
        "93.1 ± 0.2 (Point-MAE in Table I, voted)",
        None,
        "91.4 (Table I, voted)",
    ]


def test_a_files_method_decides_the_papers_figure(pretrained):
    rows = Sweep(["mpp/finetune_modelnet40", "maskpoint/finetune_modelnet40"], init=str(pretrained))
    assert list(map(paper_figure, rows.test_rows()[:2])) == ["93.4 ± 0.2 (Table I, voted)", None]


def test_the_report_names_the_settings_that_weights_brought(searched):
    assert "model.backbone.depth=1 (not 2)" in (searched / "report.md").read_text()


def test_detection_is_reported_by_class(tmp_path):
    mean = {"detection/ap25": 50, "detection/ap50": 20, "detection/ap25_bed": 70.126}
    row = dict(config="a", start="b", setting={}, split="test", mean=mean, std={}, runs=[])
    reported = dict(options={}, rows=[row | dict(paper=None)], failures=[])
    write_report(tmp_path, reported, [])
    report = (tmp_path / "report.md").read_text()
    assert "| AP25 | AP50 |" in report and "| 50.00 | 20.00 |" in report
    assert "| bed |" in report and "| 70.13 |" in report
    assert format_summary(reported) == "a from b: detection/ap25 50.00, test split, runs: 0"


def test_a_search_does_not_start_if_its_choice_cannot_be_tested(classifier_config, tmp_path):
    options = ["--cfg-options", "default_hooks.checkpoint.save_best=accuracy/top1"]
    with pytest.raises(SystemExit, match=r"could not be tested.*validation split is test"):
        sweep(tmp_path, classifier_config, "--grid", "model.head.dropout=0,0.5", *options)
    assert not list(tmp_path.rglob("*.pth"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mpp/finetune_demo --grid modle.x=1,2", "Did you mean 'model'"),
        ("mpp/finetune_demo --grid randomness.seed=1,2", "not to be chosen"),
        ("mpp/finetune_demo --cfg-options finetune.model.x=1", "no config here pretrains"),
        ("mpp/finetune_demo --init nowhere.pth", "no checkpoint file"),
        ("mpp/pretrain_demo --init nowhere.pth", "stands in for pretraining"),
        ("mpp/pretrain_demo --finetune mpp/pretrain_demo", "cannot follow"),
        ("mpp/finetune_demo --cfg-options load_from=a.pth", "not load_from"),
        ("mpp/pretrain_demo --cfg-options finetune.model.data_preprocessor.up=y", "up was 'z'"),
        ("mpp/pretrain_demo --device cuda:99", "no device"),
    ],
)
def test_a_mistake_runs_nothing(tmp_path, arguments, message):
    with pytest.raises(SystemExit, match=message):
        sweep(tmp_path, *arguments.split())
    assert not list(tmp_path.iterdir())


def test_messages_stay_text_in_the_report(tmp_path):
    failure = dict(run="a|b", error="<img src=x>\n[c](d) _e_ my_file")
    write_report(tmp_path, dict(options={}, rows=[], failures=[failure]), [])
    page = MarkdownIt().render((tmp_path / "report.md").read_text())
    assert "<li>a|b: &lt;img src=x&gt; [c](d) _e_ my_file</li>" in page


def test_names_stay_text_in_the_tables_and_the_summary(tmp_path):
    name = "<b>a</b> | ![x](y) *z* `q` &amp; \x1b[2J \udce9"
    mean = {"scenes/miou": 50, f"scenes/iou_{name}": 1}
    row = dict(config=name, start=name, setting={"k": name}, split="test", mean=mean, std={})
    reported = dict(options={}, rows=[row | dict(paper=None, runs=[])], failures=[])
    write_report(tmp_path, reported, [])
    page = MarkdownIt().enable("table").render((tmp_path / "report.md").read_text("utf-8"))
    cells = [html.unescape(cell) for cell in re.findall("<t[dh]>([^<]*)</t[dh]>", page)]
    shown = r"<b>a</b> | ![x](y) *z* `q` &amp; \x1b[2J \udce9"
    assert cells.count(shown) == 5 and cells.count(f"k={shown}") == 2
    assert format_summary(reported).startswith(f"{shown} from {shown}")
