"""One index gives the list, the pages and the papers' runs."""

import hashlib
import json
import re
import shlex
import shutil
from copy import deepcopy
from functools import cache

import pytest
import yaml
from mmengine.config import Config

import mpp
from mpp.apis import sweep as sweeps
from mpp.apis.configs import config_names
from mpp.apis.sweep.paper import experiment_sweep, select_experiments
from mpp.cli import build_parser, main
from mpp.engine.weights.checkpoints import as_plain, read_checkpoint
from mpp.errors import UserError
from mpp.zoo import entries, find_weights
from mpp.zoo.pages import render_pages
from tests.cli.test_classification import small
from tests.support import ROOT, SAMPLES, write_modelnet, write_shapenet

PAPERS = SAMPLES.parent / "papers"


@pytest.fixture
def listed(capsys):
    main(["zoo", "list", "--json"])
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


@pytest.fixture
def configs_read_once(monkeypatch):
    """Parsing the same bases for every row would take most of the time."""
    read = cache(Config._file2dict)
    monkeypatch.setattr(Config, "_file2dict", lambda *a, **kw: deepcopy(read(*a, **kw)))
    monkeypatch.setattr("mpp.apis.configs.config_names", cache(config_names))


def table_rows():
    lines = (ROOT / "model_zoo.md").read_text().splitlines()
    return [line for line in lines if line.startswith("|")]


def test_the_pages_are_those_of_the_index():
    for name, text in render_pages().items():
        assert (ROOT / name).read_text() == text, f"Run `make zoo`, which writes {name}."


def test_the_list_and_both_pages_agree(listed):
    models = yaml.safe_load((ROOT / "model-index.yml").read_text())["Models"]
    assert sorted(model["Name"] for model in models) == sorted(each["name"] for each in listed)
    models = {model["Name"]: model for model in models}
    for entry in listed:
        model, name = models[entry["name"]], entry["name"]
        row = next(row for row in table_rows() if re.match(rf"\| \[?`{name}`", row))
        assert (ROOT / model["Config"]).samefile(ROOT / f"configs/{entry['config']}.py")
        assert ("no weights" in row) == (entry["weights"] is None) == (model["Weights"] is None)
        assert (model["Results"] or [{"Metrics": {}}])[0]["Metrics"] == entry["metrics"]
        for key in {"accuracy/top1", "svm/top1"} & {*entry["metrics"]}:
            assert f"{key} {entry['metrics'][key]:.1f}" in row


def test_figures_of_others_never_pass_for_ours(listed):
    theirs = [entry for entry in listed if "sha256" not in entry]
    assert not any(entry["metrics"] for entry in theirs)
    for entry in (entry for entry in theirs if entry["weights"]):
        row = next(row for row in table_rows() if f"({entry['weights']})" in row)
        assert entry["verified"] is False and "Not verified" in row


def test_each_shipped_file_is_the_one_that_was_scored(listed):
    shipped = [entry for entry in listed if (entry["weights"] or "").startswith(str(ROOT))]
    assert {each["weights"] for each in shipped} == set(map(str, ROOT.glob("mpp/**/*.safetensors")))
    assert sum(entry["bytes"] for entry in shipped) <= 25e6
    for entry in shipped:
        content = find_weights(entry["name"]).read_bytes()
        assert hashlib.sha256(content).hexdigest() == entry["sha256"] and entry["metrics"]
        stored = read_checkpoint(entry["name"])["meta"]["cfg"]["model"]
        assert stored == as_plain(mpp.load_config(entry["config"]).to_dict())["model"]
        parameters = mpp.get_model(entry["config"]).parameters()
        assert sum(each.numel() for each in parameters) == entry["parameters"]


def test_weights_with_an_experiments_name_fill_in_its_row(tmp_path, monkeypatch):
    shutil.copytree(entries.FOLDER / "index", tmp_path / "index")
    monkeypatch.setattr(entries, "FOLDER", tmp_path)
    rows = entries.read_groups("own")[0]["rows"]
    full_size = {"weights": "https://host.invalid/a", "metrics": {"accuracy/top1": 12.34}}
    rows["mpp_table1"] = rows["tiny_cls_modelnet40"] | full_size
    entries.part_file("own").write_text(yaml.safe_dump([{"rows": rows}]))
    (entry,) = (each for each in entries.list_entries() if each["name"] == "mpp_table1")
    assert entry.items() > full_size.items() and "paper" in entry
    cells = "| 93.4 ± 0.2 | accuracy/top1 12.3: [`mpp_table1`](https://host.invalid/a) |"
    assert cells in render_pages()["model_zoo.md"]


def test_an_experiment_is_no_weights():
    with pytest.raises(UserError, match=r"no weights.*mpp sweep mpp/pretrain_shapenet --finetune"):
        find_weights("mpp_table4")


def test_every_config_of_the_papers_has_a_row():
    rows = entries.read_part("papers").values()
    used = {name for row in rows for name in (row["config"], row.get("start"))}
    assert used - {None} <= {*config_names()}
    tasks = r"scanobjectnn|fewshot|pointda|shapenetpart|s3dis|kitti|enc\d|ablations"
    assert {n for n in config_names() if re.match(rf"(mpp|maskpoint)/.*({tasks})", n)} <= used
    pretrained = {row["config"] for row in rows if row["task"] == "pretraining"}
    assert pretrained <= {row.get("start") for row in rows}  # so `reproduce` runs them too


def cells(text, table, label):
    """The line of a table that the papers' text, in tab-separated lines, has for a method."""
    found = re.search(rf"^{table}\s.*?^{re.escape(label)}[^\t\n]*\t(.*?)$", text, re.S | re.M)
    return [cell.replace(" ", "") for cell in found[1].split("\t")]


@pytest.mark.skipif(not PAPERS.is_dir(), reason="The papers' text is not at hand")
def test_the_figures_are_those_of_the_papers():
    printed, text = {}, (PAPERS / "point-mpp.txt").read_text()
    for end, label in {
        "": "Point-MPP",
        "_pointmae": "Point-MAE",
        "_scratch": "Transformer [",
    }.items():
        printed[f"mpp_table1{end}"] = cells(text, "TABLE I", label)[2:]
        printed[f"mpp_table4{end}"] = cells(text, "TABLE IV", label)[1::-1]
        printed[f"mpp_table5{end}"] = cells(text, "TABLE V", label)[3:0:-1]
        shots = [f"3_{way}way_{shot}shot" for way in (5, 10) for shot in (10, 20)]
        for table, names in {"II": ["2_objbg", "2_objonly", "2_hardest"], "III": shots}.items():
            for name, cell in zip(names, cells(text, f"TABLE {table}", label), strict=True):
                printed[f"mpp_table{name}{end}"] = [cell]
    for number in range(1, 14):
        line = cells(text, "TABLE VI", f"Model {number}")
        name, count = ("mpp_table6", 1) if number <= 5 else ("mpp_table7", 2)
        printed[f"{name}_model{number}"] = line[::-1][:count]
    text = (PAPERS / "maskpoint-supplement.txt").read_text()
    for end, label in {"": "MaskPoint (", "_scratch": "PointViT"}.items():
        printed[f"maskpoint_table1{end}"] = cells(text, "Methods", label)[1::-1]
    for end, label in {"enc3x": "Ours", "enc12x": "Ours $", "scratch": "3DETR ["}.items():
        printed[f"maskpoint_table2_{end}"] = cells(text, "Model", label)[:1]
    ours = {
        name: [figure.replace(" ", "") for figure in entry["paper"].values()]
        for name, entry in entries.read_part("papers").items()
        if "table" in name
    }
    assert ours == printed


@pytest.mark.usefixtures("configs_read_once")
def test_each_rows_command_is_the_sweep_that_reproduce_runs(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    main(["zoo", "reproduce", "--processes", "8", "--dry-run"])  # loads and plans every config
    lines, experiments = capsys.readouterr().out.splitlines(), select_experiments([])
    assert len(lines) == sum("`mpp sweep " in row for row in table_rows()) and not [
        *tmp_path.iterdir()
    ]

    class Planned(Exception):
        pass

    def stop(planned, work_dir):
        raise Planned(*planned)

    monkeypatch.setattr(sweeps, "run_sweeps", stop)
    monkeypatch.setattr(sweeps.Sweep, "__post_init__", lambda sweep: None)  # the dry run did that
    parser = build_parser()
    for line, entry in zip(lines, experiments, strict=True):
        assert f"`{line.partition('  #')[0]}`" in (ROOT / "model_zoo.md").read_text()
        args = parser.parse_args(shlex.split(line, comments=True)[1:])
        with pytest.raises(Planned) as planned:
            args.run(args)
        typed, ours = planned.value.args[0], experiment_sweep(entry)
        for name in "configs", "finetune", "seeds":
            assert [*getattr(typed, name)] == [*getattr(ours, name)]
        assert (typed.grid, typed.scratch, typed.tta) == (ours.grid, ours.scratch, ours.tta)


def test_no_run_gets_more_processes_than_its_batch_has_samples():
    (entry,) = select_experiments(["mpp_semantickitti"])
    run = experiment_sweep(entry, processes=8).test_rows()[0].runs[0]
    assert (run.parent.most_processes(8), run.most_processes(8)) == (8, 6)


@pytest.mark.usefixtures("configs_read_once")
def test_reproduce_pretrains_once_goes_past_missing_data_and_resumes(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    write_shapenet(tmp_path / "data/ShapeNet55-34", points=1024)
    write_modelnet(modelnet := tmp_path / "data/modelnet40_ply_hdf5_2048", points=1024)
    (modelnet / "shape_names.txt").write_text("".join(f"c{number}\n" for number in range(40)))
    monkeypatch.setattr(sweeps, "draw_figures", lambda *_: [])
    rows = ["mpp_table6_model5", "mpp_table7_model11", "mpp_table4"]
    command = ["zoo", "reproduce", *rows, "--device", "cpu", *small(), "param_scheduler=None"]
    stamps = []
    for _ in range(2):
        with pytest.raises(SystemExit, match="1 of the runs failed"):
            main(command)
        stamps.append({path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.pth")})
    assert stamps[0] == stamps[1] and len(stamps[0]) == 2
    report = (tmp_path / "work_dirs/papers/report.md").read_text()
    assert "| 93.31 (Table VI) |" in report and "| 93.31 (Table VII) |" in report
    assert "0 of 1 finished" in report and "Cannot find" in report


@pytest.mark.parametrize(
    ("name", "message"), [("mpp_tabel4", "mean 'mpp_table4'"), ("mpp_pretraining", "mpp train")]
)
def test_reproduce_refuses_other_names(name, message):
    with pytest.raises(SystemExit, match=message):
        main(["zoo", "reproduce", name])
