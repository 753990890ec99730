"""Drawing small clouds in a grid, as flat dots."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from mpp.visualization.canvas import new_figure, to_picture
from mpp.visualization.viewpoint import OBJECT_EYE, view_from

OBJECT_VIEW = view_from(*OBJECT_EYE)
_PANEL_INCHES = 2.2


class Layer(NamedTuple):
    points: np.ndarray  # (N, 3), z up
    colour: str


Panel = Sequence[Layer]


def draw_grid(rows: Mapping[str, Sequence[Panel]]) -> np.ndarray:
    """A labelled row of panels for each key -> (H, W, 3) uint8. A column shares one frame."""
    columns = list(zip(*rows.values(), strict=True))
    figure = new_figure(_PANEL_INCHES * len(columns) + 0.5, _PANEL_INCHES * len(rows))
    axes = figure.subplots(len(rows), len(columns), squeeze=False)
    for column, column_axes in zip(columns, axes.T, strict=True):
        frame = np.concatenate([layer.points for layer in column[0]]) @ OBJECT_VIEW
        for panel, panel_axes in zip(column, column_axes, strict=True):
            _draw_panel(panel_axes, panel, frame)
    for label, row_axes in zip(rows, axes, strict=True):
        row_axes[0].set_ylabel(label, fontsize=11)
    return to_picture(figure)


def _draw_panel(axes: Axes, panel: Panel, frame: np.ndarray) -> None:
    middle = (frame.min(0) + frame.max(0)) / 2
    reach = 0.58 * np.ptp(frame[:, :2], axis=0).max() or 1
    seen = (np.concatenate([layer.points for layer in panel]) @ OBJECT_VIEW - middle) / reach
    colours = np.concatenate([np.tile(to_rgb(c), (len(points), 1)) for points, c in panel])
    haze = np.clip(0.25 - 0.35 * seen[:, 2:], 0, 0.6)  # far points fade, which shows depth
    colours = colours + haze * (1 - colours)
    order = seen[:, 2].argsort()
    axes.scatter(seen[order, 0], seen[order, 1], c=colours[order], s=7, linewidths=0)
    axes.set(xlim=(-1, 1), ylim=(-1, 1), xticks=[], yticks=[], aspect="equal", frame_on=False)
