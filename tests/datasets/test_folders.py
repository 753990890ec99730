"""The user's own folders: their splits, classes and labels."""

import os

import numpy as np
import pytest
import torch

from mpp.datasets import ObjectFolder, PartFolder, SceneFolder
from mpp.datasets.fitting import fit_object
from mpp.datasets.folders.tree import FileTree, listing_once
from mpp.datasets.synthetic.rooms import sample_room
from mpp.errors import UserError
from mpp.io.reading import read_points
from mpp.io.results import record_result
from tests.support import TWO_TRIANGLES

RANDOM = np.random.RandomState(0)


def put(root, name, content=None):
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    content = RANDOM.rand(20, 3) if content is None else content
    if isinstance(content, str):
        path.write_text(content)
    elif isinstance(content, bytes):
        path.write_bytes(content)
    elif path.suffix == ".npy":
        np.save(path, content)
    else:
        np.savetxt(path, content, fmt="%s")
    return path


def fill(root, *names):
    for name in names:
        put(root, name)
    return str(root)


def names(dataset):
    return [dataset.tree.names[row] for row in dataset.rows]


def held_out(root, by_class=False):
    tree = FileTree(str(root), by_class=by_class)
    return {tree.names[row] for row in tree.select("test")[1]}


def test_mixed_files_are_served_as_prediction_prepares_them(tmp_path):
    files = [
        put(tmp_path, "train/a.off", TWO_TRIANGLES),
        put(tmp_path, "train/deep/b.npy", RANDOM.rand(500, 3) + 5e6),
        put(tmp_path, "train/deep/c.xyz", RANDOM.rand(7, 3) * 1000),
    ]
    put(tmp_path, "train/deep/c.txt", np.zeros(7, int))  # labels
    put(tmp_path, "work_dirs/run/picture.npy")
    shapes = ObjectFolder(str(tmp_path), labelled=False, num_points=32)
    expected = np.stack([fit_object(read_points(file), 32).points for file in files])
    assert len(shapes) == 3
    assert np.array_equal(shapes.get_batch([0, 1, 2])["points"], expected)


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("{}/train", "{}/TEST"),
        ("Training/{}", "test/{}"),
        ("train/{}", "Validation/{}"),
        ("train/{}", "eval/{}"),
        ("train_data/{}", "testset/{}"),
        ("train_scans/{}", "test_scans/{}"),
    ],
)
def test_the_users_split_is_kept_even_with_a_class_named_train(tmp_path, train, test):
    training = [f"{train.format(kind)}/{i}.npy" for kind in ("car", "train") for i in range(2)]
    root = fill(tmp_path, *training, f"{test.format('train')}/9.npy")
    assert names(ObjectFolder(root, num_points=8)) == training
    scored = ObjectFolder(root, "test", num_points=8)
    assert (scored.metainfo["classes"], len(scored), scored[0]["label"]) == (["car", "train"], 1, 1)


def test_the_users_validation_files_are_never_trained_on(tmp_path):
    root = fill(tmp_path, *(f"{s}/{c}/0.npy" for s in ("train", "valid", "test") for c in "ab"))
    training, val = (ObjectFolder(root, split, num_points=8) for split in ("train", "val"))
    assert (training.split, names(training)) == ("fit", ["train/a/0.npy", "train/b/0.npy"])
    assert names(val) == ["valid/a/0.npy", "valid/b/0.npy"]


def test_a_made_split_is_stratified_shared_with_pretraining_and_stays_as_files_come(tmp_path):
    sizes = {"car": 60, "bus": 2, "train": 3, "van": 1}
    fill(tmp_path, *(f"{kind}/{i}.npy" for kind, size in sizes.items() for i in range(size)))
    before = held_out(tmp_path, by_class=True)
    counts = {kind: sum(name.startswith(kind) for name in before) for kind in sizes}
    assert 6 <= counts["car"] <= 18 and counts["train"] in (1, 2)
    assert (counts["bus"], counts["van"]) == (1, 0)
    assert held_out(tmp_path) >= before
    fill(tmp_path, *(f"{kind}/new{i}.npy" for kind in ("car", "bus") for i in range(30)))
    assert {name for name in held_out(tmp_path, by_class=True) if "new" not in name} <= before


def test_a_made_split_is_the_same_from_any_root_and_keeps_copies_together(tmp_path):
    for kind in range(12):  # so small that some have no file but a forced one to hold out
        for index in range(3):
            file = put(tmp_path, f"labelled/{kind}/{index}.npy")
            put(tmp_path, f"labelled/{kind}/{index} (copy).npy", file.read_bytes())
            put(tmp_path, f"labelled/{kind}/{index}.xyz", np.load(file))
    fill(tmp_path, *(f"more/{index}.npy" for index in range(9)))
    scored = held_out(tmp_path / "labelled", by_class=True)
    assert {f"labelled/{name}" for name in scored} == {n for n in held_out(tmp_path) if n[0] == "l"}
    objects = {name[: name.index("/") + 2] for name in scored}
    assert 12 <= len(objects) <= 24 and len(scored) == 3 * len(objects)


def test_a_test_knows_training_files_that_were_saved_anew_and_no_strangers(tmp_path):
    def scored(root, fingerprints):
        tree = FileTree(str(root), {"fingerprints": fingerprints})
        return {tree.names[row][:-4] for row in tree.select("test")[1]}

    known = FileTree(fill(tmp_path / "a", *(f"{i}.npy" for i in range(12)))).fingerprints()
    fill(tmp_path / "b", *(f"{i}.xyz" for i in range(12)))
    assert scored(tmp_path / "b", known) == {name[:-4] for name in held_out(tmp_path / "a")}
    assert len(scored(fill(tmp_path / "c", "0.npy", "1.npy"), known)) == 2
    assert len(scored(tmp_path / "a", [])) == 12  # as for a zoo model


def test_the_users_lists_are_the_split(tmp_path):
    root = fill(tmp_path, *(f"{kind}/{kind}{i}.npy" for kind in "ab" for i in range(3)))
    put(tmp_path, "test.txt", "a1\nb\\b1\n")
    assert held_out(root) == {"a/a1.npy", "b/b1.npy"} and len(ObjectFolder(root, num_points=8)) == 4
    put(tmp_path, "train.txt", "a0.npy\n/old/place/b/b0.npy\n")
    training = ObjectFolder(root, num_points=8)
    assert names(training) == ["a/a0.npy", "b/b0.npy"] and "2 unlisted" in training.origin
    for entry, message in {"a/b2.npy": "no cloud", "a1.npy": "in both"}.items():
        put(tmp_path, "val.txt", entry)
        with pytest.raises(UserError, match=message):
            FileTree(root)


def test_results_and_notes_are_neither_clouds_nor_labels_and_classes_stay_classes(tmp_path):
    kinds = ["test_tube", "train", "train_station"]
    root = fill(tmp_path, *(f"{kind}/points/0.xyz" for kind in kinds), "out/0.npy", "train/1.glb")
    put(tmp_path, "train/points/0.npy", np.zeros(20, int))
    put(tmp_path, "train/notes.txt", "Scanned on 2026-01-04, in 3 passes.")
    for folder in "out", "train/points":
        record_result(tmp_path / folder / "0.npy")
    shapes = ObjectFolder(root, num_points=8)
    assert (shapes.metainfo["classes"], len(shapes), shapes.tree.sidecars) == (kinds, 3, [])
    assert shapes.origin.endswith("skipped: 1 .glb, 1 .txt)")


def test_scans_in_a_folder_each_are_split_too(tmp_path):
    fill(tmp_path, *(f"room{i}/scan.npy" for i in range(4)))
    assert 1 <= len(held_out(tmp_path)) <= 3


def test_a_pack_follows_files_that_only_their_folders_tell_apart(tmp_path, cache):
    root = tmp_path / "data"
    for kind in "ab":
        os.utime(put(root, f"train/{kind}/0.npy"), ns=(0, 0))
    first = ObjectFolder(str(root), num_points=8)[0]["points"]
    (root / "train/a").rename(root / "train/z")
    moved = ObjectFolder(str(root), num_points=8)
    assert moved.metainfo["classes"] == ["b", "z"] and torch.equal(moved[1]["points"], first)
    put(root, "train/z/0.npy")
    assert not torch.equal(ObjectFolder(str(root), num_points=8)[1]["points"], first)
    assert len(list(cache.rglob("*.npy"))) == 1


def test_every_bad_file_of_every_split_is_named(tmp_path):
    root = fill(tmp_path, "a/train/0.npy", "b/train/0.npy")
    for name in "a/train/cut.ply", "b/test/junk.txt":
        put(tmp_path, name, "1 2 3\n4 5")
    with pytest.raises(UserError, match=r"(?s)2 of the 4 files.*cut\.ply.*junk\.txt"):
        ObjectFolder(root, num_points=8)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["a/0.npy", "a/1.npy"], "only the class 'a'"),
        (["a/0.npy", "b/0.npy", "loose.npy"], r"loose\.npy lies in no class"),
        (["train/a/0.npy", "train/b/0.npy", "test/c/0.npy"], "class 'c', but training has only"),
        ([f"{s}/{c}/{i}.npy" for s in ("train", "extra") for c in "ab" for i in "01"], "unclear"),
        (["train/a/0.npy", "train/b/0.npy", "test/a/0.npy", "extra/a/0.npy"], "unclear"),
        (["a/0.npy", "b/0.npy", "box/deep/0.glb"], r"box would be a class.*0\.glb"),
        (["train/a/0.npy", "train/b/0.npy", "train/box/0.e57"], "box would be a class"),
    ],
)
def test_folders_that_are_no_classes_are_refused(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        ObjectFolder(fill(tmp_path, *files))


POINTS = np.r_[np.eye(3), [[np.nan, 0, 0]], [[1, 1, 1]]]
IDS = np.array([9, 2, -1, 2, 6])


def table(**fields):
    rows = np.c_[POINTS, np.transpose(list(fields.values()))]
    return "\n".join(",".join(map(str, row)) for row in [["x", "y", "z", *fields], *rows])


@pytest.mark.parametrize(
    "files",
    [
        {"a.npy": np.c_[POINTS, IDS]},
        {"a.npy": np.c_[POINTS, POINTS / 2, IDS]},
        {"a.csv": table(scalar_Label=IDS, intensity=IDS * 0)},
        {"a.csv": table(classification=IDS * 0, label=IDS)},
        {"a.npy": POINTS, "a.txt": IDS},
        {"a.txt": POINTS, "a.npy": IDS[:, None]},
        {"a.npy": POINTS, "a.labels": IDS},
        {"points/a.npy": POINTS, "points_label/a.seg": IDS},
        {"scans/day1/a.npy": POINTS, "Labels/day1/a.npy": IDS},
        {"a.npy": POINTS, "labels/a.txt": IDS},
    ],
    ids=" ".join,
)
def test_labels_are_found_and_line_up_with_the_finite_points(tmp_path, files):
    for name, content in files.items():
        put(tmp_path, name, content)
    shapes = PartFolder(str(tmp_path), max_points=4)
    assert len(shapes) == 1 and shapes[0]["point_labels"].tolist() == [2, 0, -1, 1]
    assert np.array_equal(shapes[0]["points"], POINTS[[0, 1, 2, 4]])
    assert shapes.metainfo["label_ids"] == [2, 6, 9]
    assert shapes.metainfo["point_classes"] == ["2", "6", "9"]


def test_labels_may_be_names_or_kittis_and_some_may_be_ignored(tmp_path):
    put(tmp_path, "a.npy", POINTS)
    put(tmp_path, "a.label", "tree\nlow wall\nnoise\nunseen\ntree\n")
    shapes = PartFolder(str(tmp_path), max_points=4, ignore_labels=["noise"])
    assert shapes.metainfo["point_classes"] == ["low wall", "tree"]
    assert shapes[0]["point_labels"].tolist() == [1, 0, -1, 1]
    assert "label_ids" not in shapes.metainfo
    put(tmp_path, "a.label", np.array([7 << 16 | 10, 40, 10, 0, 40], "<u4").tobytes())
    assert PartFolder(str(tmp_path)).metainfo["label_ids"] == [10, 40]


def test_a_blank_label_is_no_class(tmp_path):
    put(tmp_path, "a.csv", "x,y,z,label\n0,0,0,top\n1,0,0,\n0,1,0,side\n")
    assert PartFolder(str(tmp_path), max_points=3)[0]["point_labels"].tolist() == [1, -1, 0]


@pytest.mark.parametrize("ignored", ["2,7", ["unlabelled", 7]])
def test_ignored_labels_may_be_named_and_counted_and_must_exist(tmp_path, ignored):
    root = str(put(tmp_path, "a.npy", np.c_[POINTS, [9, 2, 7, 2, 6]]).parent)
    put(tmp_path, "classes.txt", "unlabelled\nground\nnoise\nwater\n")
    metainfo = PartFolder(root, ignore_labels=ignored).metainfo
    assert metainfo["point_classes"] == ["ground", "water"]
    with pytest.raises(UserError, match="nosie matches no label"):
        PartFolder(root, ignore_labels=["nosie"])
    root = str(put(tmp_path, "new/a.npy", np.c_[POINTS, [9, 2, 9, 2, 6]]).parent)
    scored = PartFolder(root, max_points=4, ignore_labels=ignored, trained=metainfo)
    assert scored[0]["point_labels"].tolist() == [1, -1, 1, 0]


@pytest.mark.parametrize(
    "listing",
    [
        "# in order\nground\ntall tree\nwater\n",
        "9: water\n1 unused\n2,ground\n6 tall tree\n",
        "Class ID,Name\n9,water  # lakes\n2,ground\n6,tall tree\n",
        '"id","name",\n"2.0","ground",\n,,\n"6.0","tall tree",\n"9.0","water",\n',
        "name\tid\nwater\t9\nground: 2\ntall tree 6\n",
    ],
)
def test_classes_txt_names_the_ids(tmp_path, listing):
    put(tmp_path, "a.npy", np.c_[POINTS, IDS])
    put(tmp_path, "classes.txt", listing)
    assert PartFolder(str(tmp_path)).metainfo["point_classes"] == ["ground", "tall tree", "water"]


@pytest.mark.parametrize(
    ("ids", "ignored", "listing", "expected"),
    [
        ([0, 1, 2], [], "a b c d", "a b c"),
        ([1, 2, 3], [], "a b c", "a b c"),
        ([1, 3], [], "a b c", "a c"),
        ([0, 1, 2], [0], "a b", "a b"),
        ([0, 1, 2], [0], "unlabelled a b", "a b"),
        ([0, 1, 2], ["a"], "a b c", "b c"),
        ([1, 2], [], "Void a b", "a b"),
        ([0, 1, 2], [0], "a b noise", "b noise"),  # a name for each label found
        ([0, 1, 3], [0], "a b c", "b c"),
        ([1, 2, 255], [255], "a b c", "a b"),
        ([0, 1, 2], [0], "a b c d", None),  # from 0 or from 1, with absent classes
        ([1, 2], [], "a b c", None),
        ([0, 1, 2], [], "a b", None),
    ],
)
def test_a_list_without_numbers_must_have_one_meaning(tmp_path, ids, ignored, listing, expected):
    put(tmp_path, "a.npy", np.c_[RANDOM.rand(3 * len(ids), 3), ids * 3])
    put(tmp_path, "classes.txt", listing.replace(" ", "\n"))
    if expected:
        shapes = PartFolder(str(tmp_path), ignore_labels=ignored)
        assert shapes.metainfo["point_classes"] == expected.split()
    else:
        with pytest.raises(UserError, match=r"classes\.txt .* Start each line with its label"):
            PartFolder(str(tmp_path), ignore_labels=ignored)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.npy": np.c_[POINTS, IDS, IDS, IDS]}, r"a\.npy: It has no labels"),  # colours
        ({"a.csv": table(label=IDS, part=IDS)}, "label, part could be"),
        ({"a.csv": table(label=IDS / 2)}, r"a\.csv: It has the label -0\.5"),
        ({"a.csv": table(label=IDS * 100)}, "--ignore-labels -100"),
        ({"a.csv": table(label=IDS * 0)}, "have 1 different"),
        ({"a.npy": POINTS, "a.seg": IDS[:4]}, r"a\.seg has 4 labels for 5 points"),
        ({"a.npy": POINTS, "a.seg": IDS, "a.txt": IDS}, "Keep one"),
        ({"a.csv": table(label=IDS), "classes.txt": "2 a\n6 b"}, r"a\.csv has the label 9"),
        ({"a.csv": table(label=IDS), "classes.txt": "a\nb\nc\nd"}, "Start each line"),
        ({"a.csv": table(label=IDS), "classes.txt": "2 a\nb\n9 c"}, "every line, or on none"),
        ({"a.npy": np.c_[POINTS, POINTS, IDS, IDS + 1]}, "column_7, column_8.*--label-field"),
        ({"a.npy": POINTS, "a.labels": np.c_[IDS, IDS]}, "several numbers.*--label-field"),
        ({"a.csv": table(label=IDS), "b.csv": table(classification=IDS * 0)}, r"b\.csv: It has no"),
        ({"a.csv": table(label=IDS), "b.csv": table(classification=IDS)}, r"b\.csv has only"),
    ],
)
def test_doubtful_labels_are_refused(tmp_path, files, message):
    for name, content in files.items():
        put(tmp_path, name, content)
    with pytest.raises(UserError, match=message):
        PartFolder(str(tmp_path))


def test_a_labelled_mesh_is_sampled_and_takes_its_nearest_vertices_labels(tmp_path):
    put(tmp_path, "a.off", "OFF 6 2 0\n0 0 0\n1 0 0\n0 1 0\n0 0 5\n1 0 5\n0 1 5\n3 0 1 2\n3 3 4 5")
    put(tmp_path, "a.seg", [1, 1, 1, 2, 2, 2])
    shape = PartFolder(str(tmp_path), max_points=100)[0]
    assert len(shape["points"].unique(dim=0)) == 100
    assert torch.equal(shape["point_labels"] == 1, shape["points"][:, 2] == 5)


def test_a_named_field_settles_a_doubt(tmp_path):
    put(tmp_path, "a.csv", table(label=IDS, part=IDS % 2))
    assert PartFolder(str(tmp_path), label_field="part").metainfo["label_ids"] == [0, 1]


def test_a_lone_scan_is_cut_into_strips_in_metres_with_survey_precision(tmp_path):
    along = RANDOM.permutation(100)  # centimetres, from y = 5,000 km
    put(tmp_path, "a.npy", np.c_[along % 7, along + 5e8, along % 3, along % 2])
    for split, wanted in {"train": range(80), "val": range(70, 80), "test": range(80, 100)}.items():
        points, labels = SceneFolder(str(tmp_path), split, units="cm").load(0)
        found = ((points[:, 1] - 5e6) * 100).round()
        assert sorted(found) == list(wanted) and np.array_equal(labels, found % 2)


def test_a_folder_of_rooms_in_feet_or_on_their_side_needs_the_flag_and_one_hall_does_not(tmp_path):
    def write(folder, changes):
        for seed, change in enumerate(changes):
            room = sample_room(5000, np.random.default_rng(seed))
            put(tmp_path, f"{folder}/{seed}.npy", np.c_[change(room.points), room.labels])
        return str(tmp_path / folder)

    def to_feet(points):
        return points / 0.3048

    feet, lying = write("feet", [to_feet] * 3), write("lying", [lambda p: p[:, [1, 2, 0]]] * 3)
    for root, message, flag in (
        (feet, "--units ft", {"units": "ft"}),
        (lying, "--up y", {"up": "y"}),
    ):
        with pytest.raises(UserError, match=rf"0\.npy: .*{message}"):
            SceneFolder(root)
        assert 2.3 < np.ptp(SceneFolder(root, **flag).load(0).points[:, 2]) < 3.1
    assert SceneFolder(write("hall", [to_feet, np.array, np.array])).names


def test_a_run_lists_its_folder_once_whatever_files_come(tmp_path):
    root = fill(tmp_path, "train/0.npy", "test/0.npy")
    with listing_once():
        ObjectFolder(root, labelled=False, num_points=8)
        fill(tmp_path, "test/1.npy")
        assert len(ObjectFolder(root, "test", False, 8)) == 1
    assert len(ObjectFolder(root, "test", False, 8)) == 2


@pytest.mark.parametrize("points", [np.ones((9, 3)), np.c_[RANDOM.rand(9, 2), np.zeros(9)]])
def test_an_object_of_one_spot_or_flat_stays_finite(tmp_path, points):
    put(tmp_path, "a.npy", points)
    assert ObjectFolder(str(tmp_path), labelled=False, num_points=4)[0]["points"].abs().max() <= 1
