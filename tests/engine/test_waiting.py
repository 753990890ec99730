"""A step never waits for the device. The meta device, which holds no values, stands in for it."""

from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from mmengine.hooks import Hook
from mmengine.logging import HistoryBuffer, MessageHub
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from mpp.datasets import SyntheticObjects
from mpp.engine import runner as runner_module
from mpp.engine.data import resident
from mpp.engine.loops import training as loops
from mpp.engine.scalars import LazyHistory
from mpp.errors import UserError
from tests.support import assert_identical
from tests.support_steps import MODELS, build, outcome


class Waits(TorchDispatchMode):
    """Notes reads of a device value, and copies from the host that block.

    Operators whose shape depends on values, and copies to the host, raise on this device anyway.
    """

    def __init__(self, note):
        super().__init__()
        self.note = note

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func is torch.ops.aten._local_scalar_dense.default and args[0].is_meta:
            self.note("read")
            return torch.ones((), dtype=args[0].dtype).item()
        result = func(*args, **kwargs)
        given, made = ([t for t in tree_leaves(x) if torch.is_tensor(t)] for x in (args, result))
        copying = func in (torch.ops.aten._to_copy.default, torch.ops.aten.copy_.default)
        uploads = any(t.is_cpu and t.numel() and (t.ndim or copying) for t in given)
        if uploads and any(t.is_meta for t in made) and not kwargs.get("non_blocking"):
            self.note("upload")
        return result


class Constants(TorchFunctionMode):
    """Notes Python numbers that are sent to the device, which no operator sees."""

    def __init__(self, note):
        super().__init__()
        self.note = note

    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        making = func in (torch.tensor, torch.as_tensor, torch.Tensor.new_tensor)
        listed = func is torch.Tensor.__getitem__ and any(
            isinstance(part, list) for part in (args[1] if type(args[1]) is tuple else args[1:])
        )
        if (making or listed) and result.is_meta:
            self.note("constant")
        return result


@pytest.fixture
def waits(monkeypatch, tmp_path):
    """Trains an epoch of two iterations, and gives each wait with its iteration, from 1."""
    autocast, enabled = torch.autocast, torch.is_autocast_enabled
    monkeypatch.setattr(runner_module, "pick_device", lambda *_: torch.device("meta"))
    monkeypatch.setattr(runner_module.Runner, "_init_model_weights", lambda self: None)
    monkeypatch.setattr(resident, "room_on", lambda device: 2**30)
    monkeypatch.setattr(torch, "autocast", lambda _, *a, **k: autocast("cpu", *a, **k))
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: enabled("cpu"))
    monkeypatch.setattr(torch, "meta", SimpleNamespace(manual_seed=id), raising=False)
    monkeypatch.setattr(import_module("torch.optim.adam"), "_device_dtype_check_for_fused", id)

    def run(model, options=None, hook=None):
        common = {
            "optim_wrapper.optimizer.type": "AdamW",
            "train_cfg.max_epochs": 1,
            "default_hooks.checkpoint": None,
            "default_hooks.logger.interval": 2,
            "train_dataloader.total_batch_size": 8,
            **dict.fromkeys(["val_cfg", "val_dataloader", "val_evaluator"]),
        }
        runner, seen = build(model, tmp_path, common | (options or {})), set()
        runner.register_hook(hook or Hook())
        run_epoch = runner.train_loop.run_epoch

        def watched():
            def note(what):
                seen.add((min(runner.iter + 1, 2), what))

            with Constants(note), Waits(note):
                run_epoch()

        runner.train_loop.run_epoch = watched
        runner.train()
        assert runner.optim_wrapper.optimizer.defaults["fused"]
        return seen

    return run


@pytest.mark.parametrize("model", MODELS)
def test_only_the_iteration_that_logs_waits(model, waits):
    clip = dict(type="percentile") if model == "point_mae" else dict(max_norm=10)
    options = {"optim_wrapper.clip_grad": clip}
    assert waits(model, options) == {(2, "read")}


def test_a_wait_would_be_noticed(waits):
    class Careless(Hook):
        def after_train_iter(self, runner, outputs, **_):
            if runner.iter == 0 and outputs["loss"] > 0:
                outputs["loss"].new_tensor([1])
                torch.ones(1).to(outputs["loss"])

    seen = waits("classifier", hook=Careless())
    assert seen == {(1, "read"), (1, "constant"), (1, "upload"), (2, "read")}


@pytest.mark.parametrize(("saving", "stopped"), [(1, 1), (-1, 3)])
def test_a_loss_that_is_read_late_still_stops_the_run(saving, stopped, tmp_path, monkeypatch):
    """Before the next checkpoint, though the weights are finite, or else at the epoch's end."""
    monkeypatch.setattr(loops.TrainLoop, "_choose_check_interval", lambda self: 50)
    options = {"default_hooks.checkpoint": dict(by_epoch=False, interval=saving)}
    runner = build("classifier", tmp_path, options)
    runner.model.loss.register_forward_hook(
        lambda _, __, loss: loss + torch.inf if runner.iter == 1 else loss
    )
    with pytest.raises(UserError, match="The loss is inf at iteration 2"):
        runner.train()
    assert runner.iter == stopped
    assert [path.name for path in tmp_path.glob("*.pth")] == ["iter_1.pth"] * (saving > 0)


def test_data_on_the_device_gives_the_same_run(tmp_path, monkeypatch):
    expected = outcome(build("partseg", tmp_path / "a"))
    monkeypatch.setattr(resident, "room_on", lambda device: 2**30)
    monkeypatch.setattr(resident, "_CHUNK", 5)
    runner = build("partseg", tmp_path / "b")
    assert_identical(outcome(runner), expected)
    assert runner.train_dataloader.dataset.resident


def test_data_on_the_device_is_what_get_batch_gives():
    class Paired(SyntheticObjects):
        def __getitem__(self, index):
            return tuple(super().__getitem__(index).values())

    shapes = Paired("train", 16, 80)
    copy = resident.ResidentShapes(shapes, torch.device("cpu"))
    assert_identical(copy.get_batch([7, 2]), shapes.get_batch([7, 2]))


def test_data_stays_on_the_host_if_it_is_large_or_may_be_random(monkeypatch):
    class Jittered(SyntheticObjects):
        def get_batch(self, indices):
            return super().get_batch(indices) | {"noise": torch.rand(len(indices))}

    def run_out(*_):
        raise torch.OutOfMemoryError

    shapes, cpu = SyntheticObjects("train", 16, 80), torch.device("cpu")
    monkeypatch.setattr(resident, "room_on", lambda device: 16 * 80 * 12)
    assert resident.keep_on_device(shapes, cpu) is None
    monkeypatch.setattr(resident, "room_on", lambda device: 2**30)
    assert resident.keep_on_device(shapes, cpu)
    assert resident.keep_on_device(Jittered("train", 16, 80), cpu) is None
    monkeypatch.setattr(resident, "ResidentShapes", run_out)
    assert resident.keep_on_device(shapes, cpu) is None


def test_the_lazy_history_has_the_statistics_of_mmengines():
    ours, theirs, reused = LazyHistory(), HistoryBuffer(), torch.zeros((), dtype=torch.float64)
    for step, value in enumerate(np.random.rand(1200).tolist()):
        ours.update(reused.fill_(value) if step % 2 else value, 1 + step % 3)
        theirs.update(value, 1 + step % 3)
        if step in (0, 70, 1199):
            assert ours.current() == theirs.current()
            for name in "mean", "min", "max":
                assert ours.statistics(name, 10) == theirs.statistics(name, 10)
    np.testing.assert_equal(ours.data, theirs.data)


def test_a_users_code_finds_the_runs_hub(tmp_path):
    assert build("classifier", tmp_path).message_hub is MessageHub.get_current_instance()
