"""From a pipeline to an ONNX graph."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnx
import torch
from onnx_ir.passes.common import NameFixPass, RemoveUnusedOpsetsPass
from onnxscript import ir, optimizer

from mpp.apis.export import loops, searches
from mpp.apis.export.pipelines import Pipeline
from mpp.errors import UserError
from mpp.ops.kernels import traced_as


def trace(pipeline: Pipeline) -> onnx.ModelProto:
    # The tracer treats a size of 1 apart. The graph keeps no bound, and is checked at 1.
    inputs, batch = pipeline.example(batch=2, seed=0), torch.export.Dim("batch", min=2)
    with _quiet(), _explained(), traced_as(searches):
        program = torch.onnx.export(
            pipeline,
            tuple(inputs.values()),
            dynamo=True,
            opset_version=loops.OPSET,
            input_names=list(inputs),
            output_names=pipeline.outputs,
            dynamic_shapes=[{0: batch}] * len(inputs),
            custom_translation_table=loops.TRANSLATIONS,
            optimize=False,
            verbose=False,
        )
        assert program is not None
        _simplify(program.model)
    graph = program.model_proto
    _drop_notes(graph)
    return graph


def _simplify(model: ir.Model) -> None:
    """Not the exporter's whole optimiser, whose rewrites take `x + 1e-8` for `x`."""
    for subroutine in loops.SUBROUTINES:
        function = ir.serde.deserialize_function(subroutine.to_function_proto())
        model.functions[function.identifier()] = function
    optimizer.inline(model)
    optimizer.fold_constants(model, onnx_shape_inference=True)
    optimizer.remove_unused_nodes(model)
    RemoveUnusedOpsetsPass()(model)
    NameFixPass()(model)  # a name inside a loop must differ from all outside it


def _drop_notes(message: Any) -> None:
    """The exporter notes each node's stack trace, which holds this machine's paths."""
    for field, value in message.ListFields():
        if field.name in ("metadata_props", "doc_string"):
            message.ClearField(field.name)
        elif field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                _drop_notes(part)


@contextmanager
def _explained() -> Iterator[None]:
    """The exporter's own messages run to pages, and the first cause says what is wrong."""
    try:
        yield
    except torch.onnx.OnnxExporterError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        summary = str(cause).strip().partition("\n")[0]
        raise UserError(
            f"Cannot export this model. {type(cause).__name__}: {summary}\nA component of your "
            "own needs to pass torch.onnx.export at any batch size. MPP_TRACEBACK=1 shows more."
        ) from error


@contextmanager
def _quiet() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
