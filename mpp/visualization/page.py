"""A display as one interactive HTML file, which holds all that it needs."""

import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template

import numpy as np

from mpp.visualization.display import EDGES, Display
from mpp.visualization.shading import roundness
from mpp.visualization.staging import Staged
from mpp.visualization.view import MARGIN

_UNLIT = 0.85  # the light on what no panel has


def render_page(display: Display, staged: Staged) -> str:
    template, script = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.html", "page.js")
    )
    return Template(template).substitute(
        # With no "<", no name can close the element that the data stand in.
        data=json.dumps(_describe(display, staged), allow_nan=False).replace("<", r"\u003c"),
        script=script,
        digest=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _describe(display: Display, staged: Staged) -> dict:
    """What page.js reads."""
    light = np.full(len(staged.points), _UNLIT, np.float32)
    radii: dict[int, float] = {}
    for panel in staged.panels.values():  # a layer looks as in the last panel that has it
        light[panel.rows] = panel.light
        radii |= dict.fromkeys(panel.layers, panel.radius)
    colours = (staged.colours * light[:, None]).astype(np.uint8)

    def part(rows: np.ndarray) -> dict[str, str]:
        arrays = {"points": staged.points[rows].astype("<f4"), "colours": colours[rows]}
        return {name: b64encode(values.tobytes()).decode() for name, values in arrays.items()}

    layers = [
        {"key": key, "name": layer.name, "colour": layer.colour}
        | {"radius": radii[key], "relief": roundness(radii[key], display.scene)}
        | {"open": part((staged.layer == key) & ~staged.in_the_way)}
        | {"shell": part((staged.layer == key) & staged.in_the_way)}
        for key, layer in display.layers.items()
    ]
    boxes = [
        {"corners": staged.viewpoint.stage(corners).tolist(), "text": text, "layer": layer}
        for corners, text, layer in display.boxes
    ]
    ramp = display.ramp
    return {
        "title": display.title,
        "notes": staged.notes,
        "eye": staged.viewpoint.eye,
        "frame": (staged.viewpoint.frame + MARGIN).tolist(),
        "layers": layers,
        "shell": bool(staged.in_the_way.any()),
        "panels": [[caption, panel.layers] for caption, panel in staged.panels.items()],
        "start": [panel.layers for panel in staged.panels.values() if len(panel.rows)][-1],
        "boxes": boxes,
        "edges": EDGES.tolist(),
        "ramp": ramp and {"name": ramp.name, "ends": ramp.ends, "colours": ramp.colours.tolist()},
        "scores": list(display.scores.items()),
    }
