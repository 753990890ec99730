"""Times mpp beside a baseline script, in turns, and prints a table of ratios and peak memory.

The baseline is run as `python BASELINE WORKLOAD --batch B --steps N --device D [--amp]
[--compile]`. After one step of warm-up it times N more, and prints a JSON line with their median as
`step_s`, and with `peak_gpu_mb` on a GPU. Ours is timed likewise from the log of `mpp train` or
`mpp test`, loader and hooks included. Each turn is a process of its own, so neither side inherits
the other's memory or settings. Without a baseline, only ours is timed.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from workloads import WORKLOADS, add_options, mpp_flags, positive

STANDARD = ["pretrain", "classify", "classify-infer", "partseg", "partseg-infer"]


class Turn(NamedTuple):
    step_s: float
    peak_mb: float


@dataclass
class Bench:
    """One workload, and the folder that holds its data."""

    name: str
    args: argparse.Namespace
    scratch: Path

    def __post_init__(self) -> None:
        self.batch = self.args.batch or WORKLOADS[self.name].batch
        # Steps to a line of the log. Each line waits for a GPU, which training seldom does.
        self.stride = 1 if self.args.device == "cpu" else 10
        self.steps = self.stride * (self.args.steps + 1)
        WORKLOADS[self.name].write(self.scratch / "data", self.batch * self.steps)

    def run(self, *command: object) -> tuple[str, str, float]:
        """A Python program's output and log, and its peak resident memory in MB."""
        environment = {**os.environ, "MPP_CACHE": str(self.scratch / "cache")}
        out, err = self.scratch / "out", self.scratch / "err"
        with out.open("w") as stdout, err.open("w") as stderr:
            arguments = [sys.executable, *map(str, command)]
            process = subprocess.Popen(arguments, stdout=stdout, stderr=stderr, env=environment)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{' '.join(arguments)} failed:\n{err.read_text()}")
        peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return out.read_text(), err.read_text(), peak_mb

    def time_baseline(self, *flags: str) -> Turn:
        sizes = "--batch", self.batch, "--steps", self.steps - self.stride
        amp = ["--amp"] if self.args.precision == "bf16" else []
        output, _, peak_mb = self.run(
            self.args.baseline, self.name, *sizes, "--device", self.args.device, *amp, *flags
        )
        result = json.loads(output.splitlines()[-1])
        return Turn(result["step_s"], result.get("peak_gpu_mb", peak_mb))

    def time_ours(self) -> Turn:
        config, on_cpu = WORKLOADS[self.name].config, self.args.device == "cpu"
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            flags = mpp_flags(self.name, self.batch, self.args, self.scratch / "data", Path(folder))
            flags += [f"default_hooks.logger.interval={self.stride}"]
            flags += [f"log_processor.window_size={self.stride}", "log_processor.num_digits=6"]
            if self.name.endswith("-infer"):
                _, log, peak_mb = self.run("-m", "mpp", "test", config, self.weights(), *flags)
            else:
                flags += [] if on_cpu else ["compile=True"]  # as a long run is by default
                training = "train", config, "--no-validate", "--stop-after", self.steps
                _, log, peak_mb = self.run("-m", "mpp", *training, *flags)
        lines = "\n".join(line for line in log.splitlines() if " eta: " in line)

        def logged(name: str) -> list[float]:
            return list(map(float, re.findall(rf" {name}: ([\d.]+)", lines)))

        # The first line is warm-up, and has the peak: a CUDA graph's replay allocates nothing.
        return Turn(median(logged("time")[1:]), peak_mb if on_cpu else max(logged("memory")))

    def weights(self) -> Path:
        """Any weights take the same time, so these are trained for one step."""
        if not (work := self.scratch / "weights").exists():
            flags = mpp_flags(self.name, 2, self.args, self.scratch / "data", work)
            training = "train", WORKLOADS[self.name].config, "--no-validate", "--stop-after", 1
            self.run("-m", "mpp", *training, *flags)
        return next(work.glob("*.pth"))

    def measure(self) -> dict:
        timers: dict[str, Callable[[], Turn]] = {}
        if self.args.baseline:
            timers["baseline"] = self.time_baseline
        timers["mpp"] = self.time_ours
        if self.args.compile:
            timers["compiled"] = partial(self.time_baseline, "--compile")
        turns: dict[str, list[Turn]] = {side: [] for side in timers}
        for _ in range(self.args.rounds):
            for side, timer in timers.items():
                turns[side].append(timer())
                print(self.name, side, turns[side][-1], file=sys.stderr)
        return {"workload": self.name, "batch": self.batch} | summarise(turns)


def summarise(turns: dict[str, list[Turn]]) -> dict:
    result: dict = {
        side: {"step_s": median(t.step_s for t in own), "peak_mb": max(t.peak_mb for t in own)}
        for side, own in turns.items()
    }
    for side, prefix in ("baseline", ""), ("compiled", "compiled_"):
        if side in turns:
            pairs = zip(turns[side], turns["mpp"], strict=True)
            result[f"{prefix}ratio"] = result[side]["step_s"] / result["mpp"]["step_s"]
            result[f"{prefix}round_ratios"] = [
                theirs.step_s / ours.step_s for theirs, ours in pairs
            ]
    return result


def cells(result: dict) -> dict[str, str]:
    ours = result["mpp"]
    row = {"Workload": f"`{result['workload']}`", "Batch": str(result["batch"])}
    row |= {"mpp, s": f"{ours['step_s']:.3g}"}
    for side, prefix in ("baseline", ""), ("compiled", "compiled_"):
        if side in result:
            ratio, rounds = result[f"{prefix}ratio"], result[f"{prefix}round_ratios"]
            row[f"{side.title()}, s"] = f"{result[side]['step_s']:.3g}"
            row[f"Over {side}"] = f"**{ratio:.2f}x** ({min(rounds):.2f} to {max(rounds):.2f})"
    row["Peak, MB"] = f"{ours['peak_mb']:,.0f}"
    if theirs := result.get("baseline"):
        share = ours["peak_mb"] / theirs["peak_mb"]
        row["Of the baseline's"] = f"{share:.0%} of {theirs['peak_mb']:,.0f}"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, nargs="?", help="the baseline script")
    parser.add_argument("--workload", nargs="+", choices=WORKLOADS, default=STANDARD)
    parser.add_argument("--rounds", type=positive, default=3, help="turns for each side")
    parser.add_argument("--compile", action="store_true", help="also time the baseline compiled")
    parser.add_argument("--device", default="cpu")
    add_options(parser, steps=4)
    args = parser.parse_args()
    if args.compile and not args.baseline:
        parser.error("--compile needs a baseline")

    for place, name in enumerate(args.workload):
        with tempfile.TemporaryDirectory() as folder:
            result = Bench(name, args, Path(folder)).measure()
        row = cells(result)
        if place == 0 and not args.json:
            print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        print(json.dumps(result) if args.json else f"| {' | '.join(row.values())} |", flush=True)


if __name__ == "__main__":
    main()
