"""Settings that cannot work are refused by their key, when the model is built."""

import math
import re
from copy import deepcopy
from functools import cache, reduce
from inspect import signature

import pytest
import torch
from mmengine.config import ConfigDict

import mpp
import mpp.evaluation
from mpp.errors import UserError
from mpp.registry import METRICS, MODELS

POINTS = 32
SMALL = dict(
    data_preprocessor=dict(transforms=[dict(type="SamplePoints", num_points=POINTS)]),
    grouper=dict(num_patches=8, patch_size=4),
    backbone=dict(embedder=dict(hidden=(4, 4, 4)), width=8, depth=1, heads=2),
)
SCENES = dict(backbone=dict(embedder=dict(hidden=(4,)), width=8, heads=2), num_queries=4)
MOCO = dict(type="MomentumContrast", channels=4, queue_size=8)
QUERIES = dict(sampler=dict(num_real=4, num_fake=4), masker=dict(ratio=0.5))
VARIANTS = {
    "mpp": ("mpp/pretrain_demo", {}),
    "block": ("mpp/pretrain_demo", dict(masker=dict(type="BlockMasker"))),
    "mae": ("pointmae/pretrain_demo", {}),
    "maskpoint": ("maskpoint/pretrain_demo", QUERIES | dict(moco=MOCO)),
    "classifier": ("mpp/finetune_demo", {}),
    "parts": ("mpp/partseg_demo", {}),
    "pyramid": ("maskpoint/partseg_shapenetpart", dict(head=dict(sizes=(4, 8), edge_width=4))),
    "scenes": ("mpp/semseg_demo", dict(data_preprocessor={}, tiler=dict(num_points=POINTS))),
    "detector": ("maskpoint/detect_demo", SCENES),
    "masked": (
        "maskpoint/detect_scannet_masked",
        SCENES
        | dict(backbone=SCENES["backbone"] | dict(regrouping=dict(num_patches=6)))
        | dict(neck=dict(depth=1)),
    ),
}


@cache
def config(variant):
    name, changes = VARIANTS[variant]
    cfg = mpp.load_config(name)
    cfg.merge_from_dict({"model": deepcopy(SMALL | changes)})
    return cfg.to_dict()["model"]


def build(variant, key=None, value=None):
    cfg = {"model": deepcopy(config(variant))}
    if key:
        *path, name = key.split(".")
        reduce(dict.get, path, cfg)[name] = value
    return MODELS.build(ConfigDict(cfg).model)


def losses(model, points):
    given = {
        "label": torch.tensor([0, 1]),
        "point_labels": torch.randint(2, points.shape[:2]),
        "class_shares": torch.eye(getattr(model, "num_classes", 1))[0],
        "boxes": torch.rand(2, 1, 6),
        "box_labels": torch.tensor([[0], [-1]]),
    }
    return model.train()(points, given, "loss")


def parts_of(cfg, key="model"):
    yield key, MODELS.get(cfg["type"])
    for name, value in cfg.items():
        if isinstance(value, dict) and "type" in value and name != "tiler":
            yield from parts_of(value, f"{key}.{name}")


@cache
def places():
    """For each class, a variant and a key at which it stands."""
    found = ((kind, (v, key)) for v in VARIANTS for key, kind in parts_of(config(v)))
    return dict(reversed(list(found)))


def ours(registry):
    return [kind for kind in registry.module_dict.values() if kind.__module__.startswith("mpp.")]


@pytest.mark.parametrize("kind", ours(MODELS), ids=lambda kind: kind.__name__)
def test_every_option_refuses_nonsense_by_its_key(kind):
    variant, key = places()[kind]
    options = signature(kind).parameters.keys() - {"args", "kwargs", "up"}
    for name in options:
        for value in (-1, math.nan, math.inf, ["1"], *(() if name == "balance" else ["1"])):
            with pytest.raises(UserError, match=f"^{re.escape(key)}.{name} (must|follows)"):
                build(variant, f"{key}.{name}", value)


@pytest.mark.parametrize(
    ("variant", "key", "values", "remedy"),
    [
        ("mpp", "masker.ratio", [0, 1, 50, True, None], "strictly between 0 and 1"),
        ("mpp", "masker.ratio", [0.1], "hides 0 of 8 patches"),
        ("mae", "masker.ratio", [1 - 1e-12], "hides 8 of 8 patches"),
        ("mpp", "grouper.num_patches", [0, 2.5, 8.0], "whole number"),
        ("mpp", "grouper.num_patches", [33], "only 32.*raise the num_points"),
        ("mpp", "grouper.training_patches", [33], "only 32"),
        ("classifier", "grouper.patch_size", [33], "only 32"),
        ("scenes", "grouper.num_patches", [33], "raise model.tiler.num_points"),
        ("scenes", "tiler", [dict(type="UnitSphere")], "such as ColumnTiler"),
        ("mpp", "backbone.heads", [3], "divide model.backbone.width"),
        ("mpp", "neck.heads", [3], "divide model.backbone.width"),
        ("mae", "decoder.heads", [3], "divide model.backbone.width"),
        ("mae", "decoder.depth", [0], "at least 1"),
        ("mae", "decoder.width", [4], "follows from model.backbone.width"),
        ("mpp", "backbone.mlp_ratio", [0.1], "leaves none"),
        ("mpp", "backbone.drop_path", [1], "below 1"),
        ("mpp", "backbone.embedder.hidden", [[4, 4], [4, 0, 4], 4], "list of 3"),
        ("mpp", "token_shift", ["no"], "True or False"),
        ("mpp", "head", [None], "dict"),
        ("mpp", "head", [{}], "type is missing"),
        ("mpp", "head.type", ["OccupancyHead"], "Use PositionHead"),
        ("mpp", "masker.type", ["KNNGrouper"], "RandomMasker or BlockMasker"),
        ("classifier", "head.dropout", [1], "below 1"),
        ("classifier", "class_token", [dict(token_std=-1)], "token_std must be"),
        ("maskpoint", "sampler.num_real", [33], "only 32"),
        ("parts", "head.num_categories", [3], "follows from model.category_parts"),
        ("parts", "head.local", [[]], "1 or more"),
        ("pyramid", "head.sizes", [[4, 33]], "only 32"),
        ("pyramid", "head.sizes", [[3, 8]], "at least 4"),
        ("pyramid", "head.edge_width", [6], "multiples of 4"),
        ("detector", "num_queries", [9], "raise model.grouper.num_patches"),
        ("masked", "num_queries", [7], "raise model.backbone.regrouping.num_patches"),
        ("masked", "backbone.regrouping.num_patches", [9], "raise model.grouper.num_patches"),
        ("masked", "backbone.regrouping.radius", [0], "above 0"),
        ("detector", "nms_iou", [25], "from 0 to 1"),
        ("detector", "min_objectness", [1], "below 1"),
        ("detector", "backbone.embedder.channels", [6], "must be 3"),
        ("detector", "loss.background", [-1], "at least 0"),
        ("mpp", "backbone", [dict(type="SceneEncoder", embedder=dict(type="SetAggregation"))],
         "pretraining=True"),
    ],
)  # fmt: skip
def test_a_setting_that_cannot_work_is_named_with_its_remedy(variant, key, values, remedy):
    for value in values:
        with pytest.raises(UserError, match=f"^model.{key}.*{remedy}"):
            build(variant, f"model.{key}", value)


@pytest.mark.parametrize(
    ("variant", "key", "value"),
    [
        ("mpp", "grouper.num_patches", POINTS),
        ("mpp", "grouper.patch_size", POINTS),
        ("mpp", "masker.ratio", 1 / 8),
        ("mpp", "loss_consistency.weight", 0),
        ("maskpoint", "masker.ratio", 0.99),
        ("maskpoint", "sampler.num_real", POINTS),
        ("classifier", "head.hidden", []),
        ("pyramid", "head.sizes", [POINTS, 4]),
        ("detector", "neck.projections", 0),
        ("detector", "grouper.patch_size", 2 * POINTS),  # a ball is padded
        ("masked", "num_queries", 6),
    ],
)
def test_a_setting_at_its_limit_trains(variant, key, value):
    found = losses(build(variant, f"model.{key}", value), torch.rand(2, POINTS, 3))
    assert sum(found.values()).isfinite()


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("variant", VARIANTS)
def test_identical_and_flat_points_give_float32_losses_and_finite_gradients(variant, precision):
    model = build(variant)
    points = torch.rand(2, POINTS, 3) * torch.tensor([[[0, 0, 0]], [[1, 1, 0]]])
    with torch.autocast("cpu", precision, enabled=precision != torch.float32):
        found = losses(model, points)
    assert all(loss.dtype == torch.float32 and loss.shape == () for loss in found.values())
    sum(found.values()).backward()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.requires_grad)


@pytest.mark.parametrize(
    ("variant", "suited"),
    [
        ("mpp", {"PretextLoss", "PositionError"}),
        ("mae", {"PretextLoss"}),
        ("maskpoint", {"PretextLoss", "OccupancyAccuracy"}),
        ("classifier", {"Accuracy"}),
        ("parts", {"PartIoU", "SceneIoU"}),
        ("scenes", {"SceneIoU"}),
        ("detector", {"BoxAP"}),
    ],
)
def test_another_tasks_metric_is_refused_and_the_right_ones_named(variant, suited):
    model = build(variant)
    for kind in ours(METRICS):
        if kind.__name__ in suited:
            kind().check_model(model)
            continue
        with pytest.raises(UserError, match="val_evaluator") as caught:
            kind().check_model(model)
        assert set(str(caught.value)[:-1].partition(" use ")[2].split(" or ")) == suited


def test_a_metrics_prefix_is_text():
    with pytest.raises(UserError, match="prefix must be text"):
        METRICS.build(dict(type="Accuracy", prefix=1))
