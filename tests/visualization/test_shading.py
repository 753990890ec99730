import numpy as np
import pytest
import torch

from mpp.ops import turn_up
from mpp.visualization.shading import ball_radius, daylight, splat
from mpp.visualization.viewpoint import find_viewpoint, upright, view_from

RNG = np.random.default_rng(0)
SQUARE = (RNG.random((20_000, 3)) - 0.5).astype(np.float32) * np.float32([1, 1, 0])


def test_balls_hide_each_other_as_rays_find():
    centres = np.random.default_rng(1).integers(0, 40, (30, 3)) * (1, 1, 0.2)
    filled, shown, _ = splat(centres + 0.5, (40, 40), radius=5.5, relief=1)
    y, x = np.mgrid[:40, :40, :1][:2]
    squares = 5.5**2 - (x - centres[:, 0]) ** 2 - (y - centres[:, 1]) ** 2  # (H, W, N)
    hits = np.where(squares > 0, centres[:, 2] + np.sqrt(abs(squares)), -np.inf)
    np.testing.assert_equal(filled, np.isfinite(hits).any(2))
    assert (hits[filled].max(1) - hits[filled][range(len(shown)), shown]).max() < 0.13


def test_a_roof_shades_the_ground_under_it():
    roof = SQUARE[:3000] * 0.3 + np.float32([0, 0, 0.05])
    light = daylight(np.vstack([SQUARE, roof]), 0.008, azimuth=0)[: len(SQUARE)]
    reach = abs(SQUARE).max(1)
    assert light[reach < 0.1].mean() < 0.6 < 0.9 < light[reach > 0.4].mean()


def test_balls_suit_the_density_and_copies_do_not_count():
    sparse, dense = (ball_radius(SQUARE[:count], False) for count in (1000, 20_000))
    assert sparse > 1.7 * dense
    assert ball_radius(np.tile(SQUARE[:1000], (3, 1)), False) == sparse


@pytest.mark.parametrize("up", "xyz")
def test_upright_is_the_models_turn(up):
    np.testing.assert_equal(SQUARE[:9] @ upright(up), turn_up(torch.tensor(SQUARE[:9]), up, "z"))


@pytest.mark.parametrize("turn", [-100, 0, 40, 200])
def test_the_eye_walks_round(turn):
    ball = RNG.normal(size=(50, 3))
    viewpoint, _ = find_viewpoint(ball, False, turn=turn, elevation=10)
    seen = viewpoint.axes @ view_from(*viewpoint.eye)
    np.testing.assert_allclose(seen / np.linalg.norm(seen[0]), view_from(turn - 55, 10), atol=1e-9)
