"""Stopping and resuming changes nothing."""

import shutil
from contextlib import suppress
from multiprocessing import active_children

import pytest

from tests.support import RecordHook, assert_same_training, latest, record, scalars, score, train

QUICK = ["default_hooks.visualization=None"]
SETUPS = {
    "float32": ["optim_wrapper.precision=fp32"],
    "bfloat16": ["optim_wrapper.precision=bf16"],
    "float16": ["optim_wrapper.precision=fp16", "optim_wrapper.clip_grad.max_norm=1"],
    "rate by step": [
        "param_scheduler.convert_to_iter_based=True",
        "param_scheduler.warmup_epochs=1",
    ],
    "random loading in workers": [
        "train_dataloader.dataset.type=NoisyClouds",
        "train_dataloader.num_workers=2",
    ],
}


@pytest.mark.parametrize("setup", SETUPS)
def test_stops_within_and_between_epochs(config, tmp_path, setup):
    options = QUICK + SETUPS[setup]
    train(config, tmp_path / "straight", options=options)
    steps = []
    for stop in 3, 4, 6, 99:
        train(config, tmp_path / "broken", "--resume", "--stop-after", stop, options=options)
        assert latest(tmp_path / "broken")["meta"]["iter"] == min(stop, 12)
        steps += record(tmp_path / "broken")["steps"]
    assert_same_training(latest(tmp_path / "straight"), latest(tmp_path / "broken"))
    assert steps == record(tmp_path / "straight")["steps"]  # nothing replayed, nothing skipped


def test_a_resumed_run_no_longer_needs_its_file(config, tmp_path, monkeypatch):
    """The file is mapped, so whatever still lived in it would turn to zeros."""
    options = [*QUICK, "optim_wrapper.clip_grad.type=percentile"]
    train(config, tmp_path / "straight", "--stop-after", 3, options=options)
    train(config, tmp_path / "broken", "--stop-after", 2, options=options)

    def wipe(*_):
        with (path := tmp_path / "broken/iter_2.pth").open("r+b") as file:
            file.write(bytes(path.stat().st_size))

    monkeypatch.setattr(RecordHook, "before_train_epoch", wipe)
    train(config, tmp_path / "broken", "--resume", "--stop-after", 3, options=options)
    assert_same_training(latest(tmp_path / "straight"), latest(tmp_path / "broken"))


def test_accumulation_counts_optimiser_steps(config, tmp_path):
    options = [*QUICK, "optim_wrapper.accumulative_counts=3"]  # 4 batches make one round of 3
    train(config, tmp_path / "straight", options=options)
    train(config, tmp_path / "broken", "--stop-after", 2, options=options)
    assert latest(tmp_path / "broken")["optimizer"]["state"][0]["step"] == 2
    train(config, tmp_path / "broken", "--resume", options=options)
    assert_same_training(latest(tmp_path / "straight"), latest(tmp_path / "broken"))


def test_every_step_checkpoint_resumes_and_takes_its_own_seed(config, tmp_path):
    options = [*QUICK, "train_cfg.max_epochs=2"]
    by_step = [*options, "default_hooks.checkpoint.by_epoch=False"]
    train(config, tmp_path / "straight", "--seed", 7, options=by_step)
    saved = sorted((tmp_path / "straight").glob("*.pth"))
    assert [path.stem for path in saved] == ["epoch_1", "epoch_2"] + [
        f"iter_{i}" for i in (1, 2, 3, 5, 6, 7)
    ]
    for path in saved[0], saved[2], saved[-1]:
        train(config, tmp_path / path.stem, "--resume", path, options=options)
        assert_same_training(latest(tmp_path / "straight"), latest(tmp_path / path.stem))


def test_the_seed_decides_the_weights_and_workers_and_validation_do_not(config, tmp_path):
    noisy = [*QUICK, "train_dataloader.dataset.type=NoisyClouds"]
    train(config, tmp_path / "a", "--seed", 1, options=noisy)
    workers = [*noisy, "train_dataloader.num_workers=1"]
    train(config, tmp_path / "b", "--seed", 1, "--no-validate", options=workers)
    train(config, tmp_path / "c", "--seed", 2, options=noisy)
    assert_same_training(latest(tmp_path / "a"), latest(tmp_path / "b"))
    assert record(tmp_path / "a")["steps"] != record(tmp_path / "c")["steps"]


@pytest.mark.parametrize("failing", [False, True])
def test_a_run_leaves_no_workers(config, tmp_path, monkeypatch, failing):
    before, workers = set(active_children()), set()

    def note(*_, **__):
        workers.update(set(active_children()) - before)
        if failing:
            raise KeyError

    for event in "after_val_iter", "after_test_iter":
        monkeypatch.setattr(RecordHook, event, note)
    options = [f"{stage}_dataloader.num_workers=1" for stage in ("train", "val", "test")]
    options += [*QUICK, "train_cfg.max_epochs=1"]
    with suppress(KeyError):
        train(config, tmp_path, options=options)
    with suppress(KeyError):
        score(config, tmp_path / "epoch_1.pth", tmp_path, "--cfg-options", *options)
    assert [worker.exitcode for worker in workers] == [0, 0, 0]


def test_a_job_that_always_passes_resume_starts_from_load_from(config, tmp_path):
    train(config, tmp_path / "source", "--stop-after", 2, options=QUICK)
    options = [*QUICK, f"load_from={tmp_path / 'source/iter_2.pth'}"]
    train(config, tmp_path / "straight", "--stop-after", 3, options=options)
    for stop in 1, 3:
        train(config, tmp_path / "job", "--resume", "--stop-after", stop, options=options)
    assert_same_training(latest(tmp_path / "straight"), latest(tmp_path / "job"))


@pytest.mark.parametrize("spelling", ["--resume {}", "--cfg-options resume=True load_from={}"])
def test_a_resumed_runs_saved_config_starts_from_the_start(config, tmp_path, spelling):
    train(config, tmp_path / "a", "--stop-after", 2)
    arguments = spelling.format(tmp_path / "a/iter_2.pth").split()
    train(config, tmp_path / "b", "--stop-after", 3, *arguments)
    train(tmp_path / "b/micro.py", tmp_path / "c", "--stop-after", 3)
    assert [len(record(tmp_path / run)["steps"]) for run in "bc"] == [1, 3]
    assert_same_training(latest(tmp_path / "b"), latest(tmp_path / "c"))


@pytest.mark.parametrize(
    "kind", ["'CosineAnnealingLR'", "'OneCycleLR', eta_max=0.01, total_steps=12, by_epoch=False"]
)
def test_mmengines_schedulers_resume_but_cannot_be_lengthened(config, tmp_path, kind):
    stock = tmp_path / "stock.py"
    schedule = f"dict(_delete_=True, type={kind})"
    stock.write_text(f"_base_ = {str(config)!r}\nparam_scheduler = {schedule}")
    train(stock, tmp_path / "straight", options=QUICK)
    train(stock, tmp_path / "broken", "--stop-after", 5, options=QUICK)
    with pytest.raises(SystemExit, match="max_epochs was 3"):
        train(stock, tmp_path / "broken", "--resume", options=[*QUICK, "train_cfg.max_epochs=4"])
    train(stock, tmp_path / "broken", "--resume", options=QUICK)
    assert_same_training(latest(tmp_path / "straight"), latest(tmp_path / "broken"))


def test_a_moved_folder_resumes_from_its_own_files(config, tmp_path):
    train(config, tmp_path / "first", "--stop-after", 2, options=QUICK)
    shutil.move(tmp_path / "first", tmp_path / "moved")
    train(config, tmp_path / "moved", "--resume", "--stop-after", 3, options=QUICK)
    assert [step["iter"] for step in record(tmp_path / "moved")["steps"]] == [2]


def test_more_epochs_move_the_schedule_and_say_so(config, tmp_path, capfd):
    train(config, tmp_path, options=[*QUICK, "train_cfg.max_epochs=1"])
    train(config, tmp_path, "--resume", options=[*QUICK, "train_cfg.max_epochs=2"])
    assert "train_cfg.max_epochs was 1 and is now 2" in capfd.readouterr().err
    rates = [line["lr"] for line in scalars(tmp_path) if "lr" in line]
    assert rates[-1] == pytest.approx(rates[0] / 2, rel=1e-3)


def test_stating_a_default_is_no_change(config, tmp_path):
    train(config, tmp_path, "--stop-after", 1, options=QUICK)
    stated = [*QUICK, "model.data_preprocessor.up=z"]
    train(config, tmp_path, "--resume", "--stop-after", 2, options=stated)
    assert latest(tmp_path)["meta"]["iter"] == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("train_dataloader.batch_size=4", "total_batch was 8 and is now 4"),
        ("model.masker.ratio=0.25", "model.masker.ratio was 0.5 and is now 0.25"),
        ("optim_wrapper.optimizer.lr=0.1", "optimizer.lr was"),
        ("param_scheduler.convert_to_iter_based=True", "convert_to_iter_based was False"),
        ("param_scheduler=None", "param_scheduler was"),
        ("model.backbone.depth=1", "another model"),
    ],
)
def test_a_change_that_would_be_wrong_is_refused(config, tmp_path, change, message):
    train(config, tmp_path, "--stop-after", 1, options=QUICK)
    recipe = (tmp_path / "micro.py").read_text()
    with pytest.raises(SystemExit, match=message):
        train(config, tmp_path, "--resume", options=[*QUICK, change])
    assert (tmp_path / "micro.py").read_text() == recipe
