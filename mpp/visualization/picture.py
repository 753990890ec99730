"""A display as a PNG picture: its panels side by side, between a title and a legend."""

import textwrap
from collections.abc import Iterator

import numpy as np

from mpp.io.printing import printable
from mpp.visualization.canvas import names_as_text, to_picture
from mpp.visualization.display import Display, Layer
from mpp.visualization.sheet import FAINT, LINE, Sheet, entry_width, text_width
from mpp.visualization.staging import Staged
from mpp.visualization.view import MARGIN
from mpp.visualization.viewpoint import view_from

_EDGE, _GAP = 0.15, 0.2  # inches
_ONE_PANEL, _ONE_OF_SEVERAL = np.array([7, 5]), np.array([3.2, 3.6])  # the most room, in inches


@names_as_text()
def draw_display(display: Display, staged: Staged) -> np.ndarray:
    """(H, W, 3) uint8."""
    count, frame = len(staged.panels), staged.viewpoint.frame + MARGIN
    room = _ONE_OF_SEVERAL if count > 1 or display.scores else _ONE_PANEL
    across, high = (frame * (room / frame).min()).round(2)
    bars = max(1.8, *(1.2 * text_width(name) + 0.7 for name in ["", *display.scores]))
    filled = count * (across + _GAP) - _GAP + (bars + 0.3 if display.scores else 0)
    width = round(max(filled, 4.5) + 2 * _EDGE, 1)
    notes = [*staged.notes, *_left_out(staged)]
    title = textwrap.wrap(printable(display.title), int(9 * width))
    subtitle = textwrap.wrap(" · ".join(notes), int(15 * width))
    legend = _lines([layer for layer in display.layers.values() if layer.colour], width - 0.2)

    top = _EDGE + LINE * (len(title) + len(subtitle))
    middle = top + max(high, 0.4 * len(display.scores)) / 2
    below = 2 * middle - top + (1.4 * LINE if count > 1 else 0)
    sheet = Sheet(width, below + LINE * (len(legend) + 2 * bool(display.ramp)) + _EDGE)
    for place, line in enumerate([*title, *subtitle]):
        style = (
            {"size": 11, "weight": "bold"} if place < len(title) else {"size": 8, "color": FAINT}
        )
        sheet.text(_EDGE, _EDGE + LINE * (place + 0.3), line, **style)
    left = round((width - filled) / 2, 2)
    for caption, panel in staged.panels.items():
        sheet.panel((left, middle - high / 2, across, high), display, staged, panel)
        sheet.text(left + across / 2, middle + high / 2 + LINE / 2, caption, size=10, ha="center")
        left += across + _GAP
    sheet.scores(left, middle, bars, display.scores)
    for place, layers in enumerate(legend):
        sheet.legend(below + LINE * (place + 0.5), layers)
    if display.ramp:
        sheet.ramp(width / 2, below + LINE * len(legend), 2, display.ramp)
    return to_picture(sheet.figure)


def _left_out(staged: Staged) -> Iterator[str]:
    if staged.in_the_way.any():
        yield "ceiling and near walls left out"
    seen = staged.points[~staged.in_the_way] @ view_from(*staged.viewpoint.eye)[:, :2]
    if share := (2 * abs(seen) > staged.viewpoint.frame + MARGIN).any(1).mean():
        yield f"{100 * share:.2g}% of the points lie outside the frame"


def _lines(layers: list[Layer], width: float) -> list[list[Layer]]:
    lines: list[list[Layer]] = []
    for layer in layers:
        if not lines or sum(map(entry_width, [*lines[-1], layer])) > width:
            lines.append([])
        lines[-1].append(layer)
    return lines
