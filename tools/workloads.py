"""What the benchmark and the profiler run: a config, and synthetic data in its layout."""

import argparse
import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np


def write_shapenet(root: Path, count: int) -> None:
    """Random clouds in ShapeNet-55's layout. A step's time does not depend on their shape."""
    (root / "ShapeNet-55").mkdir(parents=True)
    (root / "shapenet_pc").mkdir()
    names = [f"00000000-{index}.npy" for index in range(count)]
    (root / "ShapeNet-55/train.txt").write_text("\n".join(names))
    rng = np.random.default_rng(0)
    for name in names:
        np.save(root / "shapenet_pc" / name, rng.standard_normal((8192, 3), np.float32))


def write_modelnet(root: Path, count: int, points: int = 2048) -> None:
    """Random clouds in ModelNet40's HDF5 layout, as both splits."""
    root.mkdir()
    (root / "shape_names.txt").write_text("\n".join(map(str, range(40))))
    for split in "train", "test":
        (root / f"{split}_files.txt").write_text("shapes.h5")
    with h5py.File(root / "shapes.h5", "w") as file:
        file["data"] = np.random.default_rng(0).standard_normal((count, points, 3), np.float32)
        file["label"] = np.arange(count) % 40


def write_shapenetpart(root: Path, count: int) -> None:
    """Random clouds in ShapeNetPart's layout, as all three lists."""
    (root / "train_test_split").mkdir(parents=True)
    (root / "02691156").mkdir()
    names, rng = [f"02691156/{index}" for index in range(count)], np.random.default_rng(0)
    for split, listed in {"train": names[1:], "val": names[:1], "test": names}.items():
        (root / f"train_test_split/shuffled_{split}_file_list.json").write_text(json.dumps(listed))
    for name in names:
        table = np.column_stack([rng.standard_normal((2700, 6)), rng.integers(4, size=2700)])
        np.savetxt(root / f"{name}.txt", table, "%.6f")


def write_scannet(root: Path, count: int) -> None:
    """Synthetic rooms in ScanNet's prepared layout. Grouping's time depends on the density."""
    from mpp.datasets.synthetic.rooms import sample_room

    folder, rng = root / "scannet_train_detection_data", np.random.default_rng(0)
    folder.mkdir(parents=True)
    (root / "meta_data").mkdir()
    names = [f"scene{index:04}_00" for index in range(count)]
    for split in "train", "val":
        (root / f"meta_data/scannetv2_{split}.txt").write_text("\n".join(names))
    for name in names:
        points, labels, boxes, _ = sample_room(50_000, rng)
        arrays = {"vert": np.tile(points, 2), "sem_label": labels, "ins_label": labels}
        arrays["bbox"] = np.column_stack([boxes, np.full(len(boxes), 5)])
        for kind, array in arrays.items():
            np.save(folder / f"{name}_{kind}.npy", array)


class Workload(NamedTuple):
    config: str
    write: Callable[[Path, int], None]
    batch: int = 32
    options: Sequence[str] = ()


_write_1024 = partial(write_modelnet, points=1024)
_SMALL = [  # 3M parameters
    f"model.backbone.{setting}"
    for setting in ("width=192", "depth=6", "heads=6", "embedder.hidden=(64,128,256)")
]
WORKLOADS = {
    "pretrain": Workload("mpp/pretrain_shapenet", write_shapenet),
    "classify": Workload("mpp/finetune_modelnet40", write_modelnet),
    "classify-infer": Workload("mpp/finetune_modelnet40", write_modelnet),
    "partseg": Workload("mpp/partseg_shapenetpart", write_shapenetpart, 16),
    "partseg-infer": Workload("mpp/partseg_shapenetpart", write_shapenetpart, 16),
    "tiny-pretrain": Workload("mpp/pretrain_modelnet40_tiny", _write_1024),
    "tiny-classify": Workload("mpp/finetune_modelnet40_tiny", _write_1024),
    "small-pretrain": Workload(
        "mpp/pretrain_modelnet40_tiny", _write_1024, options=[*_SMALL, "model.neck.heads=6"]
    ),
    "small-classify": Workload("mpp/finetune_modelnet40_tiny", _write_1024, options=_SMALL),
    "maskpoint": Workload("maskpoint/pretrain_shapenet", write_shapenet),
    "detect": Workload("maskpoint/detect_scannet_enc3x", write_scannet, 8),
    "detect-12x": Workload("maskpoint/detect_scannet_enc12x", write_scannet, 8),
    "detect-infer": Workload("maskpoint/detect_scannet_enc3x", write_scannet, 8),
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_options(parser: argparse.ArgumentParser, steps: int) -> None:
    parser.add_argument("--batch", type=positive, help="default: 32, 16 for parts, 8 to detect")
    parser.add_argument("--steps", type=positive, default=steps, help="steps to time")
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32")
    parser.add_argument("--json", action="store_true", help="print a JSON object a workload")


def mpp_flags(name: str, batch: int, args: argparse.Namespace, data: Path, work: Path) -> list[str]:
    """What follows the config in `mpp train`, or the weights in `mpp test`."""
    flags = ["--data-root", str(data), "--work-dir", str(work)]
    flags += ["--device", args.device, "--precision", args.precision, "--cfg-options"]
    flags += [f"{split}_dataloader.batch_size={batch}" for split in ("train", "test")]
    return [*flags, *WORKLOADS[name].options]
