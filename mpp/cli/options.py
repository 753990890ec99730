"""The arguments that `train` and `test` share."""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING, Any

from mpp.errors import UserError

if TYPE_CHECKING:
    from mmengine.config import Config


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", metavar="CONFIG", help="a file, or a name such as mpp/pretrain_shapenet")
    add("--work-dir", metavar="DIR", help="for logs and results (default: work_dirs/<config>)")
    add("--data-root", metavar="DIR", help="the data set's own folder")
    add("--up", type=str.lower, choices=["x", "y", "z"], help="the up axis of the data's files")
    add("--device", help="cpu, cuda, cuda:1 or mps (default: the best one here)")
    add("--no-pin-memory", action="store_true", help="do not pin batches for the GPU")
    add(
        "--cfg-options",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help='change the config, after the other flags: a.b=1 c="[1,2]"',
    )
    add(
        "--launcher",
        choices=["none", "pytorch", "slurm", "mpi"],
        # Under torchrun, processes that ignored each other would write over each other.
        default="pytorch" if "TORCHELASTIC_RUN_ID" in os.environ else "none",
        help="what started the processes (torchrun is recognised)",
    )
    add("--local-rank", "--local_rank", type=int, help="ignored: LOCAL_RANK is read instead")


def configure(args: argparse.Namespace, options: dict[str, Any], loaders: dict[str, Any]) -> Config:
    """The config with the shared flags, a verb's own, and then `--cfg-options`.

    `options` and `loaders` map keys of the config, and of each data loader, to values. None
    stands for a flag that was not given.
    """
    from mpp.apis.configs import apply_options, load_config, set_in_loaders

    options = {
        "work_dir": args.work_dir,
        "device": args.device,
        "launcher": args.launcher,
    } | options
    loaders = loaders | {
        "dataset.data_root": args.data_root,
        "dataset.up": args.up,
        "pin_memory": False if args.no_pin_memory else None,
    }
    cfg = load_config(args.config, {k: value for k, value in options.items() if value is not None})
    for key, value in loaders.items():
        if value is not None:
            set_in_loaders(cfg, key, value)
    apply_options(cfg, _parse_options(args.cfg_options))
    return cfg


def _parse_options(pairs: list[str]) -> dict[str, Any]:
    from mmengine.config import DictAction

    parsed, read = argparse.Namespace(options={}), DictAction([], "options")
    for pair in pairs:
        try:
            read(None, parsed, [pair])
        except (ValueError, AssertionError):
            raise UserError(
                f"Cannot read --cfg-options {pair!r}. Write KEY=VALUE, with no spaces and with "
                "brackets closed."
            ) from None
    return parsed.options
