"""Showing a cloud, or what a model does with it. Torch is imported only for a model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mpp.apis.show.plain import looks_like_a_room, plain_display
from mpp.apis.show.saving import check_outputs, save_display
from mpp.apis.show.surface import of_file
from mpp.errors import UserError, naming
from mpp.io.reading import read_points
from mpp.visualization.display import Display

__all__ = ["describe", "show"]


def show(
    file: str | Path,
    outs: str | Path | Sequence[str | Path],
    model: str | Path | None = None,
    **options: Any,
) -> None:
    """Write each of `outs`, a .png, .html or .ply file. `options` are those of `describe`."""
    paths = list(dict.fromkeys(map(Path, [outs] if isinstance(outs, str | Path) else outs)))
    check_outputs(paths, [Path(each) for each in (file, model) if isinstance(each, str | Path)])
    save_display(describe(file, model, **options), paths)


def describe(
    file: str | Path,
    model: str | Path | None = None,
    color: str | None = None,
    up: str | None = None,
    units: str | None = None,
    scene: bool | None = None,
    turn: float = 0,
    elevation: float | None = None,
    **options: Any,
) -> Display:
    """The arguments are the flags of `mpp show`. `options` are those that need a model."""
    options = {name: value for name, value in options.items() if value is not None}
    if not model and options:
        raise UserError(f"--{next(iter(options)).replace('_', '-')} needs --model WEIGHTS.")
    if model and color:
        raise UserError("With --model, the colours show its answer. Leave --color out.")
    if not (abs(turn) <= 360 and abs(elevation or 0) <= 90):
        raise UserError("--turn must lie from -360 to 360 degrees, and --elevation from -90 to 90.")
    cloud = read_points(file)
    if model:
        from mpp.apis.show.views import model_display

        display = model_display(cloud, model, up=up, units=units, **options)
        display = replace(display, notes=[Path(model).name, *display.notes])
    else:
        with naming(file):
            display = plain_display(cloud, up or "z", color)
    display = of_file(display, cloud, units)
    if scene is None:
        scene = display.scene if model else looks_like_a_room(cloud, display)
    return replace(display, scene=scene, turn=turn, elevation=elevation)
