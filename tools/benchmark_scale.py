"""What `mpp train` costs up to its first step, as a data set grows. For Linux.

The shapes have 64 points, and are hard links to a thousand files, so what is left is the cost of
their number. Prints the CPU seconds and the peak private memory of a first and a later start.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

POINTS, DISTINCT, CLASSES = 64, 1000, 55
SMALL_MODEL = [
    f"model.data_preprocessor.transforms.0.num_points={POINTS}",
    *(f"{stage}_dataloader.dataset.num_points={POINTS}" for stage in ("train", "val")),
    *("model.backbone.depth=1", "model.neck.depth=1", "train_dataloader.batch_size=2"),
]


def write_shapes(root: Path, count: int) -> None:
    """In ShapeNet's layout, whose folder of clouds also serves as a user's own."""
    for folder in "distinct", "shapenet_pc", "ShapeNet-55":
        (root / folder).mkdir()
    for index in range(DISTINCT):
        np.save(root / f"distinct/{index}.npy", np.random.rand(POINTS, 3).astype(np.float32))
    names = [f"{index % CLASSES:08}-{index:032x}.npy" for index in range(count)]
    for index, name in enumerate(names):
        os.link(f"{root}/distinct/{index % DISTINCT}.npy", f"{root}/shapenet_pc/{name}")
    for split, listed in {"test": names[: count // 5], "train": names[count // 5 :]}.items():
        (root / f"ShapeNet-55/{split}.txt").write_text("\n".join(listed))


def measure(config: str, data: Path, scratch: Path) -> str:
    command = [sys.executable, "-m", "mpp", "train", config, "--data-root", str(data)]
    with TemporaryDirectory(dir=scratch) as work_dir:
        command += ["--work-dir", work_dir, "--stop-after", "1", "--cfg-options", *SMALL_MODEL]
        environment = {**os.environ, "MPP_CACHE": str(scratch / "cache")}
        before, peak = sum(os.times()[2:4]), 0
        process = subprocess.Popen(command, env=environment, stdout=sys.stderr)
        while process.poll() is None:  # RssAnon leaves out the pack, whose pages are shared
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
            time.sleep(0.05)
    if process.returncode:
        sys.exit(process.returncode)
    return f"{sum(os.times()[2:4]) - before:.1f} s, {peak / 1024:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*", default=[100, 52_470, 524_700])
    for count in parser.parse_args().counts:
        with TemporaryDirectory() as folder:
            write_shapes(root := Path(folder), count)
            for config, data in {"shapenet": root, "folder": root / "shapenet_pc"}.items():
                first, later = (measure(f"mpp/pretrain_{config}", data, root) for _ in range(2))
                print(f"{count:,} shapes, {config}: first {first}; later {later}", flush=True)


if __name__ == "__main__":
    main()
