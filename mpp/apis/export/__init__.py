"""A model as one ONNX graph, from points to its answer."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import mpp
from mpp.apis.export.pipelines import build_pipeline
from mpp.apis.models import stored_model
from mpp.errors import UserError, needing_extra
from mpp.io.atomic import write_bytes
from mpp.io.outputs import check_apart, check_writable
from mpp.ops.axes import checked_axis

__all__ = ["Exported", "export_onnx"]


class Exported(NamedTuple):
    inputs: dict[str, list[int | str]]  # their shapes
    outputs: dict[str, list[int | str]]
    up: str
    difference: float  # the largest between the graph in onnxruntime and the model


def export_onnx(weights: str | Path, path: str | Path, up: str | None = None) -> Exported:
    """Write the graph of a zoo name, weights file or checkpoint, once it has passed its check.

    `up` is the up axis of the graph's input, by default that of the training files.
    """
    path = Path(path)
    if path.suffix.lower() != ".onnx":
        raise UserError(f"The graph needs a file whose name ends in .onnx, and {path} is none.")
    check_apart([Path(weights)], path)
    check_writable(path)
    # Unless this is set before its import, onnxruntime reports each session to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    with needing_extra("onnx"):
        from onnx.helper import set_model_props

        from mpp.apis.export.checking import check_graph
        from mpp.apis.export.tracing import trace

    model = stored_model(weights)
    up = checked_axis(up or model.dataset_meta.get("up", "z"))
    pipeline = build_pipeline(model, up)
    facts = {"up": up, "num_points": str(pipeline.num_points), "mpp_version": mpp.__version__}
    facts |= {key: json.dumps(names) for key, names in pipeline.names().items()}
    set_model_props(graph := trace(pipeline), facts)
    difference = check_graph(content := graph.SerializeToString(), pipeline)
    write_bytes(path, content)
    inputs, outputs = (
        {v.name: [d.dim_param or d.dim_value for d in v.type.tensor_type.shape.dim] for v in values}
        for values in (graph.graph.input, graph.graph.output)
    )
    return Exported(inputs, outputs, up, difference)
