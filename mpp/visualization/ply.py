"""A display as a PLY file for other viewers: all its points, in their file's coordinates."""

from pathlib import Path

import numpy as np

from mpp.io.cloud import COLOURS, Cloud
from mpp.io.writing import write_points
from mpp.visualization.display import EDGES, Display

_ALONG_AN_EDGE = np.linspace(0, 1, 50)[:, None, None]


def save_display_ply(path: Path, display: Display) -> None:
    """Each point has its colour and its `layer`, which the header's comments name.

    The boxes follow, as points along their edges, since few viewers draw a PLY file's edges.
    """
    parts = [(display.points, display.colours, display.layer)]
    for corners, _, key in display.boxes:
        start, end = corners[EDGES.T]
        points = (start + _ALONG_AN_EDGE * (end - start)).reshape(-1, 3)
        colours = np.tile(np.array(display.layers[key].colour, np.uint8), (len(points), 1))
        parts.append((points, colours, np.full(len(points), key)))
    points, colours, layer = map(np.concatenate, zip(*parts, strict=True))
    fields = dict(zip(COLOURS, colours.T, strict=True)) | {"layer": layer.astype(np.int32)}
    comments = [
        *display.notes,
        *(f"layer {key} {each.name}" for key, each in display.layers.items()),
        *(f"box {box.text}" for box in display.boxes),
        *(f"class {name} {score:.4f}" for name, score in display.scores.items()),
    ]
    write_points(path, Cloud(points), fields | dict(display.fields), comments)
