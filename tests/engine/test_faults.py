"""Kills, signals and full disks lose no run, and no run harms another's files."""

import gc
import json
import logging
import multiprocessing
import os
import signal
import threading
from functools import partial
from pathlib import Path

import pytest
import torch
from matplotlib.figure import Figure

from mpp.engine import interrupts
from mpp.engine.work_dir import find_reported
from tests.support import RecordHook, assert_identical, assert_same_training, latest, scalars, train
from tests.support_faults import signalling, train_until_killed

QUICK = ["default_hooks.visualization=None", "default_hooks.history.type=HistoryHook"]
CUT = ["train_dataloader.dataset.split=fit", "val_dataloader.dataset.split=val"]
CUT += ["val_dataloader.dataset.size=35"]
BEST = [*CUT, "default_hooks.checkpoint.save_best=position/mse"]
posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def assert_same_run(a, b):
    assert_same_training(latest(a), latest(b))
    assert (a / "history.json").read_text() == (b / "history.json").read_text()


@posix
def test_kills_at_every_stage_of_saving(config, tmp_path):
    """Each start gets one file operation further, so the kills move through a save."""
    every_step = "by_epoch=False", "max_keep_ckpts=1"
    options = [*QUICK, *BEST, *(f"default_hooks.checkpoint.{each}" for each in every_step)]
    train(config, straight := tmp_path / "straight", options=options)
    context = multiprocessing.get_context("forkserver")  # imports once
    context.set_forkserver_preload(["tests.support_faults", "mpp.apis.runs", "torch._dynamo"])
    killed, endings = tmp_path / "killed", []
    while 0 not in endings:
        run = context.Process(
            target=train_until_killed, args=(config, killed, options, len(endings))
        )
        run.start()
        run.join()
        endings.append(run.exitcode)
        assert endings[-1] in (0, -signal.SIGKILL)
    assert len(endings) > 8
    assert_same_run(straight, killed)
    straight_files, files = ({p.name for p in run.glob("*.pth*")} for run in (straight, killed))
    assert files == straight_files
    assert_identical(*(torch.load(find_reported(run))["state_dict"] for run in (straight, killed)))


def test_the_later_of_two_best_files_is_reported(tmp_path):
    for epoch in 9, 10, 8:
        (tmp_path / f"best_score_epoch_{epoch}.pth").touch()
    assert find_reported(tmp_path).name == "best_score_epoch_10.pth"


@posix
@pytest.mark.parametrize(
    ("name", "at", "mode", "extra", "saved"),
    [
        ("SIGINT", 6, "train", "train_dataloader.num_workers=1", 6),
        ("SIGHUP", 4, "train", "optim_wrapper.accumulative_counts=1", 4),
        ("SIGTERM", 5, "train", "optim_wrapper.accumulative_counts=2", 6),
        ("SIGINT", 8, "val", "default_hooks.average.type=EMAHook", 8),
    ],
)
def test_a_signal_saves_and_ends_the_run(config, tmp_path, capfd, name, at, mode, extra, saved):
    options = [*QUICK, extra, "default_hooks.checkpoint.interval=99"]
    train(config, tmp_path / "straight", options=options)
    options += signalling(name, at, mode=mode)
    handler = signal.getsignal(signal.Signals[name])
    if name == "SIGHUP" and handler == signal.SIG_IGN:
        pytest.skip("the tests run under nohup")
    with pytest.raises(SystemExit) as end:
        train(config, tmp_path / "stopped", options=options)
    assert end.value.code == 128 + signal.Signals[name]
    assert signal.getsignal(signal.Signals[name]) == handler
    assert latest(tmp_path / "stopped")["meta"]["iter"] == saved
    assert f"Stopped after iteration {saved}" in capfd.readouterr().err
    train(config, tmp_path / "stopped", "--resume", options=options)
    assert_same_run(tmp_path / "straight", tmp_path / "stopped")


def test_only_a_later_ctrl_c_does_not_wait(monkeypatch):
    with (watch := interrupts.Interrupts()).deferred():
        monkeypatch.setattr(interrupts, "_ECHO", 1e9)
        for number in signal.SIGTERM, signal.SIGINT:
            signal.raise_signal(number)
        monkeypatch.setattr(interrupts, "_ECHO", -1)
        signal.raise_signal(signal.SIGTERM)
        assert watch.received() == signal.SIGTERM
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)


def test_a_run_needs_not_be_in_the_main_thread(config, tmp_path):
    run = threading.Thread(target=train, args=(config, tmp_path, "--stop-after", 1))
    run.start()
    run.join()
    assert latest(tmp_path)["meta"]["iter"] == 1


def test_early_stopping_keeps_its_patience_over_a_restart(config, tmp_path):
    stop = "type=EarlyStoppingHook", "monitor=position/mse", "rule=less", "patience=2"
    options = [*QUICK, *CUT, "train_cfg.max_epochs=6", "default_hooks.stop.min_delta=9"]
    options += [f"default_hooks.stop.{each}" for each in stop]
    train(config, tmp_path / "straight", options=options)
    assert latest(tmp_path / "straight")["meta"]["epoch"] == 3
    for steps in 8, 99, 99:
        train(config, tmp_path / "broken", "--resume", "--stop-after", steps, options=options)
    assert_same_run(tmp_path / "straight", tmp_path / "broken")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_disk_too_full_for_the_log_stops_the_run(config, tmp_path, monkeypatch, capfd, request):
    def fill(self, runner):
        for handler in runner.logger.handlers:
            if runner.epoch == 1 and isinstance(handler, logging.FileHandler):
                # This logger stays the current one, so later tests would find its disk full too.
                request.addfinalizer(partial(runner.logger.removeHandler, handler))
                with Path("/dev/full").open("w") as full:
                    os.dup2(full.fileno(), handler.stream.fileno())

    monkeypatch.setattr(RecordHook, "before_train_epoch", fill)
    with pytest.raises(SystemExit, match=f"{tmp_path}: No space left.*--resume"):
        train(config, tmp_path, options=QUICK)
    assert "Traceback" not in capfd.readouterr().err
    assert latest(tmp_path)["meta"]["epoch"] == 1


def test_nothing_to_resume_starts_afresh_and_says_so(config, tmp_path, capfd):
    train(config, tmp_path, "--resume", "--stop-after", 1, options=QUICK)
    assert "nothing to resume. Starting afresh" in capfd.readouterr().err
    assert [line["iter"] for line in scalars(tmp_path)] == [1]


def test_a_run_that_has_only_a_best_model_keeps_its_folder(config, tmp_path, monkeypatch):
    def fail(self, runner):
        if runner.epoch:
            raise KeyError

    options = [*QUICK, *BEST, "default_hooks.checkpoint.interval=99"]
    monkeypatch.setattr(RecordHook, "before_train_epoch", fail)
    with pytest.raises(KeyError):
        train(config, tmp_path, options=options)
    with pytest.raises(SystemExit, match="earlier run, up to epoch_1"):
        train(config, tmp_path, options=options)
    (tmp_path / "epoch_1.pth").unlink()
    with pytest.raises(SystemExit, match=r"best_position_mse_epoch_1\.pth is an earlier run's"):
        train(config, tmp_path, "--resume", options=options)


def test_the_record_of_a_config_never_replaces_a_users_file(config, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    base, derived = tmp_path / "mine.py", tmp_path / "elsewhere/mine.py"
    base.write_text(text := f"_base_ = {str(config)!r}\n")
    derived.write_text("_base_ = '../mine.py'\n")
    for steps, source in enumerate([derived, base], start=1):
        train(source, tmp_path, "--resume", "--stop-after", steps, options=QUICK)
        assert base.read_text() == text


def test_resuming_tells_every_change_and_nothing_else(config, tmp_path, capfd):
    train(config, tmp_path / "a", "--stop-after", 5, options=QUICK)
    resume = "--resume", tmp_path / "a/iter_5.pth", "--stop-after", 6
    train(config, tmp_path / "b", *resume, options=QUICK)
    assert "WARNING" not in capfd.readouterr().err
    train(
        config, tmp_path / "c", *resume, options=[*QUICK, "default_hooks.n.type=NormMomentumHook"]
    )
    assert "default_hooks.n was None and is now" in capfd.readouterr().err
    train(config, tmp_path / "e", *resume, options=[*QUICK, "train_dataloader.dataset.size=33"])
    assert "samples was 35 and is now 33" in capfd.readouterr().err
    for change, message in {
        "optim_wrapper.decay_all=True": "decay_all was None",
        "train_cfg.max_epochs=1": "past epoch 1",
    }.items():
        with pytest.raises(SystemExit, match=message):
            train(config, tmp_path / "d", *resume, options=[*QUICK, change])


def test_an_epochs_mean_loss_counts_the_steps_before_a_stop(config, tmp_path):
    options = [*QUICK, "log_processor.window_size=1", "optim_wrapper.precision=fp32"]
    for steps in 1, 4:
        train(config, tmp_path, "--resume", "--stop-after", steps, options=options)
    losses = [line["loss"] for line in scalars(tmp_path)]
    history = json.loads((tmp_path / "history.json").read_text())
    assert len(losses) == 4
    assert history["1"]["loss"] == pytest.approx(sum(losses) / 4)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("default_hooks.visualization.type=DetectionHook", "draws a Detector, not a Classifier"),
        ("default_hooks.visualization.out_dir={}/pictures", "pictures"),
        ("val_evaluator.0.type=PretextLoss", "use Accuracy"),
        ("default_hooks.checkpoint.type=mmengine.CheckpointHook", "Use mpp.CheckpointHook"),
        ("train_cfg.type=EpochBasedTrainLoop", "Leave train_cfg.type out"),
    ],
)
def test_what_would_fail_late_fails_at_once(classifier_config, tmp_path, option, message):
    with pytest.raises(SystemExit, match=message):
        train(classifier_config, tmp_path, options=[option.format(classifier_config)])
    assert not scalars(tmp_path)


def test_a_damaged_checkpoint_can_give_way_to_the_one_before(config, tmp_path):
    train(config, tmp_path, options=QUICK)
    whole, last = latest(tmp_path), tmp_path / "epoch_3.pth"
    last.write_bytes(last.read_bytes()[:5000])
    with pytest.raises(SystemExit, match=r"epoch_3\.pth: It is cut short.*move it away"):
        train(config, tmp_path, "--resume", options=QUICK)
    last.rename(tmp_path / "damaged")
    train(config, tmp_path, "--resume", options=QUICK)
    assert_same_training(whole, latest(tmp_path))


def test_resuming_a_run_that_began_with_init_warns_of_nothing(pretrained, tmp_path, capfd):
    arguments = "--init", pretrained, "--resume", "--no-validate", "--stop-after"
    for steps in 1, 2:
        capfd.readouterr()
        train("mpp/finetune_demo", tmp_path, *arguments, steps)
    assert "WARNING" not in capfd.readouterr().err


def test_losing_torchrun_counts_as_a_signal(monkeypatch):
    alone = interrupts.Interrupts()
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "none")
    launched = interrupts.Interrupts()
    assert launched.received() == 0
    monkeypatch.setattr(os, "getppid", lambda: -1)
    assert (alone.received(), launched.received()) == (0, signal.SIGTERM)


@posix
def test_a_killed_worker_is_named(config, tmp_path, monkeypatch):
    others = set(multiprocessing.active_children())

    def kill(*_):
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
            worker.join()

    monkeypatch.setattr(RecordHook, "before_train_epoch", kill)
    with pytest.raises(SystemExit, match=r"DataLoader worker .* num_workers"):
        train(config, tmp_path, options=[*QUICK, "train_dataloader.num_workers=1"])
    assert latest(tmp_path)["meta"]["epoch"] == 1


def test_a_run_holds_no_more_tensors_or_figures_as_it_goes(config, tmp_path, monkeypatch):
    held = []

    def count(*_):
        kinds = [type(each) for each in gc.get_objects()]
        held.append((kinds.count(torch.Tensor), kinds.count(Figure)))

    monkeypatch.setattr(RecordHook, "before_train_epoch", count)
    train(config, tmp_path, options=["train_cfg.max_epochs=4"])
    assert held[1] == held[2] == held[3]
