import math

import pytest
import torch

import mpp
from mpp.engine.data import loaders
from mpp.engine.optim import precision
from mpp.engine.optim.optimizers import OptimConstructor
from mpp.engine.optim.schedulers import WarmupCosineLR
from tests.support import MICRO_MODEL, scalars, train


@pytest.mark.parametrize("by_step", [False, True])
def test_the_rate_follows_the_protocol(config, tmp_path, by_step):
    options = ["train_cfg.max_epochs=5", "param_scheduler.warmup_epochs=2"]
    options += [
        f"param_scheduler.convert_to_iter_based={by_step}",
        "optim_wrapper.optimizer.lr=0.01",
    ]
    train(config, tmp_path, "--no-validate", "--auto-scale-lr", options=options)
    peak, floor = 0.01 * 8 / 16, 1e-6
    epochs = [step / 4 if by_step else step // 4 for step in range(20)]
    levels = [t / 2 if t < 2 else (1 + math.cos(math.pi * t / 5)) / 2 for t in epochs]
    expected = [floor + (peak - floor) * level for level in levels]
    assert [line["lr"] for line in scalars(tmp_path)] == pytest.approx(expected)


def test_a_rate_below_the_floor_is_kept(config, tmp_path):
    train(config, tmp_path, "--no-validate", options=["optim_wrapper.optimizer.lr=1e-7"])
    assert {line["lr"] for line in scalars(tmp_path)} == {1e-7}


@pytest.mark.parametrize("done", [1, 3, 4, 6])
def test_a_restored_schedule_has_the_same_rate_also_past_its_end(done):
    def start():
        optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(1))], lr=1)
        return WarmupCosineLR(optimizer, end=4, warmup_epochs=2)

    straight, restored = start(), start()
    for _ in range(done):
        straight.optimizer.step()
        straight.step()
    restored.load_state_dict(straight.state_dict())
    assert restored.optimizer.param_groups[0]["lr"] == straight.optimizer.param_groups[0]["lr"]


def test_accumulation_logs_the_effective_batch_and_rate(config, tmp_path, capfd):
    options = ["train_dataloader.total_batch_size=2", "optim_wrapper.accumulative_counts=4"]
    options += ["optim_wrapper.optimizer.lr=0.01", "auto_scale_lr.base_batch_size=16"]
    train(config, tmp_path, "--auto-scale-lr", "--stop-after", 1, options=options)
    assert "Total batch 8 (processes: 1, accumulation: 4)" in capfd.readouterr().err
    assert [line["lr"] for line in scalars(tmp_path)] == pytest.approx([0.005] * 4)


@pytest.mark.parametrize("name", ["AdamW", "Lion"])  # torch's, and timm's
def test_only_matrices_decay(name):
    model = mpp.get_model("mpp/pretrain_shapenet", **MICRO_MODEL)
    cfg = dict(type="PrecisionOptimWrapper", optimizer=dict(type=name, lr=0.1, weight_decay=0.5))
    wrapper = OptimConstructor(cfg)(model)
    for parameter in model.parameters():
        parameter.data.fill_(1)
        parameter.grad = torch.zeros_like(parameter)
    wrapper.step()
    for key, parameter in model.named_parameters():
        exempt = any(word in key for word in ("bias", "norm", "token", "conv.1."))
        assert parameter.mean().item() == pytest.approx(1 if exempt else 0.95), key


@pytest.mark.parametrize(("hardware", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_auto_is_bfloat16_only_where_the_hardware_has_it(hardware, dtype, monkeypatch):
    monkeypatch.setattr(precision, "has_bfloat16", lambda device: hardware)
    layer = torch.nn.Linear(2, 2)
    wrapper = precision.PrecisionOptimWrapper(torch.optim.SGD(layer.parameters()))
    with wrapper.optim_context(layer):
        assert layer(torch.ones(2)).dtype == dtype


@pytest.mark.parametrize("world_size", [1, 3, 8])
def test_ranks_divide_the_same_batches(world_size, monkeypatch):
    def batches(rank, world_size, epoch):
        monkeypatch.setattr(loaders, "get_dist_info", lambda: (rank, world_size))
        sampler = loaders.TrainSampler(300, 128, accumulation=1, seed=0)
        sampler.set_epoch(epoch)
        requests = [request.indices for request in sampler]
        assert sampler.share == len(requests[0]) / 128
        return requests

    whole = batches(0, 1, epoch=0)
    ranks = [batches(rank, world_size, epoch=0) for rank in range(world_size)]
    together = [sorted(i for share in step for i in share) for step in zip(*ranks, strict=True)]
    assert together == [sorted(batch) for batch in whole]
    assert len({index for batch in whole for index in batch}) == 256
    assert batches(0, 1, epoch=1) != whole


def test_fewer_samples_than_a_batch_are_one_batch():
    (request,) = loaders.TrainSampler(5, 128, accumulation=1, seed=0)
    assert sorted(request.indices) == [0, 1, 2, 3, 4]


def test_the_batch_for_each_process_wins(monkeypatch):
    monkeypatch.setattr(loaders, "get_world_size", lambda: 4)
    assert loaders.LoaderConfig({}, total_batch_size=128).total_batch() == 128
    assert loaders.LoaderConfig({}, total_batch_size=128, batch_size=8).total_batch() == 32


@pytest.mark.parametrize("decay", [0, 0.05])
def test_the_groups_are_timms_which_stored_optimisers_have(decay):
    from timm.optim import param_groups_weight_decay

    model = mpp.get_model("mpp/pretrain_shapenet", **MICRO_MODEL)
    next(model.parameters()).requires_grad_(False)
    cfg = dict(type="PrecisionOptimWrapper", optimizer=dict(type="AdamW", weight_decay=decay))
    ours, theirs = (
        [(group["weight_decay"], list(map(id, group["params"]))) for group in groups]
        for groups in (
            OptimConstructor(cfg)(model).optimizer.param_groups,
            param_groups_weight_decay(model, decay),
        )
    )
    assert ours == theirs
