"""Score a checkpoint's frozen features by a linear SVM and by kNN."""

import argparse
from pathlib import Path

from mpp.cli.options import WEIGHTS_HELP, add_shared_arguments, configure, print_scores, seed_number
from mpp.cli.starting import import_libraries
from mpp.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("weights", metavar="WEIGHTS", help=WEIGHTS_HELP)
    add(
        "--config",
        help="the config whose data to probe on (default: ModelNet40, or a folder for each class)",
    )
    add("--random", action="store_true", help="the same model with fresh weights, as a baseline")
    add("--seed", type=seed_number, default=0, metavar="N", help="of those weights (default: 0)")
    add_shared_arguments(parser, work_dir="work_dirs/probe")
    add("--json", action="store_true", help="print the scores as one JSON object")


def run(args: argparse.Namespace) -> None:
    import_libraries()
    from mpp.datasets.modelnet import is_modelnet40

    if not args.config:
        own = args.data_root and not is_modelnet40(Path(args.data_root).expanduser())
        args.config = "mpp/finetune_folder" if own else "mpp/finetune_modelnet40"
    cfg = configure(args, {"work_dir": args.work_dir or "work_dirs/probe"}, {})

    from mpp.apis.probe import probe

    if given := [pair for pair in args.cfg_options if pair.startswith("model.")]:
        raise UserError(f"A probe takes its model from {args.weights}. Leave {given[0]} out.")
    print_scores(probe(args.weights, cfg, args.seed if args.random else None), args.json)
