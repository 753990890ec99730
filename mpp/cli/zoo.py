"""List the weights that come with mpp, or make such a file from a checkpoint."""

import argparse
import json
from pathlib import Path

from mpp.cli.options import path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    listing = actions.add_parser("list", help="the models, with their scores")
    listing.add_argument("--json", action="store_true", help="print a JSON object for each")
    listing.set_defaults(action=_list)
    packing = actions.add_parser("pack", help="keep a checkpoint's model alone, in float16")
    packing.add_argument("checkpoint", metavar="CHECKPOINT")
    packing.add_argument("out", type=path, metavar="F.safetensors")
    packing.set_defaults(action=_pack)


def run(args: argparse.Namespace) -> None:
    args.action(args)


def _list(args: argparse.Namespace) -> None:
    from mpp.zoo import read_index

    for name, entry in read_index().items():
        scores = ", ".join(f"{key} {score:.1f}" for key, score in entry["metrics"].items())
        print(json.dumps(entry) if args.json else f"{name:28}{entry['task']:16}{scores}")


def _pack(args: argparse.Namespace) -> None:
    from mpp.engine.checkpoints import read_checkpoint, write_weights

    write_weights(read_checkpoint(args.checkpoint), Path(args.out))
