"""Whatever a file or a class is called, a picture shows that text."""

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import RendererAgg

from mpp import visualization as pictures
from mpp.visualization.display import Box, Display, Layer
from mpp.visualization.picture import draw_display
from mpp.visualization.staging import stage

NAME, SHOWN = "_$\\no^$\x1b\udce9", r"_$\no^$\x1b\udce9"  # the last is a byte that is not UTF-8
BALL = np.random.default_rng(0).normal(size=(50, 3))
LABELS, SERIES = np.zeros(50, int), ([1, 2], np.ones((2, 2)))


def draw_named_display(name):
    box = Box(np.array([*np.ndindex(2, 2, 2)]) - 0.5, name, 0)
    layers = {0: Layer(name, (255, 0, 0))}
    named = dict(boxes=[box], scores={name: 1}, title=name, notes=[name])
    display = Display(BALL, np.zeros((50, 3), np.uint8), LABELS, layers, **named)
    return draw_display(display, stage(display))


def draw_named_boxes(name):
    boxes = np.ones((1, 6)) / 2, LABELS[:1]
    scene = pictures.Detected(name, BALL, *boxes, np.ones(1), *boxes)
    return pictures.draw_detections([scene], [name])


DRAWINGS = {  # with how often each shows the name
    "display": (draw_named_display, 5),
    "boxes": (draw_named_boxes, 3),
    "labels": (
        lambda n: pictures.draw_segmentations([pictures.Labelled(n, BALL, LABELS)], [n], False),
        2,
    ),
    "confusion": (lambda n: pictures.draw_confusion(np.ones((1, 1), int), [n]), 2),
    "scores": (lambda n: pictures.draw_scores({n: np.ones(2)}, "score"), 1),
    "search": (lambda n: pictures.draw_search({n: ([n], np.ones((2, 1)))}, "key", "score"), 2),
    "curves": (lambda n: pictures.draw_curves({"loss": {n: SERIES}}, "scratch"), 1),
    "maps": (lambda n: pictures.draw_maps({"after": BALL[:, :2]}, LABELS, [n], n), 2),
}


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr("mpp.visualization.sheet._DPI", 50)
    for module in "panels", "detection":
        monkeypatch.setattr(f"mpp.visualization.{module}.PIXELS_PER_INCH", 60)


@pytest.mark.parametrize("kind", DRAWINGS)
def test_a_name_is_no_formula_even_where_latex_is_switched_on(kind, monkeypatch):
    def note(renderer, gc, x, y, text, font, angle, ismath=False, mtext=None):
        plain.extend([] if ismath else [text])

    plain, (draw, count) = [], DRAWINGS[kind]
    monkeypatch.setattr(RendererAgg, "draw_text", note)
    with matplotlib.rc_context({"text.usetex": True}):
        draw(NAME)
    assert "".join(plain).count(SHOWN) == count


@pytest.mark.filterwarnings("error")
def test_an_installed_font_lends_the_letters_that_the_usual_one_lacks(monkeypatch):
    monkeypatch.setattr("mpp.visualization.canvas._FALLBACK_FONTS", ["absent", "STIXGeneral"])
    draw_named_display("Ⓐ")  # STIX comes with matplotlib
    monkeypatch.setattr("mpp.visualization.canvas._FALLBACK_FONTS", [])
    with pytest.raises(UserWarning, match="missing from font"):
        draw_named_display("Ⓐ")
