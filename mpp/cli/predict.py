"""Classify files, label their points, or find the objects in them."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from mpp.cli.failures import Failures
from mpp.cli.inferring import add_file_arguments, add_task_arguments, input_options, run_on_files
from mpp.cli.options import path
from mpp.cli.starting import import_libraries
from mpp.errors import UserError
from mpp.io.printing import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)
    add_task_arguments(parser)
    add = parser.add_argument
    add(
        "--out",
        type=path,
        metavar="PATH",
        help="for classes, a .csv or .json table. For labels and boxes, a folder (default: "
        "work_dirs/predictions), or for one input a file such as room.las",
    )
    add(
        "--format",
        nargs="+",
        metavar="KIND",
        help="in a folder: ply, las, laz, pcd, csv, npz, png, npy, txt or label; for boxes json "
        "or png",
    )
    add("--json", action="store_true", help="print a JSON object for each file")


def run(args: argparse.Namespace) -> None:
    import_libraries()
    from mpp.apis.inference import ClassificationInferencer, FeatureExtractor, load_inferencer

    failures = Failures()
    files = failures.find_files(args.files)
    options = {"category": args.category, "min_score": args.min_score, "precision": args.precision}
    inferencer = load_inferencer(args.weights, **input_options(args), **options)
    if isinstance(inferencer, FeatureExtractor):
        raise UserError(
            f"{args.weights} is a {type(inferencer.model).__name__}, which gives no labels or "
            "boxes. Use it with `mpp embed`, or fine-tune it with `mpp train --init`."
        )
    predict = _classify if isinstance(inferencer, ClassificationInferencer) else _locate
    with failures:
        predict(inferencer, files, args, failures)


def _classify(
    inferencer: Any, files: list[Path], args: argparse.Namespace, failures: Failures
) -> None:
    from mpp.apis.inference.outputs import Outputs
    from mpp.apis.inference.saving import TABLES, save_classes

    if args.format and not args.out:
        raise UserError("Classes are only printed, unless --out names a table or a folder.")
    outputs = Outputs([*files, Path(args.weights)], args.out or "", args.format, TABLES)
    tables, results = outputs.plan_tables() if args.out else [], []
    for _, result in run_on_files(inferencer, files, args.batch_size, failures):
        results.append(result)
        _report(result, f"{result['pred_class']} {result['pred_score']:.1%}", args.json)
    for table in tables if results else ():
        save_classes(results, table)
        outputs.note_written(table)


def _locate(
    inferencer: Any, files: list[Path], args: argparse.Namespace, failures: Failures
) -> None:
    from mpp.apis.inference.outputs import Outputs
    from mpp.apis.inference.saving import known_formats, save_result

    inputs, place = [*files, Path(args.weights)], args.out or "work_dirs/predictions"
    outputs = Outputs(inputs, place, args.format, known_formats(inferencer))
    plan = outputs.plan_each(files)
    for cloud, result in run_on_files(inferencer, files, 1, failures):
        with failures.noting():
            own = outputs.keeping_text(cloud, plan[Path(result["file"])])
            for out in own:
                save_result(inferencer, cloud, result, out)
                outputs.note_written(out)
            result["out"] = list(map(str, own))
            counts = ", ".join(f"{name} {count:,}" for name, count in result["counts"].items())
            _report(result, counts or "nothing", args.json)


def _report(result: dict, answer: str, as_json: bool) -> None:
    from tqdm import tqdm

    from mpp.apis.inference.saving import for_json

    dropped = f", {result['dropped']:,} not finite" if result["dropped"] else ""
    out = f" -> {', '.join(result['out'])}" if "out" in result else ""
    line = printable(f"{result['file']}: {answer}{dropped}{out}")
    line = json.dumps(for_json(result)) if as_json else line
    if sys.stdout.isatty():
        tqdm.write(line)  # above the progress bar
    else:
        print(line, flush=True)
