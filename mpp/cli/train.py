"""Train a config."""

import argparse

from mpp.cli.options import (
    add_precision_argument,
    add_run_arguments,
    configure,
    path,
    positive_integer,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    add = parser.add_argument
    add("--init", type=path, metavar="WEIGHTS", help="whose backbone to fine-tune")
    add(
        "--resume",
        nargs="?",
        const="auto",
        type=path,
        metavar="FILE",
        help="go on from the latest, or FILE",
    )
    add("--stop-after", type=positive_integer, metavar="N", help="save and exit at step N")
    add("--seed", type=int, metavar="N", help="the seed of the whole run (default: 0)")
    add_precision_argument(parser)
    add(
        "--amp",
        action="store_const",
        const="amp",
        dest="precision",
        help="like --precision auto, but fp16 on a GPU without bf16",
    )
    add("--no-validate", action="store_true", help="do not validate while training")
    add("--auto-scale-lr", action="store_true", help="scale the rate with the total batch")
    add("--no-persistent-workers", action="store_true", help="restart loader workers each epoch")


def run(args: argparse.Namespace) -> None:
    options = {
        "init_from": args.init,
        "resume": args.resume,
        "randomness.seed": args.seed,
        "optim_wrapper.precision": args.precision,
        "auto_scale_lr.enable": args.auto_scale_lr or None,
    }
    loaders = {"persistent_workers": False if args.no_persistent_workers else None}
    cfg = configure(args, options, loaders)

    from mpp.apis.runs import train

    train(cfg, args.stop_after, validate=not args.no_validate)
