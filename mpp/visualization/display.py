"""One description of what to show, from which a picture, a page and a PLY file are all made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

Colour = tuple[int, int, int]
# The corners that each edge of a box joins, in the order of `mpp.ops.box_corners`.
EDGES = np.array([(i, i | bit) for i in range(8) for bit in (1, 2, 4) if not i & bit])


class Layer(NamedTuple):
    """Points that are shown or hidden together. With a colour, they are in the legend."""

    name: str
    colour: Colour | None = None


class Ramp(NamedTuple):
    """The key to colours that stand for numbers."""

    name: str
    low: float
    high: float
    colours: np.ndarray  # (C, 3) uint8, from low to high

    @property
    def ends(self) -> tuple[str, str]:
        """As text, to about a hundredth of the range."""
        decimals = max(0, 2 - int(np.floor(np.log10(self.high - self.low or 100))))
        return f"{round(self.low, decimals) + 0:.15g}", f"{round(self.high, decimals) + 0:.15g}"

    def paint(self, values: np.ndarray) -> np.ndarray:
        """(N,) -> (N, 3) uint8. What is no number is grey."""
        last = len(self.colours) - 1
        steps = ((values - self.low) * (last / (self.high - self.low or 1))).clip(0, last)
        steps = np.nan_to_num(steps.round(), nan=last + 1).astype(np.int16)
        return np.vstack([self.colours, np.full(3, 200, np.uint8)]).take(steps, axis=0)


class Box(NamedTuple):
    corners: np.ndarray  # (8, 3)
    text: str
    layer: int  # whose colour it has


@dataclass(frozen=True, eq=False)
class Display:
    """Coloured points and boxes, in their file's own coordinates and precision.

    Attributes:
        points: (N, 3), all finite.
        colours: (N, 3) uint8.
        layer: (N,): each point's key in `layers`.
        panels: The layers that are seen together, under each caption. By default, all at once.
        fields: Further values for each point, which a PLY file keeps.
        scores: The likeliest classes, from 0 to 1.
        notes: What a reader should know, a phrase each.
        metres: In a unit along x, y and z. Only their proportions matter.
        scene: It is seen from above, without its ceiling and near walls.
        turn: Degrees that the eye walks round from its usual place.
        elevation: Degrees that the eye is above the ground, if not as usual.
    """

    points: np.ndarray
    colours: np.ndarray
    layer: np.ndarray
    layers: Mapping[int, Layer]
    panels: Mapping[str, Sequence[int]] = field(default_factory=dict)
    fields: Mapping[str, np.ndarray] = field(default_factory=dict)
    boxes: Sequence[Box] = ()
    ramp: Ramp | None = None
    scores: Mapping[str, float] = field(default_factory=dict)
    title: str = ""
    notes: Sequence[str] = ()
    up: str = "z"
    metres: Sequence[float] = (1, 1, 1)
    scene: bool = False
    turn: float = 0
    elevation: float | None = None
