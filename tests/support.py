"""What several test files share."""

import json
import os
import pickle
import socket
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from mmengine.hooks import Hook

import mpp
from mpp.cli import main
from mpp.engine.weights.checkpoints import as_plain, write_checkpoint
from mpp.registry import DATASETS, HOOKS

ROOT = Path(__file__).resolve().parents[1]
SAMPLES = ROOT.parent / "shared/data"  # real files that may not be passed on. Often absent
REAL_MODELNET = SAMPLES / "modelnet40_1024"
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


def derive_config(folder, name, model, *lines):
    """A file that inherits one of our configs, on the CPU, with changes to its model and more."""
    path, base = folder / f"{name.replace('/', '_')}.py", ROOT / f"configs/{name}.py"
    lines = f"_base_ = {str(base)!r}", f"{model = }", "device = 'cpu'", *lines
    path.write_text("\n".join(lines) + "\n")
    return path


def write_classifier_config(path):
    """The micro backbone. Two epochs of five steps at a total batch of 6, and 13 test shapes."""
    model = {key: MICRO_MODEL[key] for key in ("grouper", "backbone")}
    steps = [dict(type="UnitSphere"), dict(type="ThinPoints", limit=72)]
    model["data_preprocessor"] = dict(transforms=[*steps, dict(type="SamplePoints", num_points=64)])
    path.write_text(
        f"_base_ = {str(ROOT / 'configs/mpp/finetune_demo.py')!r}\n"
        f"model = {model!r}\n"
        "device = 'cpu'\n"
        "train_dataloader = dict(total_batch_size=6, dataset=dict(size=30, num_points=80))\n"
        "val_dataloader = test_dataloader = dict(dataset=dict(size=13, num_points=80))\n"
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


def save_random(path, config, meta, **changes):
    """A model with random weights, large enough that the answers depend on the cloud."""
    cfg = mpp.load_config(config)
    cfg.merge_from_dict({"model": changes})
    state = mpp.get_model(cfg).state_dict()
    for name, tensor in state.items():
        if tensor.is_floating_point():
            tensor += 0.2 * (torch.rand_like if "var" in name else torch.randn_like)(tensor)
    meta = dict(cfg=as_plain(cfg.to_dict()), dataset_meta=meta)
    write_checkpoint(dict(meta=meta, state_dict=state), path)
    return path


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


def random_clouds(count, points=96, columns=3, seed=0):
    return np.random.default_rng(seed).normal(size=(count, points, columns)).astype(np.float32)


def write_hdf5(path, clouds, labels):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(data=clouds, label=labels)


def write_resampled(root, dat=False, points=96):
    """ModelNet40's `normal_resampled` text files, or only their .dat cache."""
    root.mkdir(parents=True, exist_ok=True)
    classes, clouds = ["bed", "night_stand", "tv_stand"], {}
    (root / "modelnet40_shape_names.txt").write_text("\n".join(classes))
    for split, count in {"train": 6, "test": 4}.items():
        clouds[split] = random_clouds(count, points, 6, seed=count)
        names = [f"{classes[index % 3]}_{count}{index:03}" for index in range(count)]
        (root / f"modelnet40_{split}.txt").write_text("\n".join(names) + "\n")
        if dat:
            pair = [list(clouds[split]), [np.array([i % 3], np.int32) for i in range(count)]]
            (root / f"modelnet40_{split}_8192pts_fps.dat").write_bytes(pickle.dumps(pair))
            continue
        for index, (name, cloud) in enumerate(zip(names, clouds[split], strict=True)):
            (root / classes[index % 3]).mkdir(exist_ok=True)
            np.savetxt(root / classes[index % 3] / f"{name}.txt", cloud, delimiter=",")
    return clouds


# A triangle of area 1/2 at z = 0, and one of area 2 at z = 1.
TWO_TRIANGLES = "OFF\n6 2 0\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n2 0 1\n0 2 1\n3 0 1 2\n3 3 4 5\n"


def table_mesh():
    import trimesh  # slow, and every run of the micro config imports this file

    top = trimesh.creation.box(bounds=[[-8, -5, 7], [8, 5, 7.5]])
    corners = [(x, y) for x in (-7.5, 6.75) for y in (-4.5, 3.75)]
    legs = [trimesh.creation.box(bounds=[[x, y, 0], [x + 0.75, y + 0.75, 7]]) for x, y in corners]
    return trimesh.util.concatenate([top, *legs])


def write_meshes(root):
    for name in "bed", "chair", "desk":
        for split in "train", "test":
            (root / name / split).mkdir(parents=True)
            for index in range(2):
                (root / name / split / f"{name}_{split}{index}.off").write_text(TWO_TRIANGLES)


def write_scanobjectnn(root, points=96):
    clouds = {}
    for variant, name in {
        "OBJ-BG": "main_split/{}_objectdataset.h5",
        "OBJ-ONLY": "main_split_nobg/{}_objectdataset.h5",
        "PB-T50-RS": "main_split/{}_objectdataset_augmentedrot_scale75.h5",
    }.items():
        for split, spelt in {"train": "training", "test": "test"}.items():
            clouds[variant, split] = random_clouds(4, points, seed=len(clouds))
            write_hdf5(root / name.format(spelt), clouds[variant, split], [0, 14, 3, 3])
    return clouds


def write_folds(root, way, shot, folds=1, points=96, separator="_"):
    """The published few-shot files. In fold f, label i stands for ModelNet40's 39 - f - i."""
    folder = root / f"{way}way{separator}{shot}shot"
    folder.mkdir(parents=True)
    for fold in range(folds):
        content = {
            split: [
                (cloud, i % way, 39 - fold - i % way)
                for i, cloud in enumerate(random_clouds(way * size, points, 6, seed=size + fold))
            ]
            for split, size in {"train": 2, "test": 1}.items()
        }
        (folder / f"{fold}.pkl").write_bytes(pickle.dumps(content))
    return content


def write_pointda(root, points=96):
    """Each domain and split has the same ten clouds, one for each class."""
    clouds = random_clouds(10, points, 6)
    names = ["bathtub", "bed", "bookshelf", "cabinet", "chair"]
    names += ["lamp", "monitor", "plant", "sofa", "table"]
    for split in "train", "test":
        for domain in "modelnet", "shapenet":
            for name, cloud in zip(names, clouds, strict=True):
                (root / domain / name / split).mkdir(parents=True)
                np.save(root / domain / name / split / "0.npy", cloud[:, :3])
        write_hdf5(root / f"scannet/{split}_0.h5", clouds, np.arange(10))
        (root / f"scannet/{split}_files.txt").write_text(f"data/scannet/{split}_0.h5\n")
    return clouds[..., :3]


def write_shapenetpart(root, paired=False):
    """Mugs (parts 36, 37) and tables (47 to 49) of unequal size: 4 to train, 2 val and 3 test."""
    rng, shapes = np.random.default_rng(0), {}
    (root / "train_test_split").mkdir(parents=True)
    for split, count in {"train": 4, "val": 2, "test": 3}.items():
        listed = []
        for index in range(count):
            synset, first, parts = [("03797390", 36, 2), ("04379243", 47, 3)][index % 2]
            table, name = rng.normal(size=(70 + 9 * index, 6)).round(4), f"{split}{index}"
            labels = rng.integers(parts, size=len(table))
            files = {f"{name}.txt": np.column_stack([table, first + labels])}
            if paired:
                files = {f"points/{name}.pts": table[:, :3], f"points_label/{name}.seg": labels + 1}
            for file, content in files.items():
                (root / synset / file).parent.mkdir(parents=True, exist_ok=True)
                np.savetxt(root / synset / file, content, "%g")
            listed.append(f"shape_data/{synset}/{name}")
            shapes[name] = table[:, :3], first + labels
        (root / f"train_test_split/shuffled_{split}_file_list.json").write_text(json.dumps(listed))
    return shapes


def write_s3dis(root, names, raw=False):
    """Rooms of about a square metre: a floor (label 1), and stairs, which are clutter (12)."""
    rng, rooms = np.random.default_rng(0), {}
    for name in names:
        points = (rng.random((120, 3)) * (1.2, 1, 1) * (np.arange(120) > 0)[:, None]).round(3)
        points[:, 2] = points[:, 2].clip(0.001) * (np.arange(120) >= 80)
        rooms[name] = np.column_stack(
            [points, np.full((120, 3), 200), np.repeat([1, 12], [80, 40])]
        )
        folder = root / name[:6] / name[7:] / "Annotations" if raw else root
        folder.mkdir(parents=True, exist_ok=True)
        if raw:
            table = rooms[name][:, :6] + (-15, 40, 0.5, 0, 0, 0)
            np.savetxt(folder / "floor_1.txt", table[:80], "%g")
            np.savetxt(folder / "stairs_1.txt", table[80:], "%g")
        else:
            np.save(folder / f"{name}.npy", rooms[name])
    return rooms


def write_semantickitti(root, scans=("00/000000", "00/000001", "08/000000", "11/000000")):
    """150 points each: cars with instances, lane markings (road), and outliers (ignored)."""
    for seed, name in enumerate(scans):
        sequence, scan = name.split("/")
        files = {f"velodyne/{scan}.bin": 5 * random_clouds(1, 150, 4, seed)}
        if int(sequence) < 11:
            files[f"labels/{scan}.label"] = np.repeat([7 << 16 | 10, 60, 1], 50).astype("<u4")
        for file, content in files.items():
            (root / "sequences" / sequence / file).parent.mkdir(parents=True, exist_ok=True)
            content.tofile(root / "sequences" / sequence / file)
