"""From a figure to an array, and from an array to a file."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from PIL import Image

from mpp.io.atomic import atomic_write

# Chinese, Japanese and Korean, which matplotlib's own font lacks: on Linux, Windows and macOS.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Micro Hei", "Droid Sans Fallback"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Arial Unicode MS"),
)


@contextmanager
def names_as_text() -> Iterator[None]:
    """Around all the work on a figure: no name starts a formula, or reaches LaTeX."""
    installed = set(get_font_names())
    fonts = [*rcParams["font.family"], *(font for font in _FALLBACK_FONTS if font in installed)]
    log = logging.getLogger("matplotlib.font_manager")  # warns of each that has no bold
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with rc_context({"text.parse_math": False, "text.usetex": False, "font.family": fonts}):
            yield
    finally:
        log.setLevel(level)


def new_figure(width: float, height: float) -> Figure:
    """Its size is in inches."""
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def to_picture(figure: Figure) -> np.ndarray:
    """(H, W, 3) uint8."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def save_picture(picture: np.ndarray, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        Image.fromarray(picture).save(file, "png")
