"""What a model does with a cloud: a function for each `--view`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from mpp.apis.inference import FeatureExtractor, load_inferencer
from mpp.apis.inference.base import Result
from mpp.apis.show.masked import occupancy_display, patches_display
from mpp.apis.show.plain import label_layers, labels_display, plain_display, points_display
from mpp.apis.show.surface import of_file, shown_points, size_note
from mpp.errors import UserError
from mpp.io.cloud import Cloud
from mpp.models import Classifier, Detector, MaskPoint, PointMAE, PointMPP, Segmentor
from mpp.models.base import PatchModel
from mpp.ops import box_corners, turn_boxes_up
from mpp.visualization.detection import tint
from mpp.visualization.display import Box, Display
from mpp.visualization.palette import box_colours
from mpp.visualization.viewpoint import MOST_POINTS

_TOP_CLASSES = 5
_FEATURE_POINTS = 100_000  # each takes the backbone's width in memory


def model_display(
    cloud: Cloud,
    model: str | Path | nn.Module,
    view: str | None = None,
    seed: int | None = None,
    **options: Any,
) -> Display:
    """`options` are those of the model's inferencer."""
    if view == "features":  # which needs no category
        options = {k: v for k, v in options.items() if k not in ("category", "min_score")}
    inferencer = (FeatureExtractor if view == "features" else load_inferencer)(model, **options)
    views = {
        name: make for name, (task, make) in _VIEWS.items() if isinstance(inferencer.model, task)
    }
    if (view := view or next(iter(views))) not in views:
        kind = type(inferencer.model).__name__
        raise UserError(f"A {kind} has no view {view!r}. Choose from: {', '.join(views)}.")
    if seed is not None and view not in ("patches", "occupancy"):
        raise UserError(f"--seed chooses a mask, and the {view} view has none. Leave it out.")
    with torch.no_grad():
        display = views[view](inferencer, cloud, *[] if seed is None else [seed])
    return replace(display, up=inferencer.up, scene=inferencer.takes_scenes)


def result_display(inferencer: Any, cloud: Cloud, found: Result) -> Display:
    """The labels or boxes that `mpp predict` has found already."""
    display = (_boxes if "pred_boxes" in found else _labels)(inferencer, cloud, found)
    display = replace(display, up=inferencer.up, scene=inferencer.takes_scenes)
    return of_file(display, cloud, inferencer.units)


def _classes(inferencer: Any, cloud: Cloud) -> Display:
    scores = inferencer([cloud])[0]["pred_scores"]
    best = np.argsort(-scores, kind="stable")[:_TOP_CLASSES]
    top = {inferencer.names[label]: float(scores[label]) for label in best}
    return replace(plain_display(cloud, inferencer.up), scores=top, ramp=None)


def _labels(inferencer: Any, cloud: Cloud, found: Result | None = None) -> Display:
    points, labels = _for_each_point(inferencer, cloud, "pred_point_labels", MOST_POINTS, found)
    display = labels_display(points, labels, inferencer.names.__getitem__)
    return replace(display, notes=[size_note(cloud)])


def _boxes(inferencer: Any, cloud: Cloud, found: Result | None = None) -> Display:
    found = found or inferencer([cloud])[0]
    points = shown_points(cloud)
    boxes, labels = torch.tensor(found["pred_boxes"]), found["pred_label"]
    upright = inferencer.upright(points), turn_boxes_up(boxes, inferencer.up, "z")
    display = points_display(points, tint(*upright, box_colours(labels), 0.45), key=-1)
    texts = map("{} {:.2f}".format, found["pred_class"], found["pred_score"])
    return replace(
        display,
        layers={
            **display.layers,
            **label_layers(labels, inferencer.names.__getitem__, box_colours),
        },
        boxes=list(map(Box, box_corners(boxes).numpy(), texts, labels.tolist())),
        notes=[
            size_note(cloud),
            f"{len(boxes)} found with a score of at least {inferencer.min_score:g}",
        ],
    )


def _features(inferencer: Any, cloud: Cloud) -> Display:
    inferencer.with_points = True
    notes = [size_note(cloud), "features' three principal components as red, green and blue"]
    if cloud.faces is None and len(cloud.xyz) > _FEATURE_POINTS:
        cloud = replace(cloud, stored=cloud.sample(_FEATURE_POINTS), fields={})
        notes.append(f"thinned to {_FEATURE_POINTS:,}")
    points, features = _for_each_point(inferencer, cloud, "point_features", _FEATURE_POINTS)
    return replace(points_display(points, feature_colours(features)), notes=notes)


def feature_colours(features: np.ndarray) -> np.ndarray:
    """(N, C) -> (N, 3) uint8. Each component's greatest weight is made positive."""
    some = features[:: len(features) // 10_000 + 1].astype(np.float64)
    mean = some.mean(0)
    axes = np.linalg.eigh((some - mean).T @ (some - mean))[1][:, :-4:-1]  # (C, 3)
    axes *= np.sign(axes[abs(axes).argmax(0), range(3)])
    components = features @ axes.astype(np.float32) - mean @ axes
    low, high = np.quantile(components, [0.02, 0.98], axis=0)
    return (45 + 205 * ((components - low) / (high - low).clip(1e-6)).clip(0, 1)).astype(np.uint8)


def _for_each_point(
    inferencer: Any, cloud: Cloud, key: str, count: int, found: Result | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A cloud's finite points, or `count` on a mesh, and the model's answer for each."""
    if cloud.faces is None:
        return cloud.xyz, (found or inferencer([cloud])[0])[key][cloud.finite]
    # As vertices of no face, they get answers and leave the surface as it is.
    points = cloud.sample(count)
    with_points = replace(cloud, stored=np.vstack([cloud.stored, points]), fields={})
    return points, inferencer([with_points])[0][key][-count:]


_VIEWS: dict[str, tuple[Any, Callable[..., Display]]] = {  # a model's default is its first
    "patches": (PointMPP | PointMAE, patches_display),
    "occupancy": (MaskPoint, occupancy_display),
    "classes": (Classifier, _classes),
    "labels": (Segmentor, _labels),
    "boxes": (Detector, _boxes),
    "features": (PatchModel, _features),
}
