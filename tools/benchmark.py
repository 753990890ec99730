"""Times `mpp train` beside a baseline script, in turns, and prints the ratio and peak memory.

The baseline is run as `python BASELINE pretrain --batch B --steps N --device D [--amp]`. After one
step of warm-up it times N more, and prints a JSON line with their median as `step_s`, and with
`peak_gpu_mb` on a GPU. Ours is timed likewise from its log, loader and hooks included. Each turn
is a process of its own, so neither side inherits the other's memory or settings.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np


class Turn(NamedTuple):
    step_s: float
    peak_mb: float


def run(command: list[object], scratch: Path) -> tuple[str, float]:
    """A Python program's standard output, and its peak resident memory in MB."""
    environment = {**os.environ, "MPP_CACHE": str(scratch / "cache")}
    with (scratch / "out").open("w+") as out, (scratch / "err").open("w+") as err:
        arguments = [sys.executable, *map(str, command)]
        process = subprocess.Popen(arguments, stdout=out, stderr=err, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(arguments)} failed:\n{(scratch / 'err').read_text()}")
    return (scratch / "out").read_text(), usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def write_shapenet(root: Path, count: int) -> None:
    """Random clouds in ShapeNet-55's layout. A step's time does not depend on their shape."""
    (root / "ShapeNet-55").mkdir(parents=True)
    (root / "shapenet_pc").mkdir()
    names = [f"00000000-{index}.npy" for index in range(count)]
    (root / "ShapeNet-55/train.txt").write_text("\n".join(names))
    rng = np.random.default_rng(0)
    for name in names:
        np.save(root / "shapenet_pc" / name, rng.standard_normal((8192, 3), np.float32))


def time_baseline(args: argparse.Namespace, scratch: Path) -> Turn:
    command = [args.baseline, "pretrain", "--batch", args.batch, "--steps", args.steps]
    command += ["--device", args.device, *(["--amp"] if args.precision == "bf16" else [])]
    output, peak_mb = run(command, scratch)
    result = json.loads(output.splitlines()[-1])
    return Turn(result["step_s"], result.get("peak_gpu_mb", peak_mb))


def time_ours(args: argparse.Namespace, scratch: Path) -> Turn:
    with tempfile.TemporaryDirectory(dir=scratch) as work_dir:
        command = ["-m", "mpp", "train", "mpp/pretrain_shapenet", "--data-root", scratch / "data"]
        command += ["--work-dir", work_dir, "--device", args.device, "--precision", args.precision]
        command += ["--stop-after", args.steps + 1, "--no-validate", "--cfg-options"]
        command += [f"train_dataloader.batch_size={args.batch}"]
        command += ["default_hooks.logger.interval=1", "log_processor.window_size=1"]
        _, peak_mb = run(command, scratch)
        (log,) = Path(work_dir).glob("*/vis_data/scalars.json")
        steps = [json.loads(line) for line in log.read_text().splitlines()][1:]
    if args.device != "cpu":
        peak_mb = max(step["memory"] for step in steps)
    return Turn(median(step["time"] for step in steps), peak_mb)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="the baseline script")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--steps", type=int, default=6, help="timed steps in each turn")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each side")
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32", help="of both")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args()
    if min(args.batch, args.steps, args.rounds) < 1:
        parser.error("--batch, --steps and --rounds must be at least 1")

    baseline, ours = [], []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        write_shapenet(scratch / "data", args.batch * (args.steps + 1))
        for _ in range(args.rounds):
            baseline.append(time_baseline(args, scratch))
            ours.append(time_ours(args, scratch))
            print(f"baseline {baseline[-1]}, mpp {ours[-1]}", file=sys.stderr)

    sides = {
        name: Turn(median(turn.step_s for turn in turns), max(turn.peak_mb for turn in turns))
        for name, turns in {"baseline": baseline, "mpp": ours}.items()
    }
    ratio = sides["baseline"].step_s / sides["mpp"].step_s
    ratios = [theirs.step_s / mine.step_s for theirs, mine in zip(baseline, ours, strict=True)]
    if args.json:
        figures = {name: side._asdict() for name, side in sides.items()}
        print(json.dumps({**figures, "ratio": ratio, "round_ratios": ratios}))
        return
    print(f"pretrain, batch {args.batch}, {args.precision}, {args.device}")
    for name, side in sides.items():
        print(f"{name:<9} {side.step_s:8.3f} s a step {side.peak_mb:8.0f} MB at peak")
    print(f"ratio     {ratio:8.2f}x (rounds: {min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
