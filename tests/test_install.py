"""A wheel of the checkout works by itself, from any folder."""

import json
import shutil
import sys
import tomllib

import numpy as np
from packaging.requirements import Requirement

from tests.support import ROOT, finish, start

PROGRAM = """
import sys
sys.modules.update(mmcv=None, ninja=None)  # as if they were not installed

import mmengine
backbone = dict(type="mpp.PointTransformer", embedder=dict(type="MiniPointNet"), depth=1)
mmengine.MODELS.build(backbone)  # before anything of ours is imported

import mpp
from mpp.cli import main
assert "site" in mpp.__file__
main("train own.py --stop-after 1 --no-validate --init tiny_mpp_modelnet40".split())
small = "--stop-after 1 --no-validate --cfg-options train_dataloader.total_batch_size=2 "
small += "train_dataloader.dataset.size=2"
for name in "mpp/pretrain", "mpp/partseg", "mpp/semseg", "maskpoint/detect":
    main(f"train {name}_demo {small}".split())
main("show a.npy --out a.html".split())
main("predict work_dirs/own a.npy --json".split())
"""


def test_a_wheel_has_the_configs_and_the_zoo_and_needs_no_compiler(tmp_path):
    source, site, home = (tmp_path / name for name in ("source", "site", "données 点云"))
    for name in "mpp", "configs":
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "setup.py", "README.md":
        shutil.copy(ROOT / name, source)
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    finish(start(sys.executable, "-m", "pip", "install", *offline, "--target", site, source))

    home.mkdir()
    np.save(home / "a.npy", np.random.default_rng(0).normal(size=(1024, 3)))
    (home / "own.py").write_text(
        "_base_ = 'mpp::mpp/finetune_demo.py'\n"
        "train_dataloader = dict(total_batch_size=2, dataset=dict(size=10))\n"
    )
    bare = dict(PYTHONPATH=site, PATH="", CUDA_VISIBLE_DEVICES="")
    printed = finish(start(sys.executable, "-c", PROGRAM, cwd=home, **bare))
    assert len(list(home.glob("work_dirs/*/last_checkpoint"))) == 5
    assert len(json.loads(printed.splitlines()[-1])["pred_scores"]) == 10
    configs = {path.relative_to(ROOT) for path in ROOT.glob("configs/**/*.py")}
    assert {p.relative_to(site / "mpp") for p in site.glob("mpp/configs/**/*.py")} == configs


def test_no_dependency_is_a_url():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = project["dependencies"], *project["optional-dependencies"].values()
    assert [line for group in groups for line in group if Requirement(line).url] == []


def test_help_info_and_the_zoos_list_import_no_torch(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(3))
    for command in ["--help"], ["info", tmp_path / "a.npy"], ["zoo", "list"]:
        process = start(sys.executable, "-X", "importtime", "-m", "mpp", *command)
        imported = process.communicate()[1].split()
        assert process.returncode == 0 and "mpp.cli" in imported and "torch" not in imported
