"""The compiled step, traced on a CPU. What needs CUDA itself is in test_gpu.py."""

from copy import deepcopy
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch._inductor.compile_fx import compile_fx
from torch._inductor.utils import is_cudagraph_unsafe_fx_node

from mpp.engine.loops.compiling import CompiledStep, choose_options
from mpp.errors import UserError
from mpp.models.selfsup.moco import MomentumContrast
from tests.support import assert_identical
from tests.support_steps import MODELS, build, outcome, stayed_compiled

_names = count()


def backend(compiler):
    """The option for a `compiler` that is given each graph of ATen operators, and runs it."""
    name = f"test_{next(_names)}"
    traced = aot_autograd(fw_compiler=lambda graph, _: make_boxed_func(compiler(graph)))
    torch._dynamo.register_backend(traced, name)
    return {"compile": dict(backend=name)}


def in_float64(runner):
    """In float32, rounding now and then changes which point wins a maximum."""
    runner.model.double().data_preprocessor.register_forward_hook(
        lambda _, __, batch: batch | {"inputs": batch["inputs"].double()}
    )
    return runner


def log(runner):
    return "".join(path.read_text() for path in Path(runner.work_dir).glob("*/*.log"))


@pytest.mark.parametrize("model", MODELS)
def test_a_step_is_three_whole_graphs_made_once_that_equal_eager(model, tmp_path):
    graphs = []
    runner = build(model, tmp_path / "a", backend(lambda graph: graphs.append(graph) or graph))
    compiled = outcome(in_float64(runner), 6)  # past a validation and a checkpoint
    assert stayed_compiled(runner), log(runner)
    assert len(graphs) == 3  # the preprocessor, the forward pass and the backward pass
    nodes = [node for graph in graphs for node in graph.graph.nodes]
    searches = {torch.ops.mpp.farthest_point_sample.default, torch.ops.mpp.knn.default}
    assert searches <= {node.target for node in nodes}
    assert not any(map(is_cudagraph_unsafe_fx_node, nodes))
    eager = outcome(in_float64(build(model, tmp_path / "b")), 6)
    torch.testing.assert_close(compiled, eager)


def test_a_step_that_fails_half_way_is_undone(tmp_path):
    """In the second backward pass of an accumulation, after the statistics have moved."""
    calls = count(1)

    def compiler(graph):
        def run(*inputs):
            if next(calls) == 6:
                raise RuntimeError("no graph today")
            return graph(*inputs)

        return run

    options = {"optim_wrapper.accumulative_counts": 2}
    runner = build("classifier", tmp_path / "a", options | backend(compiler))
    recovered = outcome(in_float64(runner), 2)
    eager = outcome(in_float64(build("classifier", tmp_path / "b", options)), 2)
    assert log(runner).count("no graph today") == 1
    torch.testing.assert_close(recovered, eager)


def test_training_goes_on_without_a_compiler(tmp_path):
    runner = build("classifier", tmp_path / "a", {"compile": dict(backend="not_installed")})
    assert_identical(outcome(runner, 2), outcome(build("classifier", tmp_path / "b"), 2))
    assert log(runner).count("Going on without compilation") == 1


def test_a_users_mistake_is_raised_and_not_blamed_on_the_compiler(tmp_path):
    options = {"compile": dict(backend="eager"), "model.moco.queue_size": 2}
    runner = build("maskpoint", tmp_path, options)
    with pytest.raises(UserError, match="overflows the queue"):
        runner.train()
    assert "compiled step failed" not in log(runner)


class Mixed(torch.nn.Module):
    """A float32 part of a model that runs under autocast."""

    def __init__(self):
        super().__init__()
        self.data_preprocessor, self.layer = torch.nn.Identity(), torch.nn.Linear(8, 8)

    def forward(self, x):
        with torch.autocast("cpu", enabled=False):
            return self.layer(x).square().sum()


def test_float32_parts_keep_float32_gradients():
    model, x = Mixed(), torch.randn(4, 8)
    (expected,) = torch.autograd.grad(model(x), model.layer.weight)

    def step():
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(x)
        loss.backward()

    compiled = CompiledStep(Mock(bare_model=model), dict(backend="aot_eager"))
    compiled(step, seed=None)
    torch.testing.assert_close(model.layer.weight.grad, expected)


def test_mocos_gradient_is_that_of_the_queue_before_the_step():
    """Through Inductor's own passes, which drop copies. Only its code generation is left out."""
    model = MomentumContrast(torch.nn.Identity(), width=4, channels=8, queue_size=8)
    model.data_preprocessor, x = torch.nn.Identity(), torch.randn(2, 4, 4)
    eager = deepcopy(model)

    def step(moco):
        moco(x[0], lambda _: x[1]).sum().backward()

    inductor = partial(compile_fx, inner_compile=lambda graph, *_, **__: make_boxed_func(graph))
    compiled = CompiledStep(Mock(bare_model=model), dict(backend=inductor, fullgraph=True))
    compiled(partial(step, model), seed=None)
    step(eager)
    assert compiled.forwards
    torch.testing.assert_close(*([p.grad for p in m.parameters()] for m in (model, eager)))


@pytest.mark.parametrize(
    ("setting", "device", "iterations", "graphs", "mode"),
    [
        (None, "cuda", 98_100, True, "reduce-overhead"),
        (None, "cuda", 98_100, False, "default"),
        (None, "cuda", 1000, True, None),
        (None, "cpu", 98_100, True, None),
        (False, "cuda", 98_100, True, None),
        (True, "cuda", 1, True, "reduce-overhead"),
        (True, "cpu", 1, True, "default"),
        (dict(mode="max-autotune"), "cuda", 1, True, "max-autotune"),
    ],
)
def test_only_long_gpu_runs_compile_unasked(setting, device, iterations, graphs, mode):
    options = choose_options(setting, torch.device(device), iterations, graphs)
    assert (options and options.get("mode", "default")) == mode


@pytest.mark.parametrize("setting", ["yes", dict(mood="default")])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(UserError, match="compile"):
        choose_options(setting, torch.device("cpu"), 1, True)
