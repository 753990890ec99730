"""Write a model as one ONNX graph, from points to scores or features."""

import argparse

from mpp.cli.options import WEIGHTS_HELP, path
from mpp.cli.starting import import_libraries
from mpp.io.printing import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("weights", metavar="WEIGHTS", help=WEIGHTS_HELP)
    add("out", type=path, metavar="F.onnx", help="the file to write")
    up = "of the graph's input (default: that of the training files)"
    add("--up", type=str.lower, choices=["x", "y", "z"], help=up)


def run(args: argparse.Namespace) -> None:
    import_libraries()
    from mpp.apis.export import export_onnx

    exported = export_onnx(args.weights, args.out, args.up)
    inputs, outputs = (
        ", ".join(f"{name} ({', '.join(map(str, shape))})" for name, shape in shapes.items())
        for shapes in (exported.inputs, exported.outputs)
    )
    print(f"Wrote {printable(args.out)}, with {exported.up} up: {inputs} -> {outputs}")
    print(f"Largest difference between onnxruntime and PyTorch: {exported.difference:.1e}")
