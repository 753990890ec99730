"""The edges and names of boxes, on axes that count pixels from an image's top left corner."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from mpp.io.printing import printable
from mpp.visualization.display import EDGES


def draw_boxes(
    axes: Axes,
    corners: np.ndarray,
    texts: Sequence[str],
    colours: np.ndarray,
    font_size: float,
    pixels_per_inch: float,
) -> None:
    """`corners` (K, 8, 3) as a view projects them, and `colours` (K, 3) from 0 to 1.

    The edges at a box's back are fainter. Each name is on the highest of its box's corners where
    it covers no earlier one.
    """
    lines = corners[:, EDGES, :2]  # (K, 12, 2, 2)
    at_back = (corners[..., 2].argmin(1)[:, None, None] == EDGES).any(-1)
    for chosen, width, alpha in (at_back, 0.08, 0.45), (~at_back, 0.15, 1):
        edges = LineCollection(list(lines[chosen]), linewidths=width * font_size, capstyle="round")
        edges.set(color=colours[chosen.nonzero()[0]], alpha=alpha)
        axes.add_collection(edges, autolim=False)

    em = font_size / 72 * pixels_per_inch
    frame = np.array([axes.get_xlim()[1], axes.get_ylim()[0]])
    taken = np.empty((0, 2, 2))  # the centre and half the size of each name so far
    plate = {"boxstyle": "round,pad=0.15", "linewidth": 0, "alpha": 0.9}
    for spots, text, colour in zip(corners[..., :2], map(printable, texts), colours, strict=True):
        half = em * np.array([0.29 * len(text) + 0.3, 0.75])
        ink = "black" if colour @ (0.3, 0.59, 0.11) > 0.55 else "white"
        for spot in spots[spots[:, 1].argsort()] - (0, half[1]):
            in_frame = (half <= spot).all() and (spot <= frame - half).all()
            if in_frame and (abs(taken[:, 0] - spot) > taken[:, 1] + half).any(1).all():
                taken = np.append(taken, [[spot, half]], 0)
                name = axes.text(spot[0], spot[1], text, in_layout=False)
                name.set(ha="center", va="center", color=ink, size=font_size)
                name.set_bbox(plate | {"facecolor": colour})
                break
