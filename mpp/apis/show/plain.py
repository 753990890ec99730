"""A cloud as it is: in its own colours, by height, or by one of its fields."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mpp.apis.show.surface import shown_points, size_note, with_values
from mpp.errors import unknown
from mpp.io.cloud import COLOURS, Cloud
from mpp.visualization.display import Display, Layer, Ramp
from mpp.visualization.palette import label_colours, ramp_colours
from mpp.visualization.viewpoint import is_room, upright

_MOST_LABELS = 40  # a field of whole numbers with more values is a quantity
_ESTIMATE_FROM = 50_000  # points
# Light enough for shadows to show on them, and dark enough to show on white.
_HEIGHTS = ramp_colours("#5b7fdb", "#45b5d6", "#6fd0a8", "#f2cd5c", "#f58553")


def plain_display(cloud: Cloud, up: str, color: str | None = None) -> Display:
    own = [cloud.fields[name] for name in COLOURS if name in cloud.fields]
    # Many files have the fields, and fill them all with black or white.
    if color is None and len(own) == 3 and any((channel != own[0][0]).any() for channel in own):
        points, *channels = with_values(cloud, own, blend=True)
        display = points_display(points, np.stack(channels, 1).round().astype(np.uint8, copy=False))
    elif color in (None, "height", "x", "y", "z") and color not in cloud.fields:
        points, axis = shown_points(cloud), color if color in tuple("xyz") else up
        heights = points[:, "xyz".index(axis)]
        display = _ramp_display(points, heights, axis, _HEIGHTS)
    else:
        display = _field_display(cloud, color)
    return replace(display, notes=[size_note(cloud)], up=up)


def looks_like_a_room(cloud: Cloud, display: Display) -> bool:
    is_scan = len(cloud.xyz) >= 2000  # and no plain solid that happens to have the size
    return is_scan and is_room(_some(display.points) * display.metres @ upright(display.up))


def points_display(points: np.ndarray, colours: np.ndarray, key: int = 0) -> Display:
    return Display(points, colours, np.full(len(points), key, np.int8), {key: Layer("points")})


def labels_display(points: np.ndarray, labels: np.ndarray, name: Callable[[int], str]) -> Display:
    return Display(points, label_colours(labels), labels, label_layers(labels, name))


def label_layers(
    labels: np.ndarray, name: Callable[[int], str], palette: Callable = label_colours
) -> dict[int, Layer]:
    present = np.unique(labels)
    pairs = zip(present.tolist(), palette(present).tolist(), strict=True)
    return {label: Layer(name(label), tuple(colour)) for label, colour in pairs}


def _field_display(cloud: Cloud, name: str | None) -> Display:
    numbers = {k: v for k, v in cloud.fields.items() if v.ndim == 1 and v.dtype.kind in "biuf"}
    if name not in numbers:
        raise unknown("field of numbers", name, [*numbers, "height", "x", "y", "z"])
    labels = _are_labels(_some(values := numbers[name])) and _are_labels(values)
    points, values = with_values(cloud, [values], blend=not labels)
    if labels:
        return labels_display(points, values.astype(np.int32), lambda label: f"{name} {label}")
    return _ramp_display(points, values, name, ramp_colours("viridis"))


def _are_labels(values: np.ndarray) -> bool:
    distinct = np.unique(values).astype(np.float64)
    whole = (distinct == distinct.round()) & (abs(distinct) < 2**31)
    return len(distinct) <= _MOST_LABELS and bool(whole.all())


def _ramp_display(
    points: np.ndarray, values: np.ndarray, name: str, colours: np.ndarray
) -> Display:
    """The ramp spans all but the lowest and the highest hundredth."""
    some = _some(values).astype(np.float64)
    some = some[np.isfinite(some)]
    low, high = np.quantile(some if len(some) else [0], [0.01, 0.99]).tolist()
    ramp = Ramp(name, low, high, colours)
    return replace(points_display(points, ramp.paint(values)), ramp=ramp)


def _some(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // _ESTIMATE_FROM + 1]
