"""Run configs x seeds x grid, on through fine-tuning and testing, and write a report."""

import argparse
import json
from pathlib import Path

from mpp.cli.options import (
    READING_FLAGS,
    add_precision_argument,
    add_reading_arguments,
    add_shared_arguments,
    parse_options,
    path,
    positive_integer,
    seed_number,
)
from mpp.errors import UserError


def seed_list(text: str) -> list[int]:
    return [seed_number(part) for part in text.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("configs", nargs="+", metavar="CONFIG", help="files, or names such as mpp/ablations/model1")
    add("--seeds", nargs="+", type=seed_list, metavar="N", help="(default: each config's own)")
    add(
        "--grid",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=A,B",
        help="values to compare on the validation cut; only the best goes on to the test split",
    )
    add(
        "--init",
        type=path,
        metavar="WEIGHTS",
        help="the backbone that the fine-tuning configs start from",
    )
    add(
        "--finetune",
        nargs="+",
        default=[],
        metavar="CONFIG",
        help="what follows pretraining (default: the pretraining config's `downstream`). "
        "In --cfg-options and --grid, its keys start with `finetune.`",
    )
    add(
        "--finetune-data-root",
        type=path,
        metavar="DIR",
        help="its data set's folder (default: --data-root, where the data set is the same)",
    )
    add("--no-scratch", action="store_true", help="leave out the from-scratch baselines")
    add("--tta", action="store_true", help="also score by ten seeded votes")
    add("--processes", type=positive_integer, default=1, metavar="N", help="GPUs for each run")
    add_precision_argument(parser)
    add_shared_arguments(parser, work_dir="work_dirs/sweep_<first config>")
    add_reading_arguments(parser)
    add("--json", action="store_true", help="print results.json's content, on one line")


def run(args: argparse.Namespace) -> None:
    from mpp.apis.sweep import Sweep, format_summary, run_sweeps

    flags = {"device": args.device, "optim_wrapper.precision": args.precision}
    sweep = Sweep(
        configs=args.configs,
        seeds=[seed for seeds in args.seeds or [] for seed in seeds],
        grid={k: v if isinstance(v, list) else [v] for k, v in parse_options(args.grid).items()},
        options=parse_options(args.cfg_options),
        shared_options={key: value for key, value in flags.items() if value},
        data_root=args.data_root,
        up=args.up,
        reading={name: getattr(args, name) for name in READING_FLAGS},
        partial=args.partial,
        init=args.init,
        finetune=args.finetune,
        finetune_data_root=args.finetune_data_root,
        scratch=not args.no_scratch,
        tta=args.tta,
        processes=args.processes,
    )
    work_dir = Path(args.work_dir or f"work_dirs/sweep_{Path(args.configs[0]).stem}")
    results = run_sweeps([sweep], work_dir)
    print(json.dumps(results) if args.json else format_summary(results))
    if failures := results["failures"]:
        raise UserError(
            f"{len(failures)} of the runs failed; {work_dir / 'report.md'} lists them. The same "
            f"command tries them again. The first, {failures[0]['run']}: {failures[0]['error']}"
        )
