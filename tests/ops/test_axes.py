import itertools

import pytest
import torch

from mpp.ops import take, turn_up


@pytest.mark.parametrize(("source", "target"), list(itertools.product("xyz", repeat=2)))
def test_turning_is_a_rotation_that_takes_up_to_up(source, target):
    turned = turn_up(torch.eye(3), source, target)
    assert torch.det(turned) == 1
    assert turned["xyz".index(source)].tolist() == torch.eye(3)["xyz".index(target)].tolist()
    assert torch.equal(turn_up(turned, target, source), torch.eye(3))


def test_y_up_becomes_z_up_as_in_the_literature_and_exactly():
    with torch.autocast("cpu"):
        turned = turn_up(torch.tensor([1.001, 2.002, 3.003]), "Y", "z")
    assert torch.equal(turned, torch.tensor([1.001, -3.003, 2.002]))


def test_take_reads_each_sample_by_its_own_indices():
    values = torch.arange(12).view(2, 3, 2)
    taken = take(values, torch.tensor([[[2], [0]], [[1], [1]]]))
    assert taken.tolist() == [[[[4, 5]], [[0, 1]]], [[[8, 9]], [[8, 9]]]]
