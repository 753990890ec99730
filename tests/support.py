"""What several test files share."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from mmengine.hooks import Hook

from mpp.cli import main
from mpp.registry import DATASETS, HOOKS

ROOT = Path(__file__).resolve().parents[1]
REAL_MODELNET = ROOT.parent / "shared/data/modelnet40_1024"
needs_real_modelnet = pytest.mark.skipif(
    not REAL_MODELNET.is_dir(), reason="ModelNet40 is for research only, and is not at hand"
)

MICRO_MODEL = dict(
    data_preprocessor=dict(
        transforms=[dict(type="SamplePoints", num_points=64), dict(type="UnitSphere")]
    ),
    grouper=dict(num_patches=8, patch_size=8),
    backbone=dict(embedder=dict(hidden=(8, 8, 16)), width=16, depth=2, heads=2, drop_path=0.2),
    neck=dict(depth=1, heads=2),
)


def write_config(path):
    """Three epochs of four steps at a total batch of 8, and 7 test shapes."""
    path.write_text(
        f"_base_ = {str(ROOT / 'configs/mpp/pretrain_demo.py')!r}\n"
        f"model = {MICRO_MODEL!r}\n"
        "device = 'cpu'\n"
        "custom_imports = dict(imports=['tests.support'])\n"
        "train_dataloader = dict(total_batch_size=8, dataset=dict(size=35, num_points=80))\n"
        "val_dataloader = test_dataloader = dict(dataset=dict(size=7, num_points=64))\n"
        "param_scheduler = dict(convert_to_iter_based=False, warmup_epochs=0)\n"
        "train_cfg = dict(max_epochs=3, val_interval=1)\n"
        "default_hooks = dict(\n"
        "    visualization=dict(num_shapes=1), checkpoint=dict(max_keep_ckpts=-1),\n"
        "    logger=dict(interval=1), record=dict(type='RecordHook'))\n"
    )
    return path


@HOOKS.register_module()
class RecordHook(Hook):
    """Leaves, for each rank, what it trained on and the tensors that it ended with."""

    def before_train(self, runner):
        self.steps = []
        runner.bare_model.masker.register_forward_hook(self.note_mask)

    def note_mask(self, masker, inputs, mask):
        self.hidden = mask.hidden.tolist()

    def after_train_iter(self, runner, batch_idx, data_batch, outputs):
        step = dict(iter=runner.iter, shapes=data_batch["index"].tolist(), hidden=self.hidden)
        self.steps.append(step)

    def after_train(self, runner):
        record = dict(steps=self.steps, state=runner.bare_model.state_dict())
        torch.save(record, Path(runner.work_dir, f"rank{runner.rank}.record"))


@DATASETS.register_module()
class NoisyClouds(torch.utils.data.Dataset):
    """A user's data set that draws from the global generators as it loads."""

    def __init__(self, size, **_):
        self.size = size

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        return {"points": torch.randn(64, 3) + torch.from_numpy(np.random.rand(64, 3)).float()}


def train(config, work_dir, *arguments, options=()):
    arguments = [*arguments, *(["--cfg-options", *options] if options else [])]
    main(list(map(str, ["train", config, "--work-dir", work_dir, *arguments])))


def score(config, weights, work_dir, *arguments):
    main(list(map(str, ["test", config, weights, "--work-dir", work_dir, *arguments])))
    return json.loads((work_dir / "metrics.json").read_text())


def record(work_dir, rank=0):
    return torch.load(work_dir / f"rank{rank}.record")


def latest(work_dir):
    return torch.load((work_dir / "last_checkpoint").read_text(), weights_only=True)


def scalars(work_dir):
    logs = sorted(work_dir.glob("*/vis_data/scalars.json"))
    return [json.loads(line) for log in logs for line in log.read_text().splitlines()]


def assert_identical(a, b):
    torch.testing.assert_close(a, b, rtol=0, atol=0)


def assert_same_training(a, b):
    assert a["meta"]["iter"] == b["meta"]["iter"]
    assert_identical(a["state_dict"], b["state_dict"])
    assert_identical(a["optimizer"]["state"], b["optimizer"]["state"])
    assert a["optimizer"]["param_groups"] == b["optimizer"]["param_groups"]
    assert a["optimizer"]["loss_scaler"] == b["optimizer"]["loss_scaler"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def start(*command, cwd=ROOT, **variables):
    variables = {"PYTHON": sys.executable, "PORT": free_port(), **variables}
    if sys.platform == "linux":
        variables["GLOO_SOCKET_IFNAME"] = "lo"
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    return subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    try:
        out, err = process.communicate(timeout=400)
    finally:
        process.terminate()
    assert process.returncode == 0, err
    return out


def write_shapenet(root, train=6, test=3, points=96):
    rng = np.random.default_rng(0)
    (root / "ShapeNet-55").mkdir(parents=True)
    (root / "shapenet_pc").mkdir()
    clouds = {}
    for split, count in {"train": train, "test": test}.items():
        names = [f"0{2691156 + index % 2}-{split}{index}.npy" for index in range(count)]
        clouds[split] = rng.normal(size=(count, points, 3)).astype(np.float32)
        for name, cloud in zip(names, clouds[split], strict=True):
            np.save(root / "shapenet_pc" / name, cloud)
        (root / f"ShapeNet-55/{split}.txt").write_text("\n".join(names) + "\n")
    return clouds


def write_modelnet(root, points=96):
    rng = np.random.default_rng(0)
    root.mkdir(parents=True)
    (root / "shape_names.txt").write_text("airplane\nbathtub\nbed\n")
    clouds = {}
    for split, sizes in {"train": (7, 5), "test": (4,)}.items():
        parts = [rng.normal(size=(size, points, 3)).astype(np.float32) for size in sizes]
        names = [f"ply_data_{split}{index}.h5" for index in range(len(sizes))]
        for name, part in zip(names, parts, strict=True):
            with h5py.File(root / name, "w") as file:
                file["data"] = part
                file["label"] = (np.arange(len(part)) % 3).astype(np.uint8)[:, None]
        lines = (f"data/modelnet40_ply_hdf5_2048/{name}\n" for name in names)
        (root / f"{split}_files.txt").write_text("".join(lines))
        clouds[split] = np.concatenate(parts)
    return clouds
