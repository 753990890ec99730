"""The loaders, on small files in the releases' layouts."""

import h5py
import numpy as np
import pytest
import torch

from mpp import datasets
from mpp.datasets import ModelNet40, ShapeNet55, SyntheticObjects
from mpp.errors import UserError
from mpp.registry import DATASETS
from tests.ops.test_searches import brute_farthest
from tests.support import REAL_MODELNET, needs_real_modelnet, write_modelnet, write_shapenet

RELEASES = {
    "shapenet": (ShapeNet55, write_shapenet, "ShapeNet-55/train.txt"),
    "modelnet": (ModelNet40, write_modelnet, "train_files.txt"),
}


@pytest.fixture(params=RELEASES)
def release(request, tmp_path):
    kind, write, listing = RELEASES[request.param]
    root = tmp_path / "dätä set"
    return kind, root, write(root), root / listing


def everything(dataset, key="points"):
    return dataset.get_batch(range(len(dataset)))[key]


@pytest.mark.parametrize("split", ["train", "test"])
def test_shapes_are_the_lists_own_sampled_and_turned_z_up(release, split):
    kind, root, clouds, _ = release
    stored = torch.from_numpy(clouds[split])
    picks = brute_farthest(stored, 16, [0] * len(stored))
    x, y, z = torch.stack([c[p] for c, p in zip(stored, picks, strict=True)]).unbind(-1)
    dataset = kind(root, split, num_points=16)
    assert torch.equal(everything(dataset), torch.stack([x, -z, y], -1))
    assert torch.equal(dataset[2]["points"], everything(dataset)[2])


def test_up_axis_is_the_option_then_the_folders_note(release):
    kind, root, clouds, _ = release
    (root / "up_axis.txt").write_bytes(b"\xef\xbb\xbfZ \r\n\r\n")
    assert np.array_equal(everything(kind(root, num_points=96)), clouds["train"])
    turned = everything(kind(root, num_points=96, up="x"))
    assert np.array_equal(turned[..., 2], clouds["train"][..., 0])
    (root / "up_axis.txt").write_text("sideways")
    with pytest.raises(UserError, match=r"up_axis\.txt.*sideways"):
        kind(root, num_points=96)


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n" + text.replace("\n", " \t\n\n"),
        lambda text: text.strip(),
        lambda text: "".join(f"C:\\my-data\\{line}\n" for line in text.replace("/", "\\").split()),
    ],
)
def test_lists_as_people_save_them(release, respell):
    kind, root, _, listing = release
    clean = kind(root, num_points=16)
    listing.write_bytes(respell(listing.read_text()).encode())
    dataset = kind(root, num_points=16)
    assert dataset.metainfo == clean.metainfo
    assert all(
        torch.equal(everything(dataset, k), everything(clean, k)) for k in ("points", "label")
    )


@pytest.mark.parametrize(
    ("respell", "message"),
    [
        (lambda text: b"My files\n" + text, "lacks 1 of .*'My files'"),
        (lambda text: b"\n", "is empty"),
        (lambda text: text.decode().encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_list_is_named(release, respell, message):
    kind, root, _, listing = release
    listing.write_bytes(respell(listing.read_bytes()))
    with pytest.raises(UserError, match=message):
        kind(root, num_points=16)


@pytest.mark.parametrize("kind", [ShapeNet55, ModelNet40])
def test_missing_data_says_what_where_and_how(kind, tmp_path):
    with pytest.raises(UserError) as error:
        kind(tmp_path)
    assert all(
        part in str(error.value) for part in (str(tmp_path), ".txt", "https://", "--data-root")
    )


READERS = [n for n in datasets.__all__ if n in DATASETS.module_dict and "Synthetic" not in n]
ARGUMENTS = {
    "ModelNetFewShot": {"way": 5, "shot": 10},
    "PointDA10": {"domain": "modelnet"},
    "ScanObjectNN": {"variant": "OBJ-BG"},
}


@pytest.mark.parametrize("state", ["absent", "empty", "a file", "another release"])
@pytest.mark.parametrize("name", READERS)
def test_every_data_set_names_a_wrong_folder_and_the_remedy(tmp_path, name, state):
    root = tmp_path / "data"
    if state == "a file":
        root.touch()
    elif state != "absent":
        root.mkdir()
    if state == "another release":
        (root / "sun_rgbd").mkdir()
        (root / "sun_rgbd/000001.mat").write_text("MATLAB")
    with pytest.raises(UserError, match=f"(?s){root}.*--data-root") as error:
        DATASETS.build({"type": name, "data_root": str(root), **ARGUMENTS.get(name, {})})
    assert len(str(error.value).replace(str(root), "")) < 600


def test_a_lost_list_is_an_error_though_its_files_are_there(release):
    kind, root, _, listing = release
    listing.unlink()
    with pytest.raises(UserError, match=f"Cannot find {listing}"):
        kind(root, num_points=16)


def test_too_few_points_name_the_file(release):
    kind, root, _, _ = release
    with pytest.raises(UserError, match=r"train0\.\w+ has 96 points"):
        kind(root, num_points=97)


def test_a_shapenet_label_means_the_same_in_each_split(tmp_path):
    write_shapenet(tmp_path)
    (tmp_path / "ShapeNet-55/test.txt").write_text("02691157-test1.npy")
    test = ShapeNet55(tmp_path, "test", 16)
    assert test.metainfo["classes"] == ["02691156", "02691157"]
    assert test[0]["label"] == 1
    assert everything(ShapeNet55(tmp_path, "train", 16), "label").tolist() == [0, 1] * 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "not a whole"),
        (lambda path: path.write_bytes(b""), "not a whole"),
        (lambda path: path.write_text("<html>Quota exceeded</html>"), "not a whole"),
        (lambda path: np.save(path, np.array([print], object)), "not a whole"),
        (lambda path: np.save(path, np.full((96, 3), np.nan)), "NaN"),
        (lambda path: np.save(path, np.zeros((96, 2))), r"\(N, 3\)"),
        (lambda path: path.unlink(), "lacks 1 of the 6"),
    ],
)
def test_a_bad_shapenet_file_is_named_and_nothing_is_cached(tmp_path, cache, spoil, message):
    write_shapenet(tmp_path)
    spoil(tmp_path / "shapenet_pc/02691157-train3.npy")
    with pytest.raises(UserError, match=message) as error:
        ShapeNet55(tmp_path, num_points=16)
    assert "02691157-train3.npy" in str(error.value)
    assert not list(cache.rglob("*.npy*"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (dict(data=np.zeros((2, 96, 3)), label=[0, 3]), "label 3"),
        (dict(data=np.zeros((2, 96, 3)), label=[0]), "2 shapes but 1 labels"),
        (dict(data=np.zeros((2, 96, 3))), "`data` and `label`"),
    ],
)
def test_a_bad_modelnet_file_is_named(tmp_path, content, message):
    write_modelnet(tmp_path / "m")
    with h5py.File(tmp_path / "m/ply_data_train1.h5", "w") as file:
        file.update(content)
    with pytest.raises(UserError, match=rf"ply_data_train1\.h5.*{message}"):
        ModelNet40(tmp_path / "m", num_points=16)


def test_the_validation_cut_is_stratified_and_apart():
    train, fit, val, test = (SyntheticObjects(s, 200, 8) for s in ("train", "fit", "val", "test"))
    assert everything(val, "label").bincount().tolist() == [2] * 10
    shapes = [{cloud.numpy().tobytes() for cloud in everything(d)} for d in (train, fit, val, test)]
    assert shapes[1] | shapes[2] == shapes[0] and len(shapes[0]) == 200
    assert not shapes[1] & shapes[2] and not shapes[0] & shapes[3]


def test_a_fraction_keeps_that_share_of_each_class_and_grows_by_adding(tmp_path):
    write_modelnet(tmp_path / "m")  # 5, 4 and 3 shapes
    least, half, whole = (
        ModelNet40(tmp_path / "m", num_points=8, fraction=f) for f in (0.01, 0.6, 1)
    )
    counts = [everything(each, "label").bincount().tolist() for each in (least, half, whole)]
    assert counts == [[1, 1, 1], [3, 2, 2], [5, 4, 3]]
    assert set(least.rows) < set(half.rows) < set(whole.rows)
    with pytest.raises(UserError, match="at most 1, got 10"):
        ModelNet40(tmp_path / "m", num_points=8, fraction=10)


@needs_real_modelnet
def test_the_real_modelnet40():
    train, test = (ModelNet40(REAL_MODELNET, split) for split in ("train", "test"))
    assert (len(train), len(test), train.metainfo["up"]) == (9843, 2468, "z")
    bottles = everything(test)[
        everything(test, "label") == test.metainfo["classes"].index("bottle")
    ]
    assert len(bottles) == 100 and bottles.std(1).mean(0).argmax() == 2  # they stand upright
