"""What the verbs that run weights on files share."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mpp.cli.failures import Failures
from mpp.cli.options import WEIGHTS_HELP, add_precision_argument, positive_integer
from mpp.io.units import UNITS

if TYPE_CHECKING:
    from mpp.apis.inference.base import Inferencer, Result
    from mpp.io.cloud import Cloud


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("weights", metavar="WEIGHTS", help=WEIGHTS_HELP)
    add("files", nargs="+", metavar="FILE", help="clouds or meshes, folders of them, or globs")
    add("--batch-size", type=positive_integer, default=32, metavar="N", help="default: 32")
    add_precision_argument(parser, default="fp32")
    add_input_arguments(parser)


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--up", type=str.lower, choices=["x", "y", "z"], help="default: that of the training files")
    add("--units", type=str.lower, choices=UNITS, help="of scans that state none")
    add("--device", help="cpu, cuda, cuda:1 or mps (default: the best one here)")


def add_task_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--category", metavar="NAME", help="of the shapes, for a model of object parts")
    add("--min-score", type=float, metavar="S", help="of the boxes to keep (default: 0.3)")


def input_options(args: argparse.Namespace) -> dict:
    return {"up": args.up, "units": args.units, "device": args.device}


def run_on_files(
    inferencer: Inferencer, files: Sequence[Path], batch_size: int, failures: Failures
) -> Iterator[tuple[Cloud, Result]]:
    from tqdm import tqdm

    if inferencer.in_metres:
        unit = inferencer.units or inferencer.usual_units or "m"
        units = f"Files that state no unit are taken to be in {unit}."
        place = "This model sees objects at their own size and place, as it did in training."
        if inferencer.takes_scenes:
            place = getattr(inferencer.tiler, "floor_rule", "")
        print(f"{units} Up is {inferencer.up}. {place}".strip(), file=sys.stderr)
    # In a log, a line every half minute is enough.
    pause = 0.1 if sys.stderr.isatty() else 30
    progress = tqdm(files, unit="file", delay=1, mininterval=pause, disable=len(files) < 2)
    return inferencer.stream(progress, batch_size, failures.noting)
