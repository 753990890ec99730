"""A figure for print, whose parts are placed in inches from its top left corner."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from mpp.io.printing import printable
from mpp.visualization.boxes import draw_boxes
from mpp.visualization.display import Display, Layer, Ramp
from mpp.visualization.staging import Panel, Staged
from mpp.visualization.view import photograph

INK, FAINT = "#1d232b", "#5f6873"
LINE = 0.21  # inches from one line of text to the next
_DPI, _OVERSAMPLING = 200, 2
_FONT_SIZE = 9
_BAR, _PALE_BAR = "#e8710a", "#b4bcc6"


def text_width(text: str, size: float = _FONT_SIZE) -> float:
    """In inches."""
    font = FontProperties(size=size)
    return text_to_path.get_text_width_height_descent(printable(text), font, ismath=False)[0] / 72


class Sheet:
    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure((width, height), _DPI)
        self.width, self.height = width, height

    def text(self, left: float, middle: float, text: str, **style: Any) -> None:
        style = {"size": _FONT_SIZE, "color": INK, "va": "center_baseline", **style}
        self.figure.text(left / self.width, 1 - middle / self.height, printable(text), **style)

    def panel(self, place: Sequence[float], display: Display, staged: Staged, panel: Panel) -> None:
        """`place` is the left, top, width and height."""
        size = round(place[2] * _DPI), round(place[3] * _DPI)
        width, height = (_OVERSAMPLING * side for side in size)
        points, colours = staged.points[panel.rows], staged.colours[panel.rows]
        view = photograph(staged.viewpoint, points, panel.light, panel.radius, (height, width))
        image = cv2.resize(view.paint(colours[view.rows]), size, interpolation=cv2.INTER_AREA)
        axes = self._image(place, image, (0, width, height, 0))
        if boxes := [box for box in display.boxes if box.layer in panel.layers]:
            corners = view.project(np.stack([box.corners for box in boxes]))
            tints = np.array([display.layers[box.layer].colour for box in boxes]) / 255
            draw_boxes(axes, corners, [box.text for box in boxes], tints, 8, _DPI * _OVERSAMPLING)

    def scores(self, left: float, middle: float, width: float, scores: Mapping[str, float]) -> None:
        """A bar for each class, under its name."""
        for place, (name, score) in enumerate(scores.items()):
            top, weight = middle + 0.4 * (place - len(scores) / 2), "normal" if place else "bold"
            self.text(left, top + 0.1, name, weight=weight)
            self.text(left + width, top + 0.1, f"{score:.1%}", weight=weight, ha="right")
            self._block(left, top + 0.21, width, 0.07, "#eceff2")
            self._block(left, top + 0.21, width * score, 0.07, _PALE_BAR if place else _BAR)

    def legend(self, middle: float, layers: Sequence[Layer]) -> None:
        """One centred line."""
        left = (self.width - sum(map(entry_width, layers)) + 0.2) / 2
        for layer in layers:
            self._block(left, middle - 0.055, 0.11, 0.11, np.array(layer.colour) / 255)
            self.text(left + 0.17, middle, layer.name)
            left += entry_width(layer)

    def ramp(self, centre: float, top: float, width: float, ramp: Ramp) -> None:
        """Its name, over a bar between its ends. It takes two lines."""
        left, middle = centre - width / 2, top + 1.4 * LINE
        self.text(centre, top + LINE / 2, ramp.name, ha="center")
        self._image((left, middle - 0.045, width, 0.09), ramp.colours[None], (0, 1, 0, 1))
        low, high = ramp.ends
        self.text(left - 0.07, middle, low, ha="right", size=8, color=FAINT)
        self.text(left + width + 0.07, middle, high, size=8, color=FAINT)

    def _image(self, place: Sequence[float], image: np.ndarray, extent: Any) -> Axes:
        axes = self.figure.add_axes(self._shares(*place))
        axes.imshow(image, extent=extent, aspect="auto", interpolation="nearest")
        axes.set_axis_off()
        return axes

    def _block(self, left: float, top: float, width: float, height: float, colour: Any) -> None:
        x, y, across, up = self._shares(left, top, width, height)
        self.figure.add_artist(Rectangle((x, y), across, up, facecolor=colour))

    def _shares(self, left: float, top: float, width: float, height: float) -> Any:
        bottom = self.height - top - height
        return left / self.width, bottom / self.height, width / self.width, height / self.height


def entry_width(layer: Layer) -> float:
    return 0.37 + text_width(layer.name)
