"""The GPU path on a real GPU: `make gpu`."""

import pytest
import torch
from mmengine.hooks import Hook
from torch._dynamo.utils import counters

from mpp.errors import UserError
from mpp.ops import farthest_point_sample, kernels
from tests.support import finish, latest, score, start, train
from tests.support_faults import signalling
from tests.support_steps import MODELS, build, outcome, stayed_compiled

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"),
]
PLAIN = {"device": "cuda", "compile": False, "train_dataloader.on_device": False}
FAST = {"device": "cuda", "compile": True}


def assert_same_run(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=1e-2, atol=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_cuda_graphs_give_the_plain_run(model, tmp_path):
    counters.clear()
    runner = build(model, tmp_path / "a", FAST)
    fast = outcome(runner)
    assert stayed_compiled(runner) and not counters["inductor"]["cudagraph_skips"]
    assert runner.train_dataloader.dataset.resident
    assert "cuda" in kernels._FAST  # Triton did not fail
    assert_same_run(fast, outcome(build(model, tmp_path / "b", PLAIN)))


def test_accumulation_gives_the_plain_run(tmp_path):
    options = {"optim_wrapper.accumulative_counts": 2}
    runner = build("point_mpp", tmp_path / "a", FAST | options)
    assert_same_run(outcome(runner), outcome(build("point_mpp", tmp_path / "b", PLAIN | options)))
    assert stayed_compiled(runner)


def test_a_resumed_run_draws_the_same_numbers(tmp_path):
    whole = outcome(build("point_mpp", tmp_path / "a", FAST))
    outcome(build("point_mpp", tmp_path / "b", FAST), stop_after=3)
    resumed = outcome(build("point_mpp", tmp_path / "b", FAST | {"resume": True}))
    assert_same_run(resumed, whole | {"losses": whole["losses"][3:]})


class ForbidWaiting(Hook):
    """From the fifth iteration, when all is compiled and recorded, to the seventh."""

    priority = "LOWEST"

    def after_train_iter(self, runner, batch_idx, **_):
        torch.cuda.set_sync_debug_mode("error" if 3 <= batch_idx < 6 else "default")


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_a_step_never_waits(model, compiled, tmp_path):
    options = {"device": "cuda", "compile": compiled, "train_dataloader.dataset.size": 32}
    options |= {"optim_wrapper": dict(optimizer=dict(type="AdamW"), precision="amp")}
    runner = build(model, tmp_path, options)
    runner.register_hook(ForbidWaiting())
    try:
        assert outcome(runner, stop_after=8)["losses"].isfinite().all()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert stayed_compiled(runner) == compiled


def test_a_diverged_run_stops(tmp_path):
    options = {"optim_wrapper.optimizer.lr": 1e30, "param_scheduler": None}
    runner = build("point_mpp", tmp_path, FAST | options)
    with pytest.raises(UserError, match="at iteration 2"):
        runner.train()
    assert not list(tmp_path.glob("*.pth"))


def test_float16_follows_float32(tmp_path):
    half, full = (
        outcome(build("point_mpp", tmp_path / name, PLAIN | {"optim_wrapper.precision": name}))
        for name in ("fp16", "fp32")
    )
    assert not torch.equal(half["losses"], full["losses"])
    torch.testing.assert_close(half["losses"], full["losses"], rtol=0.05, atol=0)


@pytest.mark.parametrize("name", ["mpp/semseg_demo", "maskpoint/detect_demo"])
def test_scenes_train_and_score_as_on_a_cpu(name, tmp_path):
    train(name, tmp_path, "--device", "cuda", "--no-validate")
    on = {d: score(name, tmp_path, tmp_path / d, "--device", d) for d in ("cpu", "cuda")}
    assert on["cuda"] == pytest.approx(on["cpu"], abs=2)
    assert max(on["cuda"].values()) > 50


def test_a_signal_stops_a_run_over_nccl_and_it_goes_on(config, tmp_path):
    processes = min(torch.cuda.device_count(), 2)
    command = ["bash", "tools/dist_train.sh", config, processes, "--work-dir", tmp_path, "--resume"]
    command += ["--device", "cuda", "--cfg-options", *signalling("SIGTERM", at=6)]
    log = start(*command).communicate(timeout=400)[1]
    assert ("Stopped after iteration 6" in log, "Traceback" in log) == (True, False), log
    finish(start(*command))
    assert latest(tmp_path)["meta"]["iter"] == 12


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_a_search_runs_on_the_gpu_of_its_input():
    points = torch.rand(2, 100, 3)
    chosen = farthest_point_sample(points.to("cuda:1"), 10)
    assert chosen.device == torch.device("cuda:1") and "cuda" in kernels._FAST
    assert torch.equal(chosen.cpu(), farthest_point_sample(points, 10))
