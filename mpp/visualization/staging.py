"""What a picture and a page both need of a display: its points thinned, framed and lit."""

from typing import NamedTuple

import numpy as np

from mpp.visualization.display import Display
from mpp.visualization.shading import ball_radius, daylight
from mpp.visualization.viewpoint import Viewpoint, find_viewpoint, thinned_rows, upright


class Panel(NamedTuple):
    layers: list[int]
    rows: np.ndarray  # (P,) of the staged points
    light: np.ndarray  # (P,)
    radius: float


class Staged(NamedTuple):
    viewpoint: Viewpoint
    points: np.ndarray  # (N, 3) float32, on its stage
    colours: np.ndarray  # (N, 3) uint8
    layer: np.ndarray  # (N,)
    in_the_way: np.ndarray  # (N,): a scene's ceiling and near walls, which no panel has
    panels: dict[str, Panel]
    notes: list[str]


def stage(display: Display) -> Staged:
    rows, notes = thinned_rows(len(display.points)), list(display.notes)
    if len(rows) < len(display.points):
        notes.append(f"thinned to {len(rows):,}")
    points, layer = display.points[rows], display.layer[rows]
    marks = np.reshape([box.corners for box in display.boxes], (-1, 3))
    axes = np.diag(display.metres) @ upright(display.up)
    viewpoint, in_the_way = find_viewpoint(
        points, display.scene, marks, axes, display.turn, display.elevation
    )
    points, panels = viewpoint.stage(points), {}
    for caption, layers in (display.panels or {"": list(display.layers)}).items():
        shown = np.flatnonzero(np.isin(layer, layers) & ~in_the_way)
        radius = ball_radius(points[shown], display.scene)
        light = daylight(points[shown], radius, viewpoint.eye[0])
        panels[caption] = Panel(list(layers), shown, light, radius)
    return Staged(viewpoint, points, display.colours[rows], layer, in_the_way, panels, notes)
