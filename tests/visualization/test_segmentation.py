import cv2
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from mpp.datasets.synthetic.rooms import ROOM_CLASSES, sample_room
from mpp.visualization import Labelled, draw_segmentations, label_colours, segmentation
from mpp.visualization.view import look_at
from mpp.visualization.viewpoint import view_from

BALL = np.random.default_rng(0).normal(size=(500, 3))


def least_difference(labels):
    """In CIELAB, where about 2 is just noticeable."""
    colours = label_colours(np.array(labels)).astype(np.float32) / 255
    return pdist(cv2.cvtColor(colours[None], cv2.COLOR_RGB2Lab)[0]).min()


def columns_of(picture, label):
    """How far across the picture each unshaded pixel of a label is, above the legend."""
    colour = label_colours(np.array([label])).astype(int)
    matches = np.abs(picture[:-40] - colour).max(axis=2) < 12
    return matches.nonzero()[1] / picture.shape[1]


def shown_rows(points):
    return look_at(points, True, (300, 400)).rows


@pytest.fixture
def legend(monkeypatch):
    """The texts in the legends drawn so far."""
    texts, to_picture = [], segmentation.to_picture

    def record(figure):
        texts.extend(text.get_text() for text in figure.legends[0].get_texts())
        return to_picture(figure)

    monkeypatch.setattr(segmentation, "to_picture", record)
    return texts


def test_a_colour_depends_on_its_label_alone():
    colours = label_colours(np.arange(-1, 1000))
    assert (colours.shape, colours.dtype) == ((1001, 3), np.uint8)
    np.testing.assert_equal(label_colours(np.array([255, 7], np.uint8)), colours[[256, 8]])
    assert len(np.unique(colours[:257], axis=0)) == 257
    assert colours[0].tolist() == [210] * 3


def test_colours_can_be_told_apart():
    assert least_difference(range(-1, 20)) > 30
    assert min(least_difference(range(first, first + 6)) for first in range(300)) > 30
    assert min(least_difference([-1, label]) for label in range(300)) > 20


def test_truth_is_left_of_the_prediction(legend):
    cloud = Labelled("ball", BALL, np.full(500, 3), np.full(500, 7))
    picture = draw_segmentations([cloud], ROOM_CLASSES, scenes=False)
    assert (picture.shape[2], picture.dtype) == (3, np.uint8)
    assert columns_of(picture, 7).max() < 0.5 < columns_of(picture, 3).min()
    assert legend == ["table", "bookshelf"]


def test_names_and_titles_stay_text(legend):
    names = ["_background", r"$\nonsense$", "absent"]
    cloud = Labelled("$a^$", BALL, np.resize([-1, 0, 1, 9], 500), None)
    draw_segmentations([cloud] * 5, names, scenes=False)
    assert legend == ["unlabelled", *names[:2], "9"]


def test_a_room_shows_its_furniture_and_not_its_ceiling(legend):
    room = sample_room(20_000, np.random.default_rng(0))
    draw_segmentations([Labelled("room", room.points, room.labels, None)], ROOM_CLASSES, True)
    assert set(legend) == {"floor", "wall", *(ROOM_CLASSES[label] for label in room.box_labels)}


@pytest.mark.parametrize("ceiling", [1, 0.3, 0])
def test_near_walls_go_at_any_heading_and_in_any_unit(ceiling):
    room = sample_room(20_000, np.random.default_rng(1))
    x = room.points[:, 0]
    kept = (room.labels != 1) | (x > x.max() - ceiling * np.ptp(x) * 1.01)
    points, labels = room.points[kept], room.labels[kept]
    rows = shown_rows(1000 * points @ view_from(33, 90))
    assert (labels[rows] != 1).all()
    upper_wall = points[rows][(labels[rows] == 2) & (points[rows, 2] > 1), :2]
    reach = upper_wall / np.abs(points[:, :2]).max(axis=0)
    shares = np.hstack([reach > 0.98, reach < -0.98]).mean(axis=0)  # of the four walls
    assert (shares > 0.05).sum() == 2


def test_an_outdoor_scan_keeps_its_trees_and_ignores_strays():
    rng = np.random.default_rng(0)
    ground, crown = rng.normal(0, (20, 20, 0.02), (9000, 3)), rng.normal((0, 0, 6), 1, (900, 3))
    rows = shown_rows(np.vstack([ground, crown, [[5000, 0, 0], [np.nan, 0, 0]]]))
    assert len(np.unique(rows)) > 3000
    assert 9000 + crown[:, 2].argmax() in rows


def test_survey_coordinates_draw_as_local_ones():
    points = np.round(BALL * 64) / 1024  # exact after the shift, in float64 only
    np.testing.assert_equal(shown_rows(points + 5_000_000), shown_rows(points))


def test_thinning_is_seeded_and_spans_the_cloud(monkeypatch):
    monkeypatch.setattr("mpp.visualization.viewpoint.MOST_POINTS", 50)
    rows = shown_rows(BALL)
    assert len(np.unique(rows)) <= 50 < np.median(rows)
    np.testing.assert_equal(shown_rows(BALL), rows)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("scenes", [False, True])
def test_degenerate_clouds_are_drawn(scenes, legend, monkeypatch):
    monkeypatch.setattr("mpp.visualization.panels.PIXELS_PER_INCH", 60)
    shapes = [BALL[:1], np.ones((9, 3)), BALL[:2], BALL * (1, 0, 1), BALL[:0]]
    clouds = [Labelled("", p, np.full(len(p), i), None) for i, p in enumerate(shapes)]
    draw_segmentations(clouds, "abcde", scenes)
    assert legend == list("abcd")
