"""Time the commands whole, on the first file of a folder and on all of it."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time

from mpp.io.finding import find_files

# Those that a prediction imports, on a file that trimesh reads.
LIBRARIES = "import torch, mmengine.model, mmengine.runner, numba, scipy.optimize, trimesh"
ON_FILES = (
    "info FILES",
    "predict tiny_cls_modelnet40 FILES",
    "embed tiny_mpp_modelnet40 FILES --out f.npz",
)
OTHERS = (
    "--help",
    "show FILES --out f.png",
    "show FILES --out f.html",
    "show FILES --out f.png --model tiny_mpp_modelnet40",
    "export tiny_cls_modelnet40 f.onnx",
)


def seconds(arguments: list[str], repeats: int) -> str:
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(repeats):
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, *arguments], cwd=folder, check=True, capture_output=True
            )
            times.append(time.perf_counter() - start)
    return f"{statistics.median(times):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--repeats", type=int, default=3, help="the median counts")
    args = parser.parse_args()
    files = [str(file.resolve()) for file in find_files([args.folder])]
    print(f"| Command | 1 file, s | {len(files):,} files, s |\n|---|---|---|")
    print(f"| Importing the libraries | {seconds(['-c', LIBRARIES], args.repeats)} | |", flush=True)
    for command in *ON_FILES, *OTHERS:
        times = []
        for given in [files[:1], files][: 1 + (command in ON_FILES)]:
            words = [w for word in command.split() for w in (given if word == "FILES" else [word])]
            times.append(seconds(["-m", "mpp", *words], args.repeats))
        print(f"| `mpp {command}` | {' | '.join([*times, ''][:2])} |", flush=True)


if __name__ == "__main__":
    main()
