"""A model sees a file as it saw its training data: on the unit sphere, or as stored."""

import json

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

import mpp
from mpp.apis.export.pipelines import build_pipeline
from mpp.apis.models import stored_model
from mpp.cli import main
from mpp.engine.runner import Runner
from mpp.io.cloud import Cloud
from tests.support import (
    MICRO_MODEL,
    random_clouds,
    save_random,
    write_pointda,
    write_scanobjectnn,
)

MICRO = {key: MICRO_MODEL[key] for key in ("grouper", "backbone")}
SCANS = "mpp/finetune_scanobjectnn_objbg"


def scans(root):
    return write_scanobjectnn(root, points=2048)["OBJ-BG", "test"]


def domains(root):
    return write_pointda(root, points=1024)


def folder(root):
    for name, cloud in zip("ab", clouds := 30 * random_clouds(2, 1024) + 9, strict=True):
        for split in "train", "test":
            (root / split / name).mkdir(parents=True)
            np.save(root / split / name / "0.npy", cloud)
    return clouds


@pytest.mark.parametrize(
    ("config", "write", "steps"),
    [
        (SCANS, scans, {}),
        ("maskpoint/finetune_scanobjectnn_objbg", scans, {}),
        ("mpp/pointda_modelnet", domains, {}),
        # Here the data set normalises, and the model does not.
        (
            "mpp/finetune_folder",
            folder,
            dict(transforms=[dict(type="SamplePoints", num_points=1024)]),
        ),
    ],
)
@torch.no_grad()
def test_a_test_shape_as_a_file_gets_the_tests_scores(config, write, steps, tmp_path, capsys):
    clouds = write(root := tmp_path / "data")
    cfg = mpp.load_config(config, {"test_dataloader.dataset.data_root": str(root)})
    loader = Runner.build_dataloader(cfg.test_dataloader)
    meta = loader.dataset.metainfo
    head = dict(num_classes=len(meta["classes"]), hidden=(8,))
    weights = save_random(
        tmp_path / "w.pth", config, meta, **MICRO, head=head, data_preprocessor=steps
    )
    model = stored_model(weights)
    expected = model.test_step(next(iter(loader)))[0]["pred_scores"].numpy()

    np.save(tmp_path / "shape.npy", clouds[0])
    main(["predict", str(weights), str(tmp_path / "shape.npy"), "--json"])
    out, err = capsys.readouterr()
    assert json.loads(out)["pred_scores"] == pytest.approx(expected, abs=1e-5)
    assert ("own size and place" in err) == (write is scans)

    pipeline = build_pipeline(model, meta["up"])
    points = torch.from_numpy(clouds[:1])
    points = points[:, mpp.ops.farthest_point_sample(points, pipeline.num_points)[0]]
    assert pipeline(points)[0][0].numpy() == pytest.approx(expected, abs=1e-5)


def test_a_model_of_stored_scans_takes_metres_and_answers_in_the_files_unit(tmp_path):
    weights = save_random(tmp_path / "w.pth", SCANS, {}, **MICRO)
    (cloud,) = random_clouds(1, 3000).astype(float) + 2
    plain, stated, larger = mpp.FeatureExtractor(weights)(
        [cloud, Cloud(cloud * 100, unit=(0.01,) * 3), cloud * 2]
    )
    (told,) = mpp.FeatureExtractor(weights, units="mm", patch_features=True)(cloud * 1000)
    for same in stated, told:
        assert same["features"] == pytest.approx(plain["features"], abs=1e-4)
    assert np.abs(larger["features"] - plain["features"]).max() > 0.01
    assert cdist(told["patch_centres"], cloud * 1000).min(1).max() < 0.01
