"""Point-MPP's Fig. 4."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from mpp.ops import turn_up
from mpp.visualization.render import Layer, Panel, draw_grid

_GREY, _BLUE, _ORANGE = "#4d5560", "#1f5fa8", "#e8710a"


def draw_reconstructions(predictions: Sequence[dict[str, Tensor]], up: str = "z") -> np.ndarray:
    """A column for each of PointMPP's predictions: input, visible patches, and shape rebuilt.

    The rebuilt shape has each hidden patch, in orange, at the position predicted for it.
    """

    def layer(points: Tensor, colour: str) -> Layer:
        return Layer(turn_up(points, up, "z").reshape(-1, 3).numpy(), colour)

    rows: dict[str, list[Panel]] = {"Input": [], "Visible patches": [], "Hidden ones put back": []}
    for sample in predictions:
        contents, visible = sample["contents"], sample["visible"]
        shown = layer(contents[visible] + sample["centres"][visible, None], _BLUE)
        put_back = layer(contents[sample["hidden"]] + sample["pred_centres"][:, None], _ORANGE)
        panels = [layer(sample["points"], _GREY)], [shown], [shown, put_back]
        for row, panel in zip(rows.values(), panels, strict=True):
            row.append(panel)
    return draw_grid(rows)
