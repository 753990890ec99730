"""Pictures, as arrays. Nothing here opens a window."""

from mpp.visualization.canvas import save_picture
from mpp.visualization.charts import (
    draw_confusion,
    draw_curves,
    draw_maps,
    draw_scores,
    draw_search,
)
from mpp.visualization.reconstruction import draw_reconstructions

__all__ = [
    "draw_confusion",
    "draw_curves",
    "draw_maps",
    "draw_reconstructions",
    "draw_scores",
    "draw_search",
    "save_picture",
]
