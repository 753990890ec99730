"""What the verbs share."""

from __future__ import annotations

import argparse
import json
import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mpp.cli.starting import import_libraries
from mpp.engine.config.keys import STAGES
from mpp.errors import UserError
from mpp.io.units import UNITS

if TYPE_CHECKING:
    from mmengine.config import Config

READING_FLAGS = ("label_field", "ignore_labels", "units")
WEIGHTS_HELP = "a zoo name, a file, a URL, or a run's work folder"
_INNER_SPACES = re.compile(r"(?<=[^\s,=\[(]) +(?=[^\s,\])])")


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, got {text!r}")
    return int(text)


def path(text: str) -> str:
    """An unset shell variable must not pass for a flag that was left out."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return text


def seed_number(text: str) -> int:
    if not text.strip().isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"must be a whole number below 2**32, got {text!r}")
    return int(text)


def add_shared_arguments(parser: argparse.ArgumentParser, work_dir: str) -> None:
    add = parser.add_argument
    add("--work-dir", type=path, metavar="DIR", help=f"for logs and results (default: {work_dir})")
    add("--data-root", type=path, metavar="DIR", help="the data set's own folder")
    add("--up", type=str.lower, choices=["x", "y", "z"], help="the up axis of the data's files")
    add("--partial", action="store_true", help="score the test scenes even if some are missing")
    add("--device", help="cpu, cuda, cuda:1 or mps (default: the best one here)")
    add(
        "--cfg-options",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help='change the config, after the other flags: a.b=1 c="[1,2]"',
    )


def add_precision_argument(parser: argparse.ArgumentParser, default: str = "auto") -> None:
    parser.add_argument(
        "--precision",
        choices=["auto", "fp32", "bf16", "fp16"],
        help=f"auto is bf16 where the hardware has it, and else fp32 (default: {default})",
    )


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--label-field", metavar="NAME", help="the field of your files that holds their labels")
    add("--ignore-labels", nargs="+", metavar="ID", help="leave out the points with these labels")
    add("--units", choices=UNITS, help="of your scans that do not state theirs (default: m)")


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    """Those of `train` and `test`."""
    add = parser.add_argument
    add("config", metavar="CONFIG", help="a file, or a name such as mpp/pretrain_shapenet")
    add_shared_arguments(parser, work_dir="work_dirs/<config>")
    add("--fold", type=int, metavar="N", help="of a few-shot config (default: 0)")
    add_reading_arguments(parser)
    add("--no-pin-memory", action="store_true", help="do not pin batches for the GPU")
    add(
        "--launcher",
        choices=["none", "pytorch", "slurm", "mpi"],
        # Under torchrun, processes that ignored each other would write over each other.
        default="pytorch" if "TORCHELASTIC_RUN_ID" in os.environ else "none",
        help="what started the processes (torchrun is recognised)",
    )
    add("--local-rank", "--local_rank", type=int, help="ignored: LOCAL_RANK is read instead")


def configure(
    args: argparse.Namespace,
    options: dict[str, Any],
    loaders: dict[str, Any],
    stages: Sequence[str] = STAGES,
) -> Config:
    """The config with the shared flags, a verb's own, and then `--cfg-options`.

    `options` and `loaders` map keys of the config, and of the data loaders of `stages`, to values.
    None stands for a flag that was not given.
    """
    import_libraries()
    from mpp.apis.configs import apply_options, load_config, set_in_loaders

    options = {
        "work_dir": args.work_dir,
        "device": args.device,
        "launcher": getattr(args, "launcher", None),
    } | options
    loaders = loaders | {
        "dataset.data_root": args.data_root,
        "dataset.up": args.up,
        **{f"dataset.{name}": getattr(args, name, None) for name in ("fold", *READING_FLAGS)},
        "dataset.partial": args.partial or None,
        "pin_memory": False if getattr(args, "no_pin_memory", False) else None,
    }
    cfg = load_config(args.config, {k: value for k, value in options.items() if value is not None})
    if loaders["dataset.fold"] and not options["work_dir"]:
        cfg.work_dir += f"_fold{args.fold}"
    for key, value in loaders.items():
        if value is not None:
            set_in_loaders(cfg, key, value, stages)
    apply_options(cfg, parse_options(args.cfg_options))
    return cfg


def parse_options(pairs: list[str]) -> dict[str, Any]:
    """mmengine's syntax. It would drop the spaces in a path or a name, so they are hidden."""
    from mmengine.config import DictAction
    from mmengine.utils import apply_to

    parsed, read = argparse.Namespace(options={}), DictAction([], "options")
    for pair in pairs:
        try:
            read(None, parsed, [_INNER_SPACES.sub(lambda run: "\0" * len(run[0]), pair)])
        except (ValueError, AssertionError):
            raise UserError(
                f"Cannot read the option {pair!r}. Write KEY=VALUE, with no spaces around "
                "the = and with brackets closed."
            ) from None
    return apply_to(parsed.options, lambda x: isinstance(x, str), lambda x: x.replace("\0", " "))


def print_scores(scores: dict[str, float], as_json: bool) -> None:
    lines = (f"{name}: {score:.6g}" for name, score in scores.items())
    print(json.dumps(scores) if as_json else "\n".join(lines))
