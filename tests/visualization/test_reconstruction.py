import numpy as np
import torch

from mpp.ops import turn_up
from mpp.visualization import draw_reconstructions


def prediction(height):
    centres, contents = torch.tensor([[0.0, 0, -1], [0, 0, 1]]), 0.05 * torch.randn(2, 30, 3)
    return dict(
        points=(contents + centres[:, None]).flatten(0, 1),
        contents=contents,
        centres=centres,
        visible=torch.tensor([0]),
        hidden=torch.tensor([1]),
        pred_centres=torch.tensor([[0, 0, height]]),
    )


def orange_row(picture):
    red, _, blue = picture.astype(int).transpose(2, 0, 1)
    return np.nonzero(red - blue > 60)[0].mean() / len(picture)


def test_hidden_patches_are_drawn_where_predicted_in_the_last_row():
    high, low = (orange_row(draw_reconstructions([prediction(z)])) for z in (0.8, -0.4))
    assert 2 / 3 < high < low - 0.1


def test_a_y_up_model_is_drawn_upright():
    z_up = prediction(0.8)
    y_up = {k: turn_up(v, "z", "y") if v.is_floating_point() else v for k, v in z_up.items()}
    assert np.array_equal(draw_reconstructions([y_up], "y"), draw_reconstructions([z_up]))
