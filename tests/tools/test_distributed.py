"""The launch scripts, with real processes on the loopback address."""

import json
import os
import re

import pytest
import torch

from tests.support import (
    assert_identical,
    assert_same_training,
    finish,
    free_port,
    latest,
    record,
    scalars,
    score,
    start,
    train,
)
from tests.support_faults import signalling


def dist_train(config, processes, work_dir, *arguments, **variables):
    command = ["bash", "tools/dist_train.sh", config, processes, "--work-dir", work_dir]
    return start(*command, *arguments, **variables)


def assert_ranks_agree(work_dir, processes):
    for rank in range(processes):
        assert_identical(record(work_dir, rank)["state"], latest(work_dir)["state_dict"])


@pytest.fixture(scope="module")
def three_ranks(config, tmp_path_factory):
    """Three divide neither the batch of 8 nor the 7 test shapes, and their sum has an order."""
    work_dir = tmp_path_factory.mktemp("three")
    finish(
        dist_train(config, 3, work_dir, "--cfg-options", "default_hooks.checkpoint.by_epoch=False")
    )
    return work_dir


def test_each_rank_has_its_own_shapes_and_masks_and_all_end_alike(three_ranks):
    assert_ranks_agree(three_ranks, 3)
    for steps in zip(*(record(three_ranks, rank)["steps"] for rank in range(3)), strict=True):
        assert len({shape for step in steps for shape in step["shapes"]}) == 8
        assert steps[0]["hidden"] != steps[1]["hidden"]


def test_a_killed_rank_is_restarted_from_the_last_checkpoint(config, three_ranks, tmp_path):
    """The run began mid-epoch in another folder, and its loaders have workers."""
    options = ["train_dataloader.num_workers=1", *signalling("SIGKILL", at=7)]
    arguments = "--resume", three_ranks / "iter_3.pth", "--cfg-options", *options
    run = dist_train(config, 3, tmp_path, *arguments, PET_MAX_RESTARTS=1)
    log = run.communicate(timeout=400)[1]
    assert (run.returncode, "Traceback" in log) == (0, False), log
    assert re.findall(r"Resuming after iteration (\d+)", log) == ["3", "4"]
    assert_same_training(latest(three_ranks), latest(tmp_path))


def test_a_restart_takes_over_no_other_launchs_folder(config, tmp_path, monkeypatch):
    def attempt(launch, number):
        report = tmp_path / launch / f"attempt_{number}/0/error.json"
        report.parent.mkdir(parents=True)
        monkeypatch.setenv("TORCHELASTIC_ERROR_FILE", str(report))
        train(config, tmp_path / "run", "--stop-after", number + 1)

    attempt("first", 0)
    attempt("first", 1)
    for number in 0, 1:
        with pytest.raises(SystemExit, match="earlier run, up to iter_2"):
            attempt("second", number)


def test_a_signal_to_one_rank_stops_all_at_one_step(config, tmp_path, capfd):
    options = "--cfg-options", *signalling("SIGTERM", at=6, rank=1)
    run = dist_train(config, 2, tmp_path, *options)
    log = run.communicate(timeout=400)[1]
    assert ("with status 143" in log, "Traceback" in log) == (True, False), log
    assert latest(tmp_path)["meta"]["iter"] == 6
    assert_ranks_agree(tmp_path, 2)
    train(config, tmp_path, "--resume", "--stop-after", 7)
    assert "world_size was 2 and is now 1" in capfd.readouterr().err


def test_each_sample_is_scored_once(config, three_ranks, tmp_path):
    weights = three_ranks / "epoch_3.pth"
    alone = score(config, weights, tmp_path / "alone")
    assert {name: scalars(three_ranks)[-1][name] for name in alone} == pytest.approx(alone)
    assert any("Validating on 7 samples" in log.read_text() for log in three_ranks.glob("*/*.log"))
    two = ["--cfg-options", "test_dataloader.dataset.size=2"]  # one rank is left with nothing
    command = ["bash", "tools/dist_test.sh", config, weights, 3, "--work-dir", tmp_path, "--json"]
    printed = json.loads(finish(start(*command, *two)))
    assert printed == pytest.approx(score(config, weights, tmp_path / "two", *two))


@pytest.mark.parametrize("flag", ["--local-rank=0", "--local_rank=0"])
def test_both_spellings_that_launchers_pass_are_taken(config, tmp_path, flag):
    train(config, tmp_path, flag, "--stop-after", 1)
    assert latest(tmp_path)["meta"]["iter"] == 1


def test_two_nodes(config, tmp_path):
    shared = dict(NNODES=2, PORT=free_port(), OMP_NUM_THREADS=1)
    nodes = [dist_train(config, 1, tmp_path, NODE_RANK=node, **shared) for node in range(2)]
    for node in nodes:
        finish(node)
    assert_ranks_agree(tmp_path, 2)
    assert latest(tmp_path)["meta"]["world_size"] == 2


FAKE_SRUN = """#!/usr/bin/env bash
while [[ $1 == --* ]]; do echo "$1"; [[ $1 == --ntasks=* ]] && tasks=${1#*=}; shift; done
for ((task = 0; task < tasks; task++)); do
    SLURM_PROCID=$task SLURM_LOCALID=$task SLURM_NTASKS=$tasks SLURM_NODELIST=here "$@" &
    pids+=($!)
done
for pid in "${pids[@]}"; do wait "$pid" || exit; done
"""


def test_slurm_with_stand_ins_for_its_commands(config, tmp_path):
    for name, script in {"srun": FAKE_SRUN, "scontrol": "#!/bin/sh\necho 127.0.0.1\n"}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "tools/slurm_train.sh", "batch", "job", config, tmp_path / "run"]
    variables = dict(PATH=path, GPUS=2, SRUN_ARGS="--mem=1G --time=5", OMP_NUM_THREADS=1)
    flags = finish(start(*command, "--stop-after", 2, **variables)).split()
    assert {"--partition=batch", "--gres=gpu:2", "--mem=1G", "--time=5"} <= set(flags)
    assert_ranks_agree(tmp_path / "run", 2)


MEAN_INDEX = """
import torch
from mmengine.model import BaseModel
from mpp.registry import MODELS

@MODELS.register_module()
class MeanIndex(BaseModel):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))

    def forward(self, index, mode, **_):
        return {"loss": (self.weight * (index + 1) ** 2).mean()}
"""


def test_an_uneven_batch_has_the_gradient_of_the_whole(tmp_path):
    (tmp_path / "mean_index.py").write_text(MEAN_INDEX)
    (tmp_path / "uneven.py").write_text(
        "default_scope, device, model = 'mpp', 'cpu', dict(type='MeanIndex')\n"
        "custom_imports, train_cfg = dict(imports='mean_index'), dict(max_epochs=1)\n"
        "optim_wrapper = dict(optimizer=dict(type='SGD', lr=1))\n"
        "dataset = dict(type='SyntheticObjects', size=3)\n"
        "train_dataloader = dict(total_batch_size=3, dataset=dataset)\n"
    )
    finish(dist_train(tmp_path / "uneven.py", 2, tmp_path / "run", PYTHONPATH=tmp_path))
    assert latest(tmp_path / "run")["state_dict"]["weight"].item() == pytest.approx(
        -(1 + 4 + 9) / 3
    )


def test_nodes_that_disagree_on_where_to_resume_stop(config, tmp_path):
    train(config, tmp_path / "0", "--stop-after", 2)
    shared = dict(NNODES=2, PORT=free_port(), OMP_NUM_THREADS=1)
    nodes = [
        dist_train(config, 1, tmp_path / str(n), "--resume", NODE_RANK=n, **shared) for n in (0, 1)
    ]
    errors = [node.communicate(timeout=400)[1] for node in nodes]
    assert "different iterations, [2, 0]" in errors[0]
    assert latest(tmp_path / "0")["meta"]["iter"] == 2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_training_on_a_gpu_scores_as_on_a_cpu(config, tmp_path):
    train(config, tmp_path, "--device", "cuda")
    on = {
        d: score(config, tmp_path / "epoch_3.pth", tmp_path / d, "--device", d)
        for d in ("cpu", "cuda")
    }
    assert on["cuda"] == pytest.approx(on["cpu"], rel=1e-3)


NORMED = """
import torch
from mmengine.model import BaseModel
from mpp.models import ClassificationHead
from mpp.registry import MODELS

@MODELS.register_module()
class Normed(BaseModel):
    def __init__(self):
        super().__init__()
        self.head = ClassificationHead(3, 10, hidden=(5, 4), dropout=0).double()

    def forward(self, points, label, mode, **_):
        logits = self.head(points[:, :2].flatten(1).double())
        return {"loss": torch.nn.functional.cross_entropy(logits, label)}
"""


def test_the_heads_batch_norm_trains_as_on_one_process(tmp_path, monkeypatch):
    """A batch of 5 on 3 ranks is uneven, and leaves one of them a single shape."""
    (tmp_path / "normed.py").write_text(NORMED)
    (tmp_path / "sgd.py").write_text(
        "default_scope, device, model = 'mpp', 'cpu', dict(type='Normed')\n"
        "custom_imports, train_cfg = dict(imports='normed'), dict(max_epochs=1)\n"
        "optim_wrapper, randomness = dict(optimizer=dict(type='SGD', lr=0.5)), dict(seed=0)\n"
        "dataset = dict(type='SyntheticObjects', size=15, num_points=8)\n"
        "train_dataloader = dict(total_batch_size=5, dataset=dataset)\n"
    )
    finish(dist_train(tmp_path / "sgd.py", 3, tmp_path / "three", PYTHONPATH=tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    train(tmp_path / "sgd.py", tmp_path / "one")  # where it is torch's own batch norm
    three, one = (latest(tmp_path / name)["state_dict"] for name in ("three", "one"))
    torch.testing.assert_close(three, one, rtol=1e-9, atol=1e-9)
