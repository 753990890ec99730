"""Laying out clouds, each under its title, with its truth beside its prediction."""

import textwrap
from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from mpp.io.printing import printable
from mpp.visualization.canvas import new_figure

TRUTH, PREDICTION = "Ground truth", "Prediction"
LETTERS_PER_INCH = 11
PIXELS_PER_INCH = 220  # twice the figure's, which smooths edges
_OBJECT_INCHES, _SCENE_INCHES = (1.9, 1.9), (6.4, 5.0)  # a panel's width and height


def lay_out(
    titles: Sequence[str], with_truth: bool, scenes: bool
) -> tuple[Figure, list[SubFigure], tuple[int, int]]:
    """The figure, a cell for each title, and the height and width of a panel in pixels."""
    width, height = _SCENE_INCHES if scenes else _OBJECT_INCHES
    panels = 2 if with_truth else 1
    rows = ceil(len(titles) / (2 // panels if scenes else 4))
    columns = ceil(len(titles) / rows)
    letters = int(LETTERS_PER_INCH * panels * width)
    titles = [textwrap.fill(printable(title), letters) for title in titles]
    captions = 0.55 + 0.2 * max(title.count("\n") for title in titles)  # inches
    figure = new_figure(max(columns * panels * width, 4), rows * (height + captions))
    cells = list(figure.subfigures(rows, columns, squeeze=False).flat)[: len(titles)]
    for cell, title in zip(cells, titles, strict=True):
        cell.suptitle(title, fontsize=13 if scenes else 11)
    return figure, cells, (round(height * PIXELS_PER_INCH), round(width * PIXELS_PER_INCH))


def show_panels(cell: SubFigure, images: dict[str, np.ndarray], scenes: bool) -> list[Axes]:
    """Side by side, each over its key. The axes count pixels from an image's top left corner."""
    all_axes = cell.subplots(1, len(images), squeeze=False, gridspec_kw={"wspace": 0.04})[0]
    for axes, (caption, image) in zip(all_axes, images.items(), strict=True):
        axes.imshow(image, extent=(0, image.shape[1], image.shape[0], 0))
        axes.set(xticks=[], yticks=[], frame_on=False, autoscale_on=False)
        axes.set_xlabel(caption, color="0.3", fontsize=11 if scenes else 9)
    return list(all_axes)
