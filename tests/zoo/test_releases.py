"""What each release stored still opens whole. tests/fixtures/write.py made the files."""

import json
import shutil
from pathlib import Path

import pytest

from mpp.cli import main
from mpp.engine.weights.checkpoints import read_checkpoint, write_weights
from tests.fixtures.write import SWEEP, TRAIN, class_scores, logged_losses, pinned_sources
from tests.support import ROOT

RELEASES = sorted(path.parent for path in ROOT.glob("tests/fixtures/*/config.py"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def recorded(request, tmp_path, cache, monkeypatch):
    """Works in a copy of the release's files, and gives the outputs that it recorded."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path, dirs_exist_ok=True))
    monkeypatch.setattr("mpp.datasets.synthetic.dataset.sample_object", None)  # so no pack is made
    return json.loads(Path("outputs.json").read_text())


def test_a_checkpoint_resumes_on_the_cached_data_to_the_losses_of_the_whole_run(recorded, cache):
    packs = {path: path.read_bytes() for path in cache.rglob("*.npy")}
    Path("run").mkdir()
    shutil.move("iter_3.pth", "run")
    with pinned_sources():
        main([*TRAIN, "--resume"])
    remaining = {step: recorded["losses"][step] for step in "45678"}
    assert logged_losses() == pytest.approx(remaining, rel=1e-3)
    assert packs and packs == {path: path.read_bytes() for path in cache.rglob("*.npy")}


def test_weights_give_the_same_scores(recorded):
    assert class_scores("weights.safetensors") == pytest.approx(recorded["class_scores"], rel=1e-4)


def test_settings_that_were_stored_unchecked_keep_their_meaning(recorded):
    stored = read_checkpoint("weights.safetensors")
    model, meta = stored["meta"]["cfg"]["model"], stored["meta"]["dataset_meta"]
    model["head"]["norm"] = "yes"
    model["grouper"]["num_patches"] *= 1.0
    meta["classes"] = {name: label for label, name in enumerate(meta["classes"])}
    write_weights(stored, Path("loose.safetensors"))
    assert class_scores("loose.safetensors") == pytest.approx(recorded["class_scores"], rel=1e-4)


def test_a_sweep_keeps_its_finished_runs(recorded, monkeypatch):
    monkeypatch.setattr("mpp.apis.sweep.draw_figures", lambda *_: [])  # the weights were not kept
    (results := Path("sweep/results.json")).rename(earlier := Path("earlier.json"))
    main(SWEEP)
    before, after = (json.loads(path.read_text())["rows"] for path in (earlier, results))
    (old,), (new,) = before[0].pop("runs"), after[0].pop("runs")
    assert old["finished"] and old.items() <= new.items()
    assert before[0].items() <= after[0].items()
    assert not list(Path("sweep").rglob("*.pth"))
