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
_LIKELY, _SURE = 0.5, 0.8  # occupancies
_OCCUPANCY = Ramp("occupancy", _LIKELY, 1, ramp_colours("#7b5cc9", "#e0609a", "#fa8c28", "#ffd84d"))

_Sample = dict[str, Tensor]


def patches_display(inferencer: Any, cloud: Cloud, seed: int = 0) -> Display:
    sample, to_file = _predict(inferencer, cloud, seed)
    caption, points = predicted_patches(sample)
    return _beside_input(sample, to_file, {_PREDICTED: points}, {caption: [1, 2]})


def occupancy_display(inferencer: Any, cloud: Cloud, seed: int = 0) -> Display:
    sample, to_file = _predict(inferencer, cloud, seed)
    probed = probe_occupancy(inferencer.model, sample)
    chances = probed["pred_occupancy"]
    bands = {
        f"predicted, {_LIKELY} to {_SURE}": (chances > _LIKELY) & (chances <= _SURE),
        f"predicted, above {_SURE}": chances > _SURE,
    }
    answers = {Layer(name): probed["queries"][rows] for name, rows in bands.items()}
    panels = {f"Occupancy > {_LIKELY}": [2, 3], f"Occupancy > {_SURE}": [3]}
    display = _beside_input(sample, to_file, answers, panels)
    occupancy, predicted = np.full(len(display.points), np.nan, np.float32), display.layer >= 2
    occupancy[predicted] = np.concatenate([chances[rows].numpy() for rows in bands.values()])
    display.colours[predicted] = _OCCUPANCY.paint(occupancy[predicted])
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
    sample: _Sample, to_file: Callable, answers: dict[Layer, Tensor], panels: dict[str, list[int]]
) -> Display:
    """Layer 0 is the input and 1 the visible patches. The `answers` follow."""
    layers = {_INPUT: sample["points"], _VISIBLE: visible_patches(sample)} | answers
    parts = list(map(to_file, layers.values()))
    keys = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    colours = np.array([layer.colour or (0, 0, 0) for layer in layers], np.uint8)[keys]
    patches, size, _ = sample["contents"].shape
    notes = [
        f"{len(parts[0]):,} points in {patches} overlapping patches of {size}",
        f"{len(sample['hidden'])} patches hidden",
    ]
    panels = {"Input": [0], "Visible patches": [1]} | panels
    return Display(np.vstack(parts), colours, keys, dict(enumerate(layers)), panels, notes=notes)
