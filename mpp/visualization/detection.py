"""Fig. 4 of MaskPoint's supplement: rooms with true boxes in green, and predicted ones in red."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.colors import to_rgb

from mpp.ops import box_corners, points_in_boxes
from mpp.visualization.boxes import draw_boxes
from mpp.visualization.canvas import names_as_text, to_picture
from mpp.visualization.panels import PIXELS_PER_INCH, PREDICTION, TRUTH, lay_out, show_panels
from mpp.visualization.view import View, look_at

_COLOURS = {TRUTH: "#0b8a2e", PREDICTION: "#d81e1e"}
_ROOM = np.array([222, 224, 229])
_FONT_SIZE = 6


class Detected(NamedTuple):
    title: str
    points: np.ndarray  # (N, 3), z up
    boxes: np.ndarray  # (K, 6)
    labels: np.ndarray  # (K,)
    scores: np.ndarray  # (K,)
    true_boxes: np.ndarray  # (T, 6)
    true_labels: np.ndarray  # (T,)


class _Boxes(NamedTuple):
    boxes: torch.Tensor  # (K, 6) float64
    texts: list[str]


@names_as_text()
def draw_detections(scenes: Sequence[Detected], names: Sequence[str]) -> np.ndarray:
    """Each scene's true boxes beside its predicted ones -> (H, W, 3) uint8.

    Where there is no room for every name, those of the higher scores are written.
    """
    figure, cells, shape = lay_out([scene.title for scene in scenes], with_truth=True, scenes=True)
    figure.set_dpi(165)  # for thin lines and small names
    for scene, cell in zip(scenes, cells, strict=True):
        sides = _sides(scene, names)
        corners = {side: box_corners(boxes).numpy() for side, (boxes, _) in sides.items()}
        view = look_at(scene.points, True, shape, np.vstack([*corners.values()]).reshape(-1, 3))
        images = {side: _paint(view, scene.points, sides[side].boxes, side) for side in sides}
        for axes, side in zip(show_panels(cell, images, scenes=True), sides, strict=True):
            seen, texts = view.project(corners[side]), sides[side].texts
            colours = np.tile(to_rgb(_COLOURS[side]), (len(texts), 1))
            draw_boxes(axes, seen, texts, colours, _FONT_SIZE, PIXELS_PER_INCH)
    return to_picture(figure)


def _sides(scene: Detected, names: Sequence[str]) -> dict[str, _Boxes]:
    def finite(boxes: np.ndarray, texts: list[str]) -> _Boxes:
        rows = np.flatnonzero(np.isfinite(boxes).all(1)).tolist()
        return _Boxes(torch.tensor(boxes[rows], dtype=torch.float64), [texts[i] for i in rows])

    truth = finite(scene.true_boxes, [names[label] for label in scene.true_labels])
    order = np.argsort(-scene.scores, kind="stable")
    texts = [f"{names[scene.labels[i]]} {scene.scores[i]:.2f}" for i in order]
    return {TRUTH: truth, PREDICTION: finite(scene.boxes[order], texts)}


def _paint(view: View, points: np.ndarray, boxes: torch.Tensor, side: str) -> np.ndarray:
    rows, places = np.unique(view.rows, return_inverse=True)
    colours = np.tile(255 * np.array(to_rgb(_COLOURS[side])), (len(boxes), 1))
    return view.paint(tint(points[rows], boxes, colours, 0.22)[places])


def tint(points: np.ndarray, boxes: torch.Tensor, colours: np.ndarray, share: float) -> np.ndarray:
    """Grey (N, 3) for z-up points, with a `share` of the colour of the first box that holds one."""
    # A little wider and higher, as points on a face would speckle, and the floor is no part of it.
    boxes = boxes * boxes.new_tensor([1, 1, 1, 1.04, 1.04, 1])
    boxes[:, 2] += 0.03 * boxes[:, 5]
    boxes = torch.cat([boxes, boxes.new_tensor([[0, 0, 0, *[torch.inf] * 3]])])  # holds the rest
    blocks = torch.tensor(points, dtype=torch.float64).split(10_000)
    first = torch.cat([points_in_boxes(block, boxes).byte().argmax(0) for block in blocks])
    return np.vstack([_ROOM + share * (colours - _ROOM), _ROOM]).astype(np.uint8)[first.numpy()]
