"""Draw a cloud or a mesh, or what a model does with it."""

import argparse

from mpp.cli.inferring import add_input_arguments, add_task_arguments, input_options
from mpp.cli.options import WEIGHTS_HELP, path, seed_number
from mpp.io.printing import printable

_VIEWS = ["patches", "occupancy", "features", "classes", "labels", "boxes"]
_OPTIONS = ("color", "view", "seed", "category", "min_score", "scene", "turn", "elevation")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=path, metavar="FILE", help="a cloud or a mesh")
    add(
        "--out",
        type=path,
        nargs="+",
        action="extend",
        required=True,
        metavar="F",
        help="any of a .png picture, an interactive .html page and a coloured .ply cloud",
    )
    add("--color", metavar="FIELD", help="or height, x, y, z (default: its colours, else height)")
    add("--model", type=path, metavar="WEIGHTS", help=WEIGHTS_HELP)
    add("--view", choices=_VIEWS, help="of the model (default: that of its task)")
    add("--seed", type=seed_number, metavar="N", help="chooses the hidden patches (default: 0)")
    add_task_arguments(parser)
    add_input_arguments(parser)
    add("--turn", type=float, default=0, metavar="DEG", help="walk the eye round the cloud")
    add("--elevation", type=float, metavar="DEG", help="of the eye: 0 is level, 90 from above")
    add(
        "--scene",
        action=argparse.BooleanOptionalAction,
        help="leave out the ceiling and near walls (default: for scene models and rooms)",
    )


def run(args: argparse.Namespace) -> None:
    from mpp.apis.show import show

    options = {name: getattr(args, name) for name in _OPTIONS} | input_options(args)
    show(args.file, args.out, args.model, **options)
    print("\n".join(map(printable, args.out)))
