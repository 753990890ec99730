"""A fixed colour for each label, and ramps for numbers."""

from functools import cache
from itertools import product

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap

_UNLABELLED = (210, 210, 210)
_CHOSEN = (  # calm colours go to the classes that fill rooms (0 to 2) and streets (8 to 16)
    (222, 184, 120),  # sand
    (105, 195, 165),  # sea green
    (145, 180, 235),  # sky blue
    (220, 40, 45),  # red
    (250, 215, 40),  # yellow
    (135, 70, 200),  # purple
    (248, 135, 25),  # orange
    (25, 105, 215),  # blue
    (110, 105, 135),  # slate
    (228, 60, 175),  # magenta
    (245, 170, 205),  # pink
    (0, 220, 245),  # cyan
    (200, 115, 100),  # terracotta
    (130, 20, 70),  # wine
    (45, 145, 60),  # green
    (110, 70, 30),  # brown
    (175, 220, 100),  # grass
    (25, 35, 95),  # navy
    (0, 115, 120),  # teal
    (145, 140, 20),  # olive
)
_PERIOD = 256  # colours repeat after this many labels


def label_colours(labels: np.ndarray) -> np.ndarray:
    """Labels (N,) -> colours (N, 3) uint8, each decided by its label alone. -1 is light grey."""
    labels = labels.astype(np.int64, copy=False)
    return _table()[np.where(labels < 0, 0, 1 + labels % _PERIOD)]


def box_colours(labels: np.ndarray) -> np.ndarray:
    """Without the calm colours at first, which are too pale for thin lines."""
    return label_colours(labels + 3)


def ramp_colours(*stops: str) -> np.ndarray:
    """A blend through those colours, or matplotlib's colour map of one name: (128, 3) uint8."""
    ramp = LinearSegmentedColormap.from_list("", stops) if stops[1:] else colormaps[stops[0]]
    return ramp(np.linspace(0, 1, 128), bytes=True)[:, :3]


@cache
def _table() -> np.ndarray:
    """Grey, the chosen colours, then each time the one least like those so far, (1 + P, 3)."""
    given = [_UNLABELLED, *_CHOSEN]
    options = np.array([*given, *product(range(40, 221, 20), repeat=3)], np.uint8)  # (C, 3)
    # CIELAB, where distance is how different colours look. In integers, it is the same anywhere.
    lab = cv2.cvtColor(options[None], cv2.COLOR_RGB2Lab)[0] // np.array([2, 1, 1])
    gaps = np.linalg.norm(lab[:, None] - lab, axis=2)  # (C, C)
    picks = list(range(len(given)))
    while len(picks) <= _PERIOD:
        # A shape's parts have consecutive labels, so neighbours must differ most, as must grey.
        clear = (gaps[picks[-5:]].min(axis=0) > 50) & (gaps[0] > 25)
        picks.append((gaps[picks].min(axis=0) * clear).argmax())
    return options[picks]
