"""What a pretraining method makes of a shape with some patches hidden."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mpp.errors import naming
from mpp.io.cloud import Cloud
from mpp.ops import turn_up
from mpp.visualization.display import Display, Layer, Ramp
from mpp.visualization.palette import ramp_colours
from mpp.visualization.reconstruction import predicted_patches, probe_occupancy, visible_patches

_INPUT, _VISIBLE = Layer("input", (176, 184, 196)), Layer("visible", (74, 144, 226))
_PREDICTED = Layer("predicted", (250, 140, 40))
_OCCUPANCY = Ramp("occupancy", 0.5, 1, ramp_colours("plasma", 0.15, 0.92))

_Sample = dict[str, Tensor]


def patches_display(inferencer: Any, cloud: Cloud, seed: int = 0) -> Display:
    sample, to_file = _predict(inferencer, cloud, seed)
    caption, points = predicted_patches(sample)
    return _beside_input(sample, to_file, points, _PREDICTED, {caption: [1, 2]})


def occupancy_display(inferencer: Any, cloud: Cloud, seed: int = 0) -> Display:
    sample, to_file = _predict(inferencer, cloud, seed)
    probed = probe_occupancy(inferencer.model, sample)
    kept = probed["pred_occupancy"] > _OCCUPANCY.low
    chances, panel = probed["pred_occupancy"][kept].numpy(), {"Predicted to be occupied": [2]}
    display = _beside_input(sample, to_file, probed["queries"][kept], Layer("predicted"), panel)
    occupancy = np.full(len(display.points), np.nan, np.float32)
    occupancy[display.layer == 2] = chances
    display.colours[display.layer == 2] = _OCCUPANCY.paint(chances)
    return replace(display, fields={"occupancy": occupancy}, ramp=_OCCUPANCY)


def _predict(inferencer: Any, cloud: Cloud, seed: int) -> tuple[_Sample, Callable]:
    """The model's output, and the way from its points back to the file's coordinates."""
    with naming(cloud.path):
        fitted = inferencer.fit(cloud)
    model = inferencer.model
    (sample,) = model.test_step(inferencer.batch([fitted]) | {"index": torch.tensor([seed])})

    def to_file(points: Tensor) -> np.ndarray:
        turned = turn_up(points.reshape(-1, 3), model.data_preprocessor.up, inferencer.up)
        return fitted.to_file(turned.numpy())

    return sample, to_file


def _beside_input(
    sample: _Sample, to_file: Callable, points: Tensor, layer: Layer, panel: dict[str, list[int]]
) -> Display:
    parts = list(map(to_file, [sample["points"], visible_patches(sample), points]))
    layers, keys = [_INPUT, _VISIBLE, layer], np.repeat([0, 1, 2], list(map(len, parts)))
    colours = np.array([each.colour or (0, 0, 0) for each in layers], np.uint8)[keys]
    patches, size, _ = sample["contents"].shape
    notes = [
        f"{len(parts[0]):,} points in {patches} overlapping patches of {size}",
        f"{len(sample['hidden'])} patches hidden",
    ]
    panels = {"Input": [0], "Visible patches": [1]} | panel
    return Display(np.vstack(parts), colours, keys, dict(enumerate(layers)), panels, notes=notes)
