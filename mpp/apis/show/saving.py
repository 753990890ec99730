"""A display as files."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from mpp.errors import UserError
from mpp.io.atomic import write_text
from mpp.io.outputs import check_apart, check_writable
from mpp.visualization.canvas import save_picture
from mpp.visualization.display import Display
from mpp.visualization.page import render_page
from mpp.visualization.picture import draw_display
from mpp.visualization.ply import save_display_ply
from mpp.visualization.staging import stage

_SUFFIXES = (".png", ".html", ".ply")


def check_outputs(outs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Before any work is done."""
    for out in outs:
        if out.suffix.lower() not in _SUFFIXES:
            raise UserError(f"Cannot write {out}. Name a file that ends in {', '.join(_SUFFIXES)}.")
    check_apart(inputs, *outs)
    check_writable(*outs)


def save_display(display: Display, outs: Sequence[Path]) -> None:
    staged = cache(lambda: stage(display))
    for out in outs:
        match out.suffix.lower():
            case ".png":
                save_picture(draw_display(display, staged()), out)
            case ".html":
                write_text(out, render_page(display, staged()))
            case ".ply":
                save_display_ply(out, display)
