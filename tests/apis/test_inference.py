"""The zoo's models on files and arrays, through Python and the commands."""

import csv
import errno
import json
import os
import re
import shutil
import sys
from pathlib import Path

import h5py
import laspy
import numpy as np
import pypcd4
import pytest
import torch
import trimesh
from scipy.spatial.distance import cdist

import mpp
from mpp.apis.inference import load_inferencer
from mpp.cli import main
from mpp.datasets import SyntheticObjects
from mpp.engine.runner import Runner
from mpp.errors import UserError
from mpp.io.cloud import Cloud
from mpp.zoo import find_weights
from tests.support import MICRO_MODEL, save_random, table_mesh, write_modelnet

CLASSIFIER, ENCODER = "tiny_cls_modelnet40", "tiny_mpp_modelnet40"


def run(*arguments):
    main(list(map(str, arguments)))


@pytest.fixture(scope="module")
def shapes():
    """Six clouds of 1,024 points."""
    return SyntheticObjects("test", 6, 1024).get_batch(range(6))["points"].double().numpy()


@pytest.fixture(scope="module")
def extractor():
    return mpp.FeatureExtractor(ENCODER, device="cpu")


def features(extractor, inputs, **options):
    return np.stack([result["features"] for result in extractor(inputs, **options)])


def test_a_table_is_a_table_whichever_way_up_it_is_given(tmp_path):
    table_mesh().export(tmp_path / "table.stl")
    result = mpp.inference_model(CLASSIFIER, tmp_path / "table.stl")
    assert result["pred_class"] == "table" and result["pred_scores"].sum() == pytest.approx(1)
    assert result["pred_score"] == result["pred_scores"][result["pred_label"]]
    points = mpp.read_points(tmp_path / "table.stl").sample(1024)
    y_up = points[:, [0, 2, 1]] * (1, 1, -1)
    upright, ignored = mpp.inference_model(CLASSIFIER, [points, y_up])
    turned = mpp.inference_model(CLASSIFIER, y_up, up="y")
    assert turned["pred_scores"] == pytest.approx(upright["pred_scores"], abs=1e-5)
    assert ignored["pred_class"] != "table"


def test_files_get_what_the_model_gives_a_data_sets_batch(shapes):
    model = mpp.get_model(CLASSIFIER, pretrained=True)
    with torch.no_grad():
        expected = model.test_step({"points": torch.from_numpy(shapes)})
    samples = mpp.ClassificationInferencer(model)(shapes, return_datasamples=True, batch_size=4)
    for sample, plain in zip(samples, expected, strict=True):
        assert sample.pred_scores == pytest.approx(plain["pred_scores"].numpy(), abs=1e-5)
        assert sample.pred_class == model.dataset_meta["classes"][plain["pred_label"]]


def test_a_dense_shape_is_thinned_and_normalised_as_its_data_set_does_it(tmp_path):
    clouds = write_modelnet(tmp_path / "data", points=3000)["test"]
    dataset = dict(type="ModelNet40", data_root=str(tmp_path / "data"), split="test")
    (batch,) = Runner.build_dataloader(dict(dataset=dataset, batch_size=4))
    model = mpp.get_model(CLASSIFIER, pretrained=True)
    with torch.no_grad():
        expected = torch.stack([sample["pred_scores"] for sample in model.test_step(batch)])
    found = [each["pred_scores"] for each in mpp.inference_model(model, clouds, up="y")]
    assert np.array(found) == pytest.approx(expected.numpy(), abs=1e-4)


def test_colours_and_other_fields_change_no_answer(extractor, shapes):
    coloured = Cloud(shapes[0], dict.fromkeys(("red", "green", "blue"), np.arange(1024) % 256))
    assert (features(extractor, coloured) == features(extractor, shapes[0])).all()


@pytest.mark.parametrize("size", [3, 32, 1024, 3000, 20000])
def test_features_ignore_the_batch_the_run_the_unit_and_the_offset(extractor, shapes, size):
    cloud = np.random.default_rng(size).normal(size=(size, 3))
    moved = [
        cloud * 1e-4,
        cloud * 2540,
        cloud + np.array([4e5, 5e6, 300]),
        np.vstack([[np.inf] * 3, cloud]),
    ]
    (alone,), together = features(extractor, cloud), features(extractor, [*shapes, *moved])
    torch.manual_seed(1), np.random.seed(1)
    assert (features(extractor, cloud) == alone).all()
    assert np.abs(together[6:] - alone).max() < 1e-4 < 0.1 < np.abs(together[0] - alone).max()


def test_an_object_keeps_its_shape_where_its_axes_have_different_units(shapes):
    extractor = mpp.FeatureExtractor(ENCODER, patch_features=True)
    plain, mixed = extractor([shapes[0], Cloud(shapes[0] * (1, 1, 1000), unit=(1, 1, 0.001))])
    assert mixed["features"] == pytest.approx(plain["features"], abs=1e-4)
    assert mixed["patch_centres"] / (1, 1, 1000) == pytest.approx(plain["patch_centres"], abs=1e-6)
    with pytest.raises(UserError, match="degrees"):
        extractor(Cloud(shapes[0], unit=(np.nan, np.nan, 1)))


def test_one_cloud_in_every_format_and_spelling_gives_the_same_features(
    extractor, shapes, tmp_path
):
    points = (shapes[0] * 512).round() / 512  # which every format holds exactly
    single, cloud = points.astype(np.float32), trimesh.PointCloud(points)
    cloud.export(tmp_path / "binary.ply"), cloud.export(tmp_path / "text.ply", encoding="ascii")
    for encoding in pypcd4.Encoding.BINARY, pypcd4.Encoding.BINARY_COMPRESSED:
        pypcd4.PointCloud.from_xyz_points(single).save(tmp_path / f"{encoding.name}.pcd", encoding)
    header = laspy.LasHeader()
    header.scales, header.offsets = np.full(3, 1 / 512), np.array([5e5, 4e6, 0])
    survey = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(1024, header=header))
    survey.xyz = points + survey.header.offsets
    survey.write(tmp_path / "a.las"), survey.write(tmp_path / "a.laz")
    np.save(tmp_path / "a.npy", points), np.savez(tmp_path / "a.npz", points=single)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["data"] = single
    np.c_[single, np.full(len(single), 0.5, np.float32)].tofile(tmp_path / "a.bin")
    rows = "\n".join(" ".join(f"{value:.9f}" for value in point) for point in points)
    reordered = "\n".join(f"{i}\t{z}\t{x}\t{y}" for i, (x, y, z) in enumerate(points.tolist()))
    texts = {
        "a.xyz": rows,
        "a.obj": "v " + rows.replace("\n", "\nv "),
        "a.off": f"OFF\n1024 0 0\n{rows}",
        "count.pts": f"1024\n{rows}",
        "header.CSV": "\ufeffX,Y,Z\r\n" + rows.replace(" ", ",").replace("\n", "\r\n"),
        "german.csv": "x;y;z\n" + rows.replace(" ", ";").replace(".", ","),
        "title.txt": "Scan of 4 May\n\n//X Y Z\n" + rows.replace("\n", "\n\n"),
        "order.txt": f"id\tz\tx\ty\n{reordered}",
    }
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode())
    vectors = features(extractor, tmp_path)
    assert len(vectors) == 18 and np.abs(vectors - features(extractor, points)).max() < 1e-4


def test_one_mesh_in_every_format_gives_the_same_features(extractor, tmp_path):
    for name in "a.off", "b.obj", "c.stl", "d.ply":
        table_mesh().export(tmp_path / name)
    table_mesh().apply_scale(25.4).apply_translation([100, 0, 7]).export(tmp_path / "e.off")
    vectors = features(extractor, f"{tmp_path}/*")
    assert len(vectors) == 5 and np.abs(vectors - vectors[0]).max() < 1e-4


def test_weights_go_to_the_best_device_and_a_given_model_stays(monkeypatch):
    monkeypatch.setattr("mpp.apis.inference.base.pick_device", lambda _: torch.device("meta"))
    assert next(load_inferencer(CLASSIFIER).model.parameters()).is_meta
    assert next(load_inferencer(mpp.get_model(CLASSIFIER)).model.parameters()).is_cpu


def test_arrays_tensors_and_lists_are_alike(extractor, shapes):
    expected = features(extractor, shapes[:1])
    with_normals = np.hstack([shapes[0], shapes[1]])
    for given in torch.tensor(shapes[0], requires_grad=True), shapes[0].tolist(), with_normals:
        assert (features(extractor, given) == expected).all()
    assert features(extractor, torch.tensor(shapes).bfloat16()).shape == (6, 256)
    with pytest.raises(UserError, match="Input 1"):
        extractor([shapes[0], np.full((9, 3), np.nan)])
    with pytest.raises(UserError, match="needs a Classifier, and this is a PointMPP"):
        mpp.ClassificationInferencer(ENCODER)


BOX = np.random.default_rng(0).random((200, 3))
BAD_CLOUDS = {
    "empty": (BOX[:0], "no points"),
    "nan": (BOX * np.nan, "is finite"),
    "flat": (BOX[:, :2], r"\(N, 3\) numbers"),
    "same": (BOX * 0 + 7, "no shape"),
    "two": (BOX[:2], "no shape"),
    "stray": (np.vstack([BOX, [-3.4e38] * 3]), "stray points"),  # a mark for "no data"
}


def test_a_bad_array_is_named(extractor):
    others = [([[1, 2, 3], [1, 2]], "Cannot use"), (Cloud(BOX * np.nan), "no finite point")]
    for cloud, message in [*BAD_CLOUDS.values(), *others]:
        with pytest.raises(UserError, match=f"Input 1: .*{message}"):
            extractor([BOX, cloud])


def test_bad_files_are_named_and_lose_no_others_result(tmp_path, capsys):
    for name, (cloud, _) in BAD_CLOUDS.items():
        np.save(tmp_path / f"{name}.npy", cloud)
    np.save(tmp_path / "a.npy", BOX), np.save(tmp_path / "z.npy", BOX * 1e-30)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "a.npy").read_bytes()[:-8])
    with pytest.raises(SystemExit, match="1"):
        run("predict", CLASSIFIER, tmp_path, "--out", tmp_path / "classes.json")
    errors = capsys.readouterr().err
    for name, (_, message) in (BAD_CLOUDS | {"cut": (None, "")}).items():
        assert re.search(rf"{name}\.npy.*{message}", errors)
    first, last = json.loads((tmp_path / "classes.json").read_text())
    assert last["pred_scores"] == pytest.approx(first["pred_scores"], abs=1e-4)


def test_an_answer_that_is_not_finite_is_a_failure_of_its_file_alone(tmp_path, capsys):
    micro = {key: MICRO_MODEL[key] for key in ("grouper", "backbone")}
    weights = save_random(tmp_path / "w.pth", "mpp/finetune_scanobjectnn_objbg", {}, **micro)
    np.save(tmp_path / "far.npy", BOX * 1e30), np.save(tmp_path / "near.npy", BOX)
    with pytest.raises(SystemExit, match="1"):
        run("predict", weights, tmp_path, "--json")
    out, err = capsys.readouterr()
    assert "far.npy: The model's answer is not finite" in err
    assert json.loads(out)["file"].endswith("near.npy")


COMMANDS = {
    "csv": "predict {weights} {cloud} --out {out}",
    "npz": "embed {weights} {cloud} --out {out}",
    "ply": "show {cloud} --model {weights} --out {out}",
    "onnx": "export {weights} {out}",
}


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_harmful_or_unwritable_output_is_refused_before_the_work(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(find_weights(CLASSIFIER), f"w.{kind}")
    Path("w.safetensors").symlink_to(f"w.{kind}")
    Path(f"cloud.{kind}").write_text("never read")
    Path(f"hard.{kind}").hardlink_to(f"cloud.{kind}")
    Path(f"folder.{kind}/predictions.csv").mkdir(parents=True)
    refused = {f"w.{kind}": "replace the input w.safe", f"folder.{kind}": "it is a folder"}
    refused[f"cloud.{kind}/new/a.{kind}"] = "Cannot write .* Not a directory"
    if kind != "onnx":
        refused |= dict.fromkeys((f"hard.{kind}", f"new/../cloud.{kind}"), "replace the input cl")
    before = sorted(tmp_path.rglob("*"))
    for out, message in refused.items():
        line = COMMANDS[kind].format(weights="w.safetensors", cloud=f"cloud.{kind}", out=out)
        with pytest.raises(SystemExit, match=message):
            run(*line.split())
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("kind", ["csv", "npz", "ply"])
def test_a_full_disk_is_named_and_the_earlier_output_survives(kind, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    np.save(cloud := tmp_path / "a.npy", BOX)
    (out := tmp_path / f"out.{kind}").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SystemExit, match="No space left") as stop:
        run(*COMMANDS[kind].format(weights=CLASSIFIER, cloud=cloud, out=out).split())
    assert out.name in str(stop.value)
    assert out.read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="which has no such file names")
def test_names_stay_text_in_the_terminal_and_the_table(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save(name := '@a\x1b[2J\n",=1.npy', BOX)
    Path("b\x1b[2J.npy").touch()
    model = mpp.get_model(CLASSIFIER, pretrained=True)
    model.dataset_meta["classes"] = ["=cmd\r\x07"] * 40
    monkeypatch.setattr("mpp.apis.inference.as_model", lambda *_: model)
    with pytest.raises(SystemExit, match="1"):
        run("predict", "any", ".", "--out", "classes.csv")
    out, err = capsys.readouterr()
    assert out.startswith(r'@a\x1b[2J\n",=1.npy: =cmd\r\x07 ') and r"b\x1b[2J.npy" in err
    with Path("classes.csv").open(newline="") as table:
        (row,) = csv.DictReader(table)
    assert (row["file"], row["pred_class"]) == (f"'{name}", "'=cmd\r\x07")


def test_embed_saves_the_good_files_with_their_patches_and_points(shapes, tmp_path, capsys):
    cloud = np.insert(shapes[0] * 7 + 5e6, 3, np.nan, 0)
    np.save(tmp_path / "a.npy", cloud), np.save(tmp_path / "c.npy", shapes[1, :100])
    (tmp_path / "b.ply").write_text("<html>")
    for _ in range(2):  # the first run's result is no input to the second
        with pytest.raises(SystemExit, match="1"):
            run(
                "embed",
                ENCODER,
                tmp_path,
                "--out",
                tmp_path / "f.npz",
                "--patches",
                "--points",
                "--up",
                "x",
            )
        assert capsys.readouterr().err.count("mpp: error") == 1
    saved = np.load(tmp_path / "f.npz")
    assert saved["files"].tolist() == [str(tmp_path / "a.npy"), str(tmp_path / "c.npy")]
    patches, centres = saved["patch_features"][0], saved["patch_centres"][0]
    assert saved["features"][0] == pytest.approx(np.r_[patches.mean(0), patches.max(0)], abs=1e-5)
    gaps = np.nan_to_num(cdist(centres, cloud), nan=np.inf)
    assert gaps.min(1).max() < 1e-5
    assert saved["point_features_0"][gaps.argmin(1)] == pytest.approx(patches, abs=1e-3)
    assert np.isnan(saved["point_features_0"][3]).all() and len(saved["point_features_1"]) == 100


def test_predict_prints_and_tabulates_classes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table_mesh().export("=1+1.off")
    for _ in range(2):
        run("predict", CLASSIFIER, ".", "--json", "--out", "classes.csv")
        printed = json.loads(capsys.readouterr().out)
    assert (printed["file"], printed["pred_class"]) == ("=1+1.off", "table")
    (row,) = csv.DictReader((tmp_path / "classes.csv").read_text().splitlines())
    assert (row["file"], float(row["pred_score"])) == ("'=1+1.off", printed["pred_score"])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only Unicode names")
def test_an_empty_folder_or_a_name_in_latin_1_does_not_stop_the_rest(shapes, tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    np.save(file := tmp_path / os.fsdecode(b"caf\xe9.npy"), shapes[0])
    with pytest.raises(SystemExit, match="1"):
        run("predict", CLASSIFIER, tmp_path / "empty", file, file, "--out", tmp_path / "a.csv")
    assert "Found no point clouds" in capsys.readouterr().err
    assert (tmp_path / "a.csv").read_bytes().count(b"caf\xe9.npy") == 1


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict tiny_cls_modelnet a.npz", f"Did you mean '{CLASSIFIER}'"),
        (f"predict {CLASSIFIER} a.npz --out a.ply", "writes csv, json, and not 'ply'"),
        (f"predict {CLASSIFIER} a.csv --out a.csv", "would replace the input"),
        (f"predict {CLASSIFIER} a.npz --min-score 1", "takes no --min-score"),
        (f"predict {CLASSIFIER} *.ply", "Found no point clouds"),
        (f"predict {CLASSIFIER} a.npz --custom-imports ./mine.py", "No module named 'mine'"),
        (f"embed {ENCODER} . --out a.npz", "would replace the input"),
        (f"embed {ENCODER} a.npz --out f.npy", "should be F.npz"),
        (f"embed {ENCODER} absent.ply --out a.npz", "was not written"),
    ],
)
def test_a_mistake_is_named_and_harms_nothing(shapes, tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    np.savez("a.npz", points=shapes[0])
    with pytest.raises(SystemExit, match=message):
        run(*command.split())
    assert (np.load("a.npz")["points"] == shapes[0]).all() and len(list(tmp_path.iterdir())) == 1
