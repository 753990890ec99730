"""Score a checkpoint on a config's test split."""

import argparse

from mpp.cli.options import (
    WEIGHTS_HELP,
    add_precision_argument,
    add_run_arguments,
    configure,
    path,
    print_scores,
)
from mpp.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    add = parser.add_argument
    add("weights", metavar="WEIGHTS", help=WEIGHTS_HELP)
    add("--tta", action="store_true", help="also score by ten seeded votes")
    add_precision_argument(parser, default="fp32")
    add(
        "--out", type=path, metavar="FILE", help="for the scores (default: <work-dir>/metrics.json)"
    )
    add("--show-dir", type=path, metavar="DIR", help="for the picture (default: the work folder)")
    add("--json", action="store_true", help="print the scores as one JSON object")


def run(args: argparse.Namespace) -> None:
    options = {
        "default_hooks.visualization.out_dir": args.show_dir,
        "test_cfg.type": "VotingLoop" if args.tta else None,
        "test_cfg.precision": args.precision,
    }
    cfg = configure(args, options, {}, stages=["test"])
    if args.show_dir and "type" not in (cfg.default_hooks.visualization or {}):
        raise UserError("This config draws no picture. Leave --show-dir out.")

    from mpp.apis.runs import test

    metrics = test(cfg, args.weights, args.out)
    if metrics is not None:
        print_scores(metrics, args.json)
