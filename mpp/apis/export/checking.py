"""A graph must answer as its model does."""

from collections.abc import Sequence

import onnxruntime
import torch
from torch import Tensor

from mpp.apis.export.pipelines import Pipeline
from mpp.errors import UserError

_TOLERANCE = 1e-3  # of an output's largest value. Rounding stays near 1e-6


@torch.no_grad()
def check_graph(graph: bytes, pipeline: Pipeline) -> float:
    """The largest difference in any output, on other clouds and batch sizes than the traced."""
    trials, largest = [pipeline.example(batch, seed=batch) for batch in (1, 3)], 0.0
    for inputs, answers in zip(trials, _run(graph, trials), strict=True):
        for name, answer, due in zip(pipeline.outputs, answers, pipeline(**inputs), strict=True):
            difference = float((torch.from_numpy(answer) - due).abs().max())
            if not difference <= _TOLERANCE * float(due.abs().max()):
                raise UserError(
                    f"The graph's {name} differ from the model's by {difference:.2g}, so nothing "
                    "was written. A component of your own must use only tensor operations, and "
                    "draw no random numbers in evaluation mode."
                )
            largest = max(largest, difference)
    return largest


def _run(graph: bytes, trials: Sequence[dict[str, Tensor]]) -> list[list]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 4  # errors are raised too
    feeds = [{name: values.numpy() for name, values in inputs.items()} for inputs in trials]
    try:
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        return [session.run(None, feed) for feed in feeds]
    except Exception as error:  # onnxruntime's have no base of their own
        raise UserError(
            f"onnxruntime cannot run the graph, so nothing was written. {error}\nA component of "
            "your own must take any batch size: use `x.shape[0]`, not `len(x)`."
        ) from error
