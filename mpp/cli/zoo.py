"""List, download, import and publish weights, or run the papers' experiments."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

from mpp.cli.failures import Failures
from mpp.cli.options import parse_options, path, positive_integer
from mpp.errors import UserError

_DEVICE = "cpu, cuda, cuda:1 or mps (default: the best one here)"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def action(name: str, act: Callable[[argparse.Namespace], None]) -> Callable:
        command = actions.add_parser(name, help=act.__doc__, description=act.__doc__)
        command.set_defaults(action=act)
        return command.add_argument

    add = action("list", _list)
    add("--json", action="store_true", help="print a JSON object for each")

    add = action("download", _download)
    add("weights", nargs="+", metavar="WEIGHTS", help="zoo names, URLs or hf://OWNER/REPO/FILE")
    add("--force", action="store_true", help="fetch again what is in the cache")

    add = action("import", _import)
    add("weights", metavar="WEIGHTS", help="a zoo name, a URL or a file")
    add("out", type=path, metavar="F.safetensors")
    which = "which of the zoo's published models the file is, if it does not have its makers' name"
    add("--as", dest="name", metavar="NAME", help=which)

    add = action("pack", _pack)
    add("checkpoint", metavar="CHECKPOINT")
    add("out", type=path, metavar="F.safetensors")

    add = action("publish", _publish)
    add("work_dir", type=path, metavar="WORK_DIR", help="of a finished run")
    add("--name", help="of the weights (default: that of the run's config)")
    add("--out", type=path, metavar="DIR", help="for the files (default: WORK_DIR/published)")
    add("--url", help="where you are going to put the weights, for the card and the entry")
    add("--data-root", type=path, metavar="DIR", help="the data to score on (default: the run's)")
    add("--device", help=_DEVICE)
    add("--custom-imports", nargs="+", metavar="MODULE", help="modules with your own components")
    add("--force", action="store_true", help="replace files of the same names")
    add("--json", action="store_true", help="print the entry as one JSON object")

    add = action("reproduce", _reproduce)
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help='rows, or patterns like "mpp_table2*" (default: all)',
    )
    add("--processes", type=positive_integer, default=1, metavar="N", help="GPUs for each run")
    add("--work-dir", type=path, default="work_dirs/papers", metavar="DIR", help="(%(default)s)")
    add("--device", help=_DEVICE)
    changes = "change every config, as for a trial: train_cfg.max_epochs=1"
    add("--cfg-options", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help=changes)
    add("--dry-run", action="store_true", help="load every config, and print each row's command")


def run(args: argparse.Namespace) -> None:
    args.action(args)


def _list(args: argparse.Namespace) -> None:
    """The models and the papers' experiments, with their scores."""
    from mpp.zoo.commands import summarise
    from mpp.zoo.entries import list_entries

    for entry in list_entries():
        line = f"{entry['name']:35} {entry['task']:15} {summarise(entry)}"
        print(json.dumps(entry) if args.json else line)


def _download(args: argparse.Namespace) -> None:
    """Fetch weights into the cache, and print their paths."""
    from mpp.zoo import find_weights

    with Failures() as failures:
        for weights in args.weights:
            with failures.noting():
                print(find_weights(weights, args.force), flush=True)


def _import(args: argparse.Namespace) -> None:
    """Convert a released checkpoint of MaskPoint, 3DETR or Point-MAE."""
    from mpp.apis.publishing.packing import import_published

    import_published(args.weights, Path(args.out), name=args.name)


def _pack(args: argparse.Namespace) -> None:
    """Keep any checkpoint's model alone, in float16, without scoring it."""
    from mpp.apis.publishing.packing import pack_checkpoint

    pack_checkpoint(args.checkpoint, Path(args.out))


def _publish(args: argparse.Namespace) -> None:
    """Make a finished run's weights, model card and index entry. Nothing is uploaded."""
    from mpp.apis.publishing import publish
    from mpp.zoo.commands import format_scores

    work_dir = Path(args.work_dir)
    out = Path(args.out or work_dir / "published")
    entry = publish(work_dir, out, args.name, args.url, args.data_root, args.device, args.force)
    summary = f"Wrote {entry['name']} in {out}: {format_scores(entry['metrics'])}"
    print(json.dumps(entry) if args.json else summary)


def _reproduce(args: argparse.Namespace) -> None:
    """Run the papers' experiments on the data under data/. A rerun goes on."""
    from mpp.apis.sweep import format_summary, run_sweeps
    from mpp.apis.sweep.execute import Executor
    from mpp.apis.sweep.paper import experiment_sweep, select_experiments
    from mpp.zoo.commands import experiment_command

    entries, work_dir = select_experiments(args.names), Path(args.work_dir)
    options = ({"device": args.device} if args.device else {}) | parse_options(args.cfg_options)
    sweeps = [
        experiment_sweep(e, shared_options=options, processes=args.processes) for e in entries
    ]
    if args.dry_run:
        rows = [row for sweep in sweeps for row in sweep.search_rows() or sweep.test_rows()]
        for entry in entries:
            print(f"{experiment_command(entry)}  # {entry['name']}")
        waiting = Executor(work_dir, args.processes).waiting(rows)
        print(f"Runs left to do, before a grid's choice: {len(waiting)}.", file=sys.stderr)
        return
    results = run_sweeps(sweeps, work_dir)
    print(format_summary(results))
    if count := len(results["failures"]):
        report = work_dir / "report.md"
        raise UserError(f"{count} of the runs failed, as {report} tells. A rerun tries them again.")
