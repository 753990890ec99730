"""The `mpp` command. Argument parsing only: torch is imported once a verb runs."""

import argparse
import os
import sys
from collections.abc import Sequence
from io import TextIOWrapper
from pathlib import Path
from signal import SIGINT

import mpp
from mpp.cli import data, embed, export, info, predict, probe, show, sweep, test, train, zoo
from mpp.cli.failures import describe
from mpp.errors import UserError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mpp", description=mpp.__doc__)
    parser.suggest_on_error = True  # as an argument, it would fail before Python 3.14
    parser.add_argument("--version", action="version", version=f"mpp {mpp.__version__}")
    verbs = parser.add_subparsers(title="commands", metavar="VERB", required=True)
    for verb in train, test, probe, sweep, info, predict, embed, show, export, data, zoo:
        name = verb.__name__.rpartition(".")[2]
        command = verbs.add_parser(name, help=verb.__doc__, description=verb.__doc__)
        verb.add_arguments(command)
        if name not in ("info", "sweep", "data", "zoo"):
            own = "modules that register your own components"
            command.add_argument("--custom-imports", nargs="+", metavar="MODULE", help=own)
        command.set_defaults(run=verb.run)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # its encoding may lack a file name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    args = build_parser().parse_args(argv)
    try:
        if modules := getattr(args, "custom_imports", None):
            from mpp.apis.custom import import_custom

            import_custom(Path(), modules)
        args.run(args)
    except (UserError, OSError) as error:
        if os.environ.get("MPP_TRACEBACK"):
            raise
        sys.exit(describe(error))
    except KeyboardInterrupt as stop:  # not 0, or a script would take the work for finished
        sys.exit(128 + getattr(stop, "signal", SIGINT))
