"""Make the README's figure: what the zoo's tiny models do with synthetic shapes."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from mpp.apis.show import describe
from mpp.datasets.synthetic.objects import CLASSES, sample_object
from mpp.visualization.canvas import to_picture
from mpp.visualization.sheet import FAINT, Sheet
from mpp.visualization.staging import stage

SHAPES = {"chair": 1.9, "airplane": 1.3, "table": 1.3}  # and the heights of their rows
MPP, MASKPOINT, CLASSIFIER = (f"tiny_{name}_modelnet40" for name in ("mpp", "maskpoint", "cls"))
COLUMNS = (  # a caption, a line under it, and which panel of which view
    ("Input", "1,024 points", MPP, "patches", 0),
    ("Visible", "a quarter of the patches", MPP, "patches", 1),
    ("Point-MPP", "puts the rest back", MPP, "patches", 2),
    ("MaskPoint", "occupancy, from a tenth", MASKPOINT, "occupancy", 3),
    ("Features", "of Point-MPP, as colours", MPP, "features", 0),
)
WIDTH, TOP, BARS = 1.75, 0.55, 1.3  # inches


def draw(file: Path) -> np.ndarray:
    """`file` is a place for each shape in turn."""
    right = len(COLUMNS) * WIDTH + 0.15
    sheet = Sheet(right + BARS + 0.15, TOP + sum(SHAPES.values()) + 0.05)
    headings = [(WIDTH * (place + 0.5), *column[:2]) for place, column in enumerate(COLUMNS)]
    for centre, caption, line in [*headings, (right + BARS / 2, "Classes", "of the classifier")]:
        sheet.text(centre, 0.18, caption, size=11, weight="bold", ha="center")
        sheet.text(centre, 0.38, line, size=8.5, color=FAINT, ha="center")
    top = TOP
    for shape, height in SHAPES.items():
        np.save(file, sample_object(CLASSES.index(shape), 100_000, np.random.default_rng(0))[0])
        for place, (_, _, model, view, panel) in enumerate(COLUMNS):
            staged = stage(display := describe(file, model, view=view, up="z"))
            chosen = list(staged.panels.values())[panel]
            sheet.panel((place * WIDTH, top, WIDTH, height), display, staged, chosen)
        scores = list(describe(file, CLASSIFIER, up="z").scores.items())
        sheet.scores(right, top + height / 2, BARS, dict(scores[:2]))
        top += height
    return to_picture(sheet.figure)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a .png file")
    out = parser.parse_args().out
    with TemporaryDirectory() as folder:
        picture = Image.fromarray(draw(Path(folder, "shape.npy")))
    # 256 colours keep the file small. Only a palette that is given gets dithered,
    # and its nearly white is made white.
    palette = picture.quantize(kmeans=3)
    palette.putpalette([255 if value > 252 else value for value in palette.getpalette() or []])
    picture.quantize(palette=palette).save(out, optimize=True)
