"""A display as files."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from mpp.errors import UserError
from mpp.io.atomic import write_text
from mpp.visualization.canvas import save_picture
from mpp.visualization.display import Display
from mpp.visualization.page import render_page
from mpp.visualization.picture import draw_display
from mpp.visualization.ply import save_display_ply
from mpp.visualization.staging import stage

_SUFFIXES = (".png", ".html", ".ply")


def check_outputs(outs: Sequence[Path], file: Path) -> None:
    """Before any work is done."""
    for out in outs:
        if out.suffix.lower() not in _SUFFIXES or out.is_dir():
            raise UserError(f"Cannot write {out}. Name a file that ends in {', '.join(_SUFFIXES)}.")
        if out.exists() and file.exists() and out.samefile(file):
            raise UserError(f"{out} would replace the input {file}. Change --out.")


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
