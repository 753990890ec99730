import json
from html.parser import HTMLParser

import numpy as np
import pytest

from mpp.visualization.display import Box, Display, Layer
from mpp.visualization.page import render_page
from mpp.visualization.staging import stage
from tests.visualization.browser import browser, needs_chromium

NAME = "</script><!--<b>$data é & 'c' \"o\"</b>"
RED, BLUE, GREEN = (255, 0, 0), (0, 0, 255), (0, 255, 0)
SIDE = 270  # pixels, of the panel beside the view
MIDDLE = np.array([SIDE + 120, 150])


def two_balls():
    """Seen from -y: a red one at the left, and a blue one in a box at the right and higher."""
    ball = np.random.default_rng(0).normal(0, 0.05, (200, 3))
    points = np.vstack([ball - (1, 0, 0.4), ball - (-1, 0, -0.4)]) + 5_000_000
    corners = points[200:].mean(0) + 0.3 * np.array([*np.ndindex(2, 2, 2)]) - 0.15
    return Display(
        points,
        np.repeat(np.uint8([RED, BLUE]), 200, 0),
        np.repeat([0, 1], 200),
        {0: Layer(NAME, RED), 1: Layer("blue", BLUE), 2: Layer("boxes", GREEN)},
        boxes=[Box(corners, "box", 2)],
        scores={NAME: 0.5},
        title=NAME,
        turn=-35,
        elevation=0,
    )


def places(page):
    """The middle of the red, green and blue pixels in the view, from its own middle."""
    picture = page.screenshot()[:, SIDE:].astype(int)
    strong = [np.argwhere(3 * picture[..., c] - picture.sum(2) > 200) for c in range(3)]
    return [each.mean(0)[::-1] - (MIDDLE - (SIDE, 0)) if len(each) else None for each in strong]


def test_names_make_no_markup():
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(render_page(display := two_balls(), stage(display)))
    assert tags.count("script") == 2 and "b" not in tags
    data = json.loads(next(text for text in texts if text.startswith("{")))
    assert data["title"] == data["layers"][0]["name"] == data["scores"][0][0] == NAME


@needs_chromium
def test_the_page_draws_obeys_and_fetches_nothing(tmp_path):
    display, path = two_balls(), tmp_path / "page.html"
    path.write_text(render_page(display, stage(display)), "utf-8")
    with browser(tmp_path / "profile") as page:
        page.open(path, SIDE + 240, 300)
        texts = "[document.title, document.querySelector('label').textContent]"
        assert page.evaluate(texts) == [NAME, NAME]
        red, green, blue = places(page)
        assert blue - red == pytest.approx(np.array([1, -0.4]) * (blue - red)[0], abs=2)
        assert blue[0] > 60 and green[0] == pytest.approx(blue[0], abs=12)  # with its name

        x, y = MIDDLE.tolist()
        page.drag((x, y), (x + 10, y + 20), "right")
        moved = places(page)[0]
        assert moved - red == pytest.approx((10, 20), abs=1)
        page.touch([(x - 80, y), (x + 80, y)], [(x - 40, y), (x + 40, y)])
        assert places(page)[0] == pytest.approx(moved / 2, abs=2)
        page.send("Input.dispatchMouseEvent", type="mouseWheel", x=x, y=y, deltaX=0, deltaY=-462)
        assert places(page)[0] == pytest.approx(moved, abs=3)
        page.drag((x + 100, y), (x - 350, y))  # half way round
        page.evaluate("document.querySelectorAll('#layers input')[1].scrollIntoView()")
        page.click("#layers label:nth-child(2)")
        turned, green, blue = places(page)
        assert green[0] < 0 < turned[0] and blue is None

        requests = [each["request"]["url"] for each in page.heard("Network.requestWillBeSent")]
        assert requests == [path.as_uri()]
        assert not page.heard("Runtime.exceptionThrown")
        # The policy refuses even what needs no network.
        assert page.evaluate("fetch('data:,a').then(() => 'fetched', () => 'refused')") == "refused"
