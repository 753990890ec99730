"""Graphs run in onnxruntime, against `mpp predict` and plain NumPy. Each export takes seconds."""

import json
import os
import sys
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
import pytest
import torch

import mpp
from mpp import ops
from mpp.apis.export import export_onnx
from mpp.apis.export.pipelines import build_pipeline
from mpp.apis.inference import FeatureExtractor
from mpp.apis.models import stored_model
from mpp.cli import main
from mpp.errors import UserError
from tests.support import MICRO_MODEL, ROOT, random_clouds, save_random

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
tracing = pytest.importorskip("mpp.apis.export.tracing")

MICRO = dict(grouper=MICRO_MODEL["grouper"], backbone=MICRO_MODEL["backbone"] | dict(depth=1))
SMALL_HEAD = dict(local=(8,), hidden=(8, 8))


def drawing(kind, up="z"):
    return dict(up=up, transforms=[dict(type=kind, num_points=64)])


def save_classifier(path):
    """Trained on y-up files, which its data set normalised."""
    changes = dict(data_preprocessor=drawing("SamplePoints"), head=dict(num_classes=3, hidden=(8,)))
    meta = dict(classes=["bed", 'a "chaise", légère', "desk"], up="y", unit_sphere=True)
    return save_random(path, "mpp/finetune_demo", meta, **MICRO, **changes, class_token=True)


def run(graph, **inputs):
    return onnxruntime.InferenceSession(graph).run(None, inputs)


def metadata(path):
    return onnxruntime.InferenceSession(path).get_modelmeta().custom_metadata_map


def on_unit_sphere(clouds):
    centred = clouds - clouds.mean(1, keepdims=True)
    return torch.from_numpy(centred / np.linalg.norm(centred, axis=2).max(1)[:, None, None])


def assert_close(a, b):
    np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5, equal_nan=False)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    """Its weights, its graph, and what the command printed."""
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("export")
    weights, graph = save_classifier(folder / "weights.pth"), folder / "new/model.onnx"
    with redirect_stdout(StringIO()) as printed:
        main(["export", str(weights), str(graph)])
    return weights, graph, printed.getvalue()


@pytest.mark.parametrize("batch", [1, 5])
def test_a_classifier_answers_as_predict_and_embed_do(classifier, batch):
    weights, graph, _ = classifier
    clouds = random_clouds(batch, 64, seed=batch)
    scores, features = run(graph, points=clouds)
    assert_close(scores, [each["pred_scores"] for each in mpp.inference_model(weights, clouds)])
    assert_close(features, [each["features"] for each in FeatureExtractor(weights)(clouds)])
    as_z_up = [each["features"] for each in FeatureExtractor(weights, up="z")(clouds)]
    assert np.abs(features - as_z_up).max() > 0.01


def test_a_graph_for_any_pose_answers_alike_in_each(tmp_path):
    changes = dict(data_preprocessor=drawing("SamplePoints"), any_pose=True)
    meta = dict(classes=list("abcdefghij"))
    weights = save_random(tmp_path / "weights.pth", "mpp/finetune_demo", meta, **MICRO, **changes)
    main(["export", str(weights), str(graph := tmp_path / "model.onnx")])
    clouds = random_clouds(2, 64) * np.float32([1, 2, 4])
    turned = clouds @ torch.linalg.qr(torch.randn(2, 3, 3)).Q.numpy()
    expected = [each["features"] for each in FeatureExtractor(weights)(clouds)]
    np.testing.assert_allclose(run(graph, points=turned)[1], expected, rtol=1e-3, atol=1e-3)


def test_units_and_offset_change_nothing(classifier):
    clouds = random_clouds(2, 64)
    moved = 1000 * clouds + np.float32([5000, -300, 20])
    assert_close(run(classifier[1], points=moved)[1], run(classifier[1], points=clouds)[1])


@pytest.mark.parametrize("count", [63, 128])
def test_another_point_count_is_refused(classifier, count):
    with pytest.raises(Exception, match=f"Got: {count} Expected: 64"):
        run(classifier[1], points=random_clouds(2, count))


def test_the_file_stands_alone_and_tells_nothing_of_this_machine(classifier):
    weights, graph, printed = classifier
    assert list(graph.parent.iterdir()) == [graph]
    model = onnx.load(graph)
    onnx.checker.check_model(model, full_check=True)
    assert [opset.domain for opset in model.opset_import] == [""] and not model.functions
    for text in ROOT, sys.prefix, weights.parent, ".py", "stack_trace":
        assert str(text).encode() not in graph.read_bytes()
    facts = metadata(graph)
    assert json.loads(facts.pop("classes")) == ["bed", 'a "chaise", légère', "desk"]
    assert facts == {"up": "y", "num_points": "64", "mpp_version": mpp.__version__}
    wrote, difference = printed.splitlines()
    assert wrote.endswith("y up: points (batch, 64, 3) -> scores (batch, 3), features (batch, 32)")
    assert float(difference.split()[-1]) < 1e-4


def test_a_graph_that_fails_its_check_replaces_nothing(classifier, tmp_path, monkeypatch):
    weights, graph, _ = classifier
    monkeypatch.setattr(tracing, "trace", lambda pipeline: onnx.load(graph))  # it has y up
    (out := tmp_path / "model.onnx").write_text("earlier")
    with pytest.raises(UserError, match="differ from the model's"):
        export_onnx(weights, out, up="x")
    assert out.read_text() == "earlier"


def test_bad_requests(classifier, tmp_path, monkeypatch):
    weights, graph, _ = classifier
    with pytest.raises(UserError, match=r"ends in \.onnx"):
        export_onnx(weights, weights)
    with pytest.raises(UserError, match="would replace the input"):
        export_onnx(graph, graph)
    with pytest.raises(UserError, match="Unknown up axis"):
        export_onnx(weights, tmp_path / "model.onnx", up="w")
    monkeypatch.delitem(sys.modules, "mpp.apis.export.checking")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    with pytest.raises(UserError, match="extra 'onnx'"):
        export_onnx(weights, tmp_path / "model.onnx")
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"  # already when its import was tried
    assert not list(tmp_path.iterdir())


def test_a_component_that_cannot_be_traced_is_explained(classifier):
    class Choosy(torch.nn.Module):
        def forward(self, batch):
            raise NotImplementedError("only on Sundays")

    model = stored_model(classifier[0])
    model.data_preprocessor.transforms.append(Choosy())
    with pytest.raises(UserError, match="NotImplementedError: only on Sundays"):
        tracing.trace(build_pipeline(model, "z"))


class Searches(torch.nn.Module):
    outputs = ("picks", "nearest", "ball", "wide_ball")

    def example(self, batch, seed):
        return {"points": torch.randn(batch, 600, 3)}

    def forward(self, points):
        picks = ops.farthest_point_sample(points, 300)
        centres = ops.take(points, picks)
        ball, _ = ops.ball_query(centres, points, 1.0, 6)
        wide_ball, _ = ops.ball_query(centres[:, :1], points[:, :4], 99.0, 6)
        return picks, ops.knn(centres, points, 9)[1], ball, wide_ball


def test_searches_are_loops_that_give_ties_to_the_lower_index(capfd):
    graph = tracing.trace(Searches().eval())
    assert capfd.readouterr() == ("", "")
    assert len(graph.graph.node) < 300
    lattices = np.random.default_rng(0).integers(5, size=(2, 600, 3))  # 125 places, 300 picks
    found = run(graph.SerializeToString(), points=lattices.astype(np.float32))
    for cloud, picks, nearest, ball, wide_ball in zip(lattices, *found, strict=True):
        squared, due = np.square(cloud[:, None] - cloud).sum(2), [0]
        while len(due) < 300:
            gaps = squared[due].min(0)
            gaps[due] = -1
            due.append(gaps.argmax())
        assert picks.tolist() == due
        assert (nearest == squared[due].argsort(1, kind="stable")[:, :9]).all()
        inside = [np.flatnonzero(row < 1).tolist() for row in squared[due]]
        assert ball.tolist() == [(rows + rows[:1] * 6)[:6] for rows in inside]
        assert wide_ball.tolist() == [[0, 1, 2, 3, 0, 0]]


def test_parts_come_in_the_inputs_order_and_within_their_category(tmp_path):
    meta = dict(classes=["mug", "table"], point_classes=list("abcde"), unit_sphere=True)
    changes = dict(data_preprocessor=drawing("DrawPoints"), category_parts=(2, 3))
    head = SMALL_HEAD | dict(num_classes=5)
    weights = save_random(
        tmp_path / "w.pth", "mpp/partseg_demo", meta, **MICRO, **changes, head=head
    )
    export_onnx(weights, graph := tmp_path / "parts.onnx")
    clouds, category = random_clouds(2, 64), np.array([1, 0])
    (scores,) = run(graph, points=clouds, category=category)
    with torch.no_grad():
        logits = stored_model(weights)(on_unit_sphere(clouds), {"label": torch.tensor(category)})
    assert_close(scores[0, :, 2:], logits[0, :, 2:].softmax(1))
    assert_close(scores[1, :, :2], logits[1, :, :2].softmax(1))
    assert not scores[0, :, :2].any() and not scores[1, :, 2:].any()
    assert json.loads(metadata(graph)["categories"]) == ["mug", "table"]


@torch.no_grad()
@pytest.mark.parametrize("traced", [False, True])
def test_boxes_come_in_the_inputs_frame(tmp_path, traced):
    changes = dict(
        data_preprocessor=drawing("SampleScene"),
        grouper=dict(num_patches=16, patch_size=4, radius=1.0),
        backbone=dict(
            embedder=dict(hidden=()), regrouping=dict(num_patches=8), width=8, reach=(2.0,)
        ),
        num_queries=4,
        neck=dict(depth=1, projections=0),
        head=dict(num_classes=2, angles=False),
    )
    meta = dict(box_classes=["bed", "desk"])
    weights = save_random(tmp_path / "w.pth", "maskpoint/detect_scannet_masked", meta, **changes)
    rooms = random_clouds(2, 64) + 10
    y_up = rooms[..., [0, 2, 1]] * np.float32([1, 1, -1])
    if traced:
        export_onnx(weights, graph := tmp_path / "boxes.onnx", up="y")
        scores, boxes = run(graph, points=y_up)
    else:
        scores, boxes = build_pipeline(stored_model(weights), "y")(torch.from_numpy(y_up))
    logits, due = stored_model(weights)(torch.from_numpy(rooms))
    chances = logits.softmax(2)[..., :2]
    assert_close(scores, chances * chances.sum(2, keepdim=True))
    assert_close(boxes, due[..., [0, 2, 1, 3, 5, 4]] * torch.tensor([1, 1, -1, 1, 1, 1]))


# These add no operator to those above, so their pipelines run without being traced.


@torch.no_grad()
def test_an_encoder_gives_the_features_of_embed(tmp_path):
    changes = MICRO_MODEL | dict(data_preprocessor=drawing("SamplePoints", up="y"))
    weights = save_random(tmp_path / "w.pth", "mpp/pretrain_demo", {}, **changes)
    clouds = 7 * random_clouds(2, 64)
    (features,) = build_pipeline(stored_model(weights), "x")(torch.from_numpy(clouds))
    assert_close(features, [each["features"] for each in FeatureExtractor(weights, up="x")(clouds)])


@torch.no_grad()
def test_a_scenes_block_stays_in_metres():
    model = mpp.get_model("mpp/semseg_demo", **MICRO, head=SMALL_HEAD, tiler=dict(num_points=64))
    pipeline, blocks = build_pipeline(model, "z"), 5 * torch.rand(2, 64, 3)
    assert pipeline.num_points == 64
    torch.testing.assert_close(pipeline(blocks)[0], model(blocks).softmax(2), rtol=0, atol=1e-7)
