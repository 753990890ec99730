import sys

import numpy as np
import pytest

import mpp
from mpp.datasets.modelnet import CLASSES
from tests.support import table_mesh, write_hdf5
from tools import robustness


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["robustness.py", *map(str, arguments)])
    robustness.main()


def test_tables_are_known_until_they_are_overturned(tmp_path, monkeypatch, capsys):
    """One of each four tables is labelled as a chair. Narrower ones would pass for benches."""
    names = ["table", "table", "table", "chair"]
    for index, name in enumerate(names):
        (folder := tmp_path / "meshes" / name / "test").mkdir(parents=True, exist_ok=True)
        table_mesh().apply_scale((1, 1.6, 1)).export(file := folder / f"{index}.off")
    clouds = np.stack([mpp.read_points(file).sample(1024, seed) for seed in range(8)])
    labels = [CLASSES.index(name) for name in names * 2]
    write_hdf5((root := tmp_path / "clouds") / "ply_data_test0.h5", clouds, labels)
    (root / "test_files.txt").write_text("ply_data_test0.h5\n")
    (root / "shape_names.txt").write_text("\n".join(CLASSES))
    (root / "up_axis.txt").write_text("z")

    run(monkeypatch, "tiny_cls_modelnet40", "--data-root", root, "--meshes", tmp_path / "meshes")
    head, _, *rows = (line[2:-2].split(" | ") for line in capsys.readouterr().out.splitlines())
    assert head == ["Test shapes", "`tiny_cls_modelnet40`"]
    scores = {label: float(score) for label, score in rows}
    assert list(scores) == [*robustness.DISTURBANCES, "4 meshes"]
    assert scores["As they are"] == scores["4 meshes"] == 75 > scores["Any heading and axis up"]


def test_a_folder_without_meshes_is_refused(tmp_path, monkeypatch, capsys):
    with pytest.raises(SystemExit):
        run(monkeypatch, "tiny_cls_modelnet40", "--data-root", tmp_path, "--meshes", tmp_path)
    assert "has no <class>/test/*.off" in capsys.readouterr().err
