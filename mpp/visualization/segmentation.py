"""Point-MPP's Figs. 6 and 7: clouds coloured by their labels."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mpp.io.printing import printable
from mpp.visualization.canvas import names_as_text, to_picture
from mpp.visualization.palette import label_colours
from mpp.visualization.panels import LETTERS_PER_INCH, PREDICTION, TRUTH, lay_out, show_panels
from mpp.visualization.view import look_at


class Labelled(NamedTuple):
    title: str
    points: np.ndarray  # (N, 3), z up
    predicted: np.ndarray  # (N,)
    truth: np.ndarray | None = None  # (N,), -1 where unlabelled


@names_as_text()
def draw_segmentations(
    clouds: Sequence[Labelled], names: Sequence[str], scenes: bool
) -> np.ndarray:
    """Each cloud's truth beside its prediction, over a legend -> (H, W, 3) uint8.

    Objects are drawn small and whole. Scenes are drawn large, without ceiling and near walls.
    """
    with_truth = any(cloud.truth is not None for cloud in clouds)
    figure, cells, shape = lay_out([cloud.title for cloud in clouds], with_truth, scenes)
    appearing: set[int] = set()
    for cloud, cell in zip(clouds, cells, strict=True):
        view, images = look_at(cloud.points, scenes, shape), {}
        for side, labels in {TRUTH: cloud.truth, PREDICTION: cloud.predicted}.items():
            if labels is not None:
                images[side] = view.paint(label_colours(labels[view.rows]))
                appearing.update(np.unique(labels[view.rows]).tolist())
        show_panels(cell, images, scenes)
    _add_legend(figure, sorted(appearing), names)
    return to_picture(figure)


def _add_legend(figure: Figure, labels: list[int], names: Sequence[str]) -> None:
    """Below the panels, in a figure made taller to hold it."""
    known = {-1: "unlabelled", **dict(enumerate(map(printable, names)))}
    width, height = figure.get_size_inches()
    room = int(LETTERS_PER_INCH * width)  # letters on a line, of which a swatch takes 5
    texts = [textwrap.fill(known.get(label, str(label)), room - 5) for label in labels]
    columns = room // min(max(map(len, texts), default=0) + 5, room)
    handles = [Patch(color=colour / 255) for colour in label_colours(np.array(labels))]
    style = {"frameon": False, "borderpad": 1, "handlelength": 1, "columnspacing": 1.2}
    legend = figure.legend(handles, texts, loc="outside lower center", ncols=columns, **style)
    figure.set_figheight(height + legend.get_window_extent().height / figure.dpi)
