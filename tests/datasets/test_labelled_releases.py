"""The data sets of classification, on small files in their layouts."""

import pickle
import shutil

import numpy as np
import pytest
import torch

from mpp.datasets import ModelNet40, ModelNetFewShot, PointDA10, ScanObjectNN
from mpp.datasets.modelnet import CLASSES
from mpp.errors import UserError
from tests.datasets.test_releases import everything
from tests.ops.test_searches import brute_farthest
from tests.support import (
    REAL_MODELNET,
    needs_real_modelnet,
    random_clouds,
    write_folds,
    write_hdf5,
    write_meshes,
    write_pointda,
    write_resampled,
    write_scanobjectnn,
)


def z_up(y_up):
    return np.stack([y_up[..., 0], -y_up[..., 2], y_up[..., 1]], -1)


@pytest.mark.parametrize("dat", [False, True])
def test_modelnet_as_text_or_dat(tmp_path, dat):
    clouds = write_resampled(tmp_path, dat)
    dataset = ModelNet40(tmp_path, "test", num_points=None)
    assert np.array_equal(everything(dataset), z_up(clouds["test"]))
    assert everything(dataset, "label").tolist() == [0, 1, 2, 0]
    assert "has 4 shapes, and the official one 2,468" in dataset.caveat


def test_modelnet_is_found_at_its_usual_places(tmp_path, monkeypatch):
    write_resampled(tmp_path / "data/modelnet40_normal_resampled")
    monkeypatch.chdir(tmp_path)
    assert len(ModelNet40(num_points=8)) == 6


@pytest.mark.parametrize(
    ("dat", "name", "content", "message"),
    [
        (False, "bed/bed_6003.txt", None, "lacks 1 of the 6 .*bed_6003"),
        (False, "bed/bed_6003.txt", b"1,2,3\n", r"bed_6003\.txt has 1 points"),
        (False, "modelnet40_train.txt", None, r"Cannot find .*modelnet40_train\.txt"),
        (False, "modelnet40_train.txt", b"My shapes\nbed_6000", "lists 'My shapes'"),
        (True, "modelnet40_train.txt", b"bed_6000", "6 shapes .* not the 1 that"),
        (True, "modelnet40_train_8192pts_fps.dat", pickle.dumps({}), "should hold a pair"),
        (True, "modelnet40_train_8192pts_fps.dat", pickle.dumps([[], [3]]), "the label 3"),
    ],
)
def test_a_fault_in_resampled_modelnet_is_named(tmp_path, dat, name, content, message):
    write_resampled(tmp_path, dat)
    (tmp_path / name).unlink() if content is None else (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        ModelNet40(tmp_path, num_points=None)


def test_modelnet_as_meshes(tmp_path):
    write_meshes(tmp_path)
    (tmp_path / "bed/test/._bed_test0.off").write_bytes(b"\x00\x05")
    (tmp_path / "bed/test/bed_test1.off").rename(tmp_path / "bed/test/bed_test1.OFF")
    dataset = ModelNet40(tmp_path, "test", num_points=32)
    assert dataset.metainfo == {"classes": ["bed", "chair", "desk"], "up": "z"}
    assert everything(dataset, "label").tolist() == [0, 0, 1, 1, 2, 2]
    assert everything(dataset)[..., 2].unique().tolist() == [0, 1]

    (tmp_path / "bed/test/bed_test1.OFF").rename(tmp_path / "chair/test/bed_test1.OFF")
    assert everything(ModelNet40(tmp_path, "test", 32), "label").tolist() == [0, 1, 1, 1, 2, 2]
    shutil.rmtree(tmp_path / "desk/test")
    with pytest.raises(UserError, match=r"no \.off file in .*desk.test"):
        ModelNet40(tmp_path, "test", num_points=32)


@needs_real_modelnet
@pytest.mark.parametrize("layout", ["modelnet10_off", "modelnet40_normal_resampled"])
def test_real_tables_are_upright_in_each_layout(layout):
    dataset = ModelNet40(REAL_MODELNET.with_name(layout))
    is_table = everything(dataset, "label") == dataset.metainfo["classes"].index("table")
    heights = everything(dataset)[is_table][..., 2]
    middle = (heights.amin(1) + heights.amax(1)) / 2
    assert (heights.median(1).values > middle).float().mean() >= 0.75  # most points are the top's
    assert (REAL_MODELNET / "shape_names.txt").read_text().split() == CLASSES


@pytest.mark.parametrize("variant", ["OBJ-BG", "OBJ-ONLY", "PB-T50-RS"])
def test_scanobjectnn_variants_are_chosen_by_name(tmp_path, variant):
    clouds = write_scanobjectnn(tmp_path / "h5_files")
    for split, root in {"train": tmp_path, "test": tmp_path / "h5_files"}.items():
        dataset = ScanObjectNN(variant.lower().replace("-", "_"), root, split)
        assert np.array_equal(everything(dataset), z_up(clouds[variant, split]))
        assert variant in dataset.origin
    (tmp_path / "h5_files/up_axis.txt").write_text("z")
    assert np.array_equal(everything(ScanObjectNN(variant, tmp_path)), clouds[variant, "train"])


def test_scanobjectnn_never_takes_another_variant(tmp_path):
    write_scanobjectnn(tmp_path)
    shutil.rmtree(tmp_path / "main_split_nobg")
    with pytest.raises(UserError, match="main_split_nobg"):
        ScanObjectNN("OBJ-ONLY", tmp_path)
    with pytest.raises(UserError, match="Did you mean 'OBJ-ONLY'"):
        ScanObjectNN("OBJONLY", tmp_path)
    write_hdf5(tmp_path / "main_split/test_objectdataset.h5", random_clouds(2), [0, 15])
    with pytest.raises(UserError, match=r"test_objectdataset\.h5 has the label 15"):
        ScanObjectNN("OBJ-BG", tmp_path, "test")


def test_pointda_samples_and_turns_each_domain_as_the_protocol_says(tmp_path):
    clouds = write_pointda(tmp_path)
    found = {d: PointDA10(d, tmp_path, num_points=16) for d in ("modelnet", "shapenet", "scannet")}
    picks = np.array(brute_farthest(torch.from_numpy(clouds), 16, [0] * 10))
    assert np.array_equal(everything(found["modelnet"]), clouds[np.arange(10)[:, None], picks])
    expected = z_up(clouds[:, :16])
    assert np.array_equal(everything(found["scannet"]), expected)
    expected[7] = clouds[7, :16]  # ShapeNet's plants are z-up already
    assert np.array_equal(everything(found["shapenet"]), expected)
    assert all(everything(d, "label").tolist() == list(range(10)) for d in found.values())


def test_a_missing_pointda_class_does_not_shift_the_labels(tmp_path):
    write_pointda(tmp_path)
    shutil.rmtree(tmp_path / "modelnet/bed")
    with pytest.raises(UserError, match=r"Cannot find .*modelnet.bed"):
        PointDA10("modelnet", tmp_path)


@pytest.mark.parametrize("separator", ["_", ""])
def test_published_folds(tmp_path, separator):
    content = write_folds(tmp_path, 5, 10, folds=2, separator=separator)
    dataset = ModelNetFewShot(5, 10, 1, tmp_path, "test")
    assert np.array_equal(everything(dataset), z_up(np.stack([c for c, _, _ in content["test"]])))
    assert dataset.metainfo["classes"] == ["wardrobe", "vase", "tv_stand", "toilet", "tent"]
    assert dataset.origin == "the published fold 1"
    for way, shot, fold in (5, 10, 2), (5, 20, 0):  # never drawn in place of a missing one
        with pytest.raises(UserError, match=rf"Cannot find .*{shot}shot.{fold}\.pkl"):
            ModelNetFewShot(way, shot, fold, tmp_path)


def test_drawn_folds(tmp_path):
    (tmp_path / "shape_names.txt").write_text("\n".join(CLASSES[:8]))
    (tmp_path / "up_axis.txt").write_text("z")
    for split, sign in {"train": 1, "test": -1}.items():
        labels = np.arange(200) % 8 if split == "train" else np.arange(200) % 7
        clouds = (
            np.zeros((200, 4, 3)) + np.stack([labels, np.arange(200), [sign] * 200], 1)[:, None]
        )
        write_hdf5(tmp_path / f"{split}.h5", clouds, labels)
        (tmp_path / f"{split}_files.txt").write_text(f"{split}.h5")

    seen = set()
    for fold in range(3):
        for split, sign, size in ("train", 1, 10), ("test", -1, 20):
            dataset = ModelNetFewShot(5, 10, fold, tmp_path, split)
            original, row, side = everything(dataset)[:, 0].long().T
            labels, names = everything(dataset, "label"), dataset.metainfo["classes"]
            assert labels.bincount().tolist() == [size] * 5
            assert [names[label] for label in labels] == [CLASSES[label] for label in original]
            assert (side == sign).all() and len(row.unique()) == len(row)
            assert "drawn" in dataset.origin and dataset.caveat is None
            seen.add(tuple(names))
    assert len(seen) == 3  # both splits of a fold agree, and folds differ
    with pytest.raises(UserError, match="has 7"):
        ModelNetFewShot(8, 10, 0, tmp_path)
