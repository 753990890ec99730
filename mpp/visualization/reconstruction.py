"""What the pretraining methods make of a masked shape."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from matplotlib import colormaps
from matplotlib.colors import to_hex
from torch import Tensor

from mpp.models.groupers import Patches
from mpp.models.selfsup.queries import spread_in_box
from mpp.ops import turn_up
from mpp.visualization.render import Layer, draw_grid

_GREY, _BLUE, _ORANGE = "#4d5560", "#1f5fa8", "#e8710a"
_PROBES = 2**15  # points at which a shape's occupancy is drawn

_Sample = dict[str, Tensor]
_Panel = list[tuple[Tensor, str]]  # points (..., 3) and their colour


def draw_reconstructions(predictions: Sequence[_Sample], up: str = "z") -> np.ndarray:
    """Point-MPP's Fig. 4: a column for each prediction, with the hidden patches in orange.

    Point-MPP predicts where those lie, and Point-MAE what they hold. The rest is the truth.
    """

    def rebuild(sample: _Sample) -> dict[str, _Panel]:
        title, points = predicted_patches(sample)
        return {title: [*_visible(sample), (points, _ORANGE)]}

    return _draw(predictions, rebuild, up)


def draw_occupancy(
    predictions: Sequence[_Sample], thresholds: Sequence[float], up: str = "z"
) -> np.ndarray:
    """MaskPoint's Figs. 1 and 2: a row of the queries whose occupancy is above each threshold.

    The colour runs from purple, at the lowest threshold, to yellow at 1.
    """
    edges = np.linspace(min(thresholds), 1, 11)
    colours = [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 1, 10))]

    def above(sample: _Sample, threshold: float) -> _Panel:
        p, bands = sample["pred_occupancy"], zip(edges[:-1], edges[1:], colours, strict=True)
        return [(sample["queries"][(p > max(a, threshold)) & (p <= b)], c) for a, b, c in bands]

    return _draw(predictions, lambda s: {f"Occupancy > {t:g}": above(s, t) for t in thresholds}, up)


def visible_patches(sample: _Sample) -> Tensor:
    """Their points (V, K, 3)."""
    return sample["contents"][sample["visible"]] + sample["centres"][sample["visible"], None]


def predicted_patches(sample: _Sample) -> tuple[str, Tensor]:
    """What became of the hidden patches, as a caption, and their points (M, K, 3)."""
    contents = sample.get("pred_contents", sample["contents"][sample["hidden"]])
    centres = sample.get("pred_centres", sample["centres"][sample["hidden"]])
    title = "Hidden ones rebuilt" if "pred_contents" in sample else "Hidden ones put back"
    return title, contents + centres[:, None]


def probe_occupancy(model: Any, sample: _Sample) -> _Sample:
    """The occupancy throughout a shape's box. A regular grid would show as stripes."""
    device = next(model.parameters()).device
    batch = {name: values[None].to(device) for name, values in sample.items()}
    queries = spread_in_box(torch.quasirandom.SobolEngine(3).draw(_PROBES), batch["points"])
    patches = Patches(batch["contents"], batch["centres"])
    occupancy = model.occupancy(patches, batch["visible"], queries)
    return {"queries": queries[0].cpu(), "pred_occupancy": occupancy[0].cpu()}


def _visible(sample: _Sample) -> _Panel:
    return [(visible_patches(sample), _BLUE)]


def _draw(
    predictions: Sequence[_Sample], answer: Callable[[_Sample], dict[str, _Panel]], up: str
) -> np.ndarray:
    """The input, the visible patches, and then the rows of `answer`."""
    rows: dict[str, list] = {}
    for sample in predictions:
        given = {"Input": [(sample["points"], _GREY)], "Visible patches": _visible(sample)}
        for title, panel in (given | answer(sample)).items():
            layers = [Layer(turn_up(p, up, "z").reshape(-1, 3).numpy(), c) for p, c in panel]
            rows.setdefault(title, []).append(layers)
    return draw_grid(rows)
