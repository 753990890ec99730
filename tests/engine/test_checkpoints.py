import pytest
import torch

from mpp.engine.weights.checkpoints import read_checkpoint, write_checkpoint
from mpp.engine.work_dir import claim
from mpp.errors import UserError
from tests.support import assert_identical, latest, scalars, train

QUICK = ["default_hooks.visualization=None"]
CUT = ["train_dataloader.dataset.split=fit", "val_dataloader.dataset.split=val"]
CUT += ["val_dataloader.dataset.size=35"]


def names(folder, pattern="*.pth*"):
    return sorted(path.name for path in folder.glob(pattern))


def test_a_checkpoint_is_plain_data_that_describes_its_run(config, tmp_path):
    train(
        config, tmp_path, "--seed", 3, options=[*QUICK, "default_hooks.checkpoint.max_keep_ckpts=2"]
    )
    assert names(tmp_path) == ["epoch_2.pth", "epoch_3.pth"]
    checkpoint = latest(tmp_path)
    meta = checkpoint["meta"]
    assert (checkpoint["format_version"], meta["epoch"], meta["iter"], meta["seed"]) == (
        1,
        3,
        12,
        3,
    )
    assert meta["cfg"]["model"]["data_preprocessor"]["up"] == "z"
    assert "chair" in meta["dataset_meta"]["classes"]


def test_a_failed_save_keeps_the_last_checkpoint(config, tmp_path, monkeypatch):
    options = [*QUICK, "default_hooks.checkpoint.max_keep_ckpts=1"]
    train(config, tmp_path, "--stop-after", 2, options=options)

    def fill_the_disk(checkpoint, file):
        file.write(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(torch, "save", fill_the_disk)
    with pytest.raises(SystemExit, match=r"epoch_1\.pth: No space left on device"):
        train(config, tmp_path, "--resume", options=options)
    assert names(tmp_path) == ["iter_2.pth"]
    assert latest(tmp_path)["meta"]["iter"] == 2


def test_a_diverged_run_stops_and_saves_nothing_broken(config, tmp_path):
    options = [*QUICK, "optim_wrapper.optimizer.lr=1e30", "default_hooks.checkpoint.by_epoch=False"]
    with pytest.raises(SystemExit, match="The loss is nan at iteration 2"):
        train(config, tmp_path, options=options)
    assert all(tensor.isfinite().all() for tensor in latest(tmp_path)["state_dict"].values())


def test_a_new_run_never_overwrites_an_earlier_one(config, tmp_path):
    for folder in "a", "b":
        train(config, tmp_path / folder, "--stop-after", 5, options=QUICK)
    elsewhere, earlier = tmp_path / "b/iter_5.pth", tmp_path / "a/epoch_1.pth"
    for arguments in [], ["--resume", elsewhere], ["--resume", earlier]:
        with pytest.raises(SystemExit, match="earlier run"):
            train(config, tmp_path / "a", *arguments)


def test_two_runs_never_share_a_folder(config, tmp_path):
    with claim(tmp_path, None), pytest.raises(SystemExit, match="Another run"):
        train(config, tmp_path)


def test_weights_that_are_not_finite_are_not_saved(tmp_path):
    with pytest.raises(UserError, match="bias is no longer finite"):
        write_checkpoint({"state_dict": {"bias": torch.tensor([0, torch.nan])}}, tmp_path / "a.pth")
    assert not names(tmp_path)


def test_a_checkpoint_opens_where_files_cannot_be_mapped(pretrained, monkeypatch):
    def refuse(*_):
        raise RuntimeError("unable to mmap: No such device")

    expected = read_checkpoint(pretrained)["state_dict"]
    monkeypatch.setattr(torch.UntypedStorage, "from_file", refuse)
    assert_identical(read_checkpoint(pretrained)["state_dict"], expected)


@pytest.mark.parametrize("room", [100, 50_000, 400_100])
def test_a_write_that_the_system_refuses_names_its_cause(tmp_path, room):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        with pytest.raises(UserError, match=r"a\.pth: File too large\. Earlier"):
            write_checkpoint({"state_dict": {"bias": torch.ones(10**5)}}, tmp_path / "a.pth")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not names(tmp_path)


@pytest.mark.parametrize(("rule", "pick"), [("None", min), ("greater", max)])
def test_the_best_on_the_validation_cut_survives_a_restart(config, tmp_path, rule, pick):
    best = [
        "default_hooks.checkpoint.save_best=position/mse",
        f"default_hooks.checkpoint.rule={rule}",
    ]
    train(config, tmp_path, "--stop-after", 5, options=QUICK + CUT + best)
    train(config, tmp_path, "--resume", options=QUICK + CUT + best)
    scores = {
        line["step"]: line["position/mse"] for line in scalars(tmp_path) if "position/mse" in line
    }
    assert len(scores) == 3
    assert names(tmp_path, "best*") == [
        f"best_position_mse_epoch_{pick(scores, key=scores.get)}.pth"
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["default_hooks.checkpoint.save_best=position/mse"], "validation split is test"),
        (
            [
                "default_hooks.stop.type=EarlyStoppingHook",
                "default_hooks.stop.monitor=pretext/loss",
            ],
            "validation split is test",
        ),
        (CUT[1:], "'train' includes 'val'"),
    ],
)
def test_nothing_chooses_on_test_or_training_shapes(config, tmp_path, options, message):
    with pytest.raises(SystemExit, match=message):
        train(config, tmp_path, options=options)
