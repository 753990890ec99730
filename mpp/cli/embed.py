"""Save a vector of features for each file."""

import argparse
import sys
from pathlib import Path

from mpp.cli.failures import Failures
from mpp.cli.inferring import add_file_arguments, input_options, run_on_files
from mpp.cli.options import path
from mpp.cli.starting import import_libraries
from mpp.errors import UserError
from mpp.io.outputs import check_apart, check_writable
from mpp.io.printing import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)
    add = parser.add_argument
    add("--out", type=path, required=True, metavar="F.npz", help="gets `features` and `files`")
    add("--patches", action="store_true", help="also `patch_features` and `patch_centres`")
    add("--points", action="store_true", help="also `point_features_0`, and so on for each row")


def run(args: argparse.Namespace) -> None:
    if (out := Path(args.out)).suffix.lower() != ".npz":
        raise UserError(f"The features are written as NumPy's archive, so {out} should be F.npz.")
    check_writable(out)

    import_libraries()
    from mpp.apis.inference import FeatureExtractor
    from mpp.apis.inference.saving import save_features

    failures = Failures()
    files = failures.find_files(args.files)
    check_apart([*files, Path(args.weights)], out)
    wanted = {"patch_features": args.patches, "point_features": args.points}
    options: dict = input_options(args) | {"precision": args.precision or "fp32"}
    extractor = FeatureExtractor(args.weights, **options, **wanted)
    with failures:
        pairs = run_on_files(extractor, files, args.batch_size, failures)
        count = save_features((result for _, result in pairs), out)
        summary = f"Saved the features of {count:,} of {len(files):,} files in {out}."
        print(printable(summary), file=sys.stderr)
