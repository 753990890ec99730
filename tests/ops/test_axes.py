import itertools

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mpp.ops import take, turn_up
from mpp.ops.axes import principal_axes

seeded = settings(max_examples=40, deadline=None, derandomize=True, database=None)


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


@seeded
@given(st.tuples(*[st.floats(-1e6, 1e6, width=32)] * 3), st.permutations("xyz"))
def test_turns_compose_exactly_and_keep_a_points_height(point, axes):
    point, (first, second, third) = torch.tensor(point), axes
    turned = turn_up(point, first, second)
    assert turned["xyz".index(second)] == point["xyz".index(first)]
    assert torch.equal(turned.abs().sort().values, point.abs().sort().values)
    assert torch.equal(turn_up(turned, second, third), turn_up(point, first, third))


@seeded
@given(st.floats(1e-4, 1e4), st.floats(0.2, 0.7), st.floats(-100, 100), st.integers(0, 999))
def test_a_cloud_on_its_principal_axes_is_the_same_in_any_pose(scale, taper, offset, seed):
    torch.manual_seed(seed)
    cloud = scale * torch.rand(1, 500, 3).double() ** 4 * taper ** torch.arange(3)
    cloud -= cloud.mean(1)
    axes = torch.linalg.svd(cloud[0], full_matrices=False).Vh.T
    expected = cloud @ axes * (cloud @ axes).pow(3).sum(1).sign()
    posed = cloud @ torch.linalg.qr(torch.randn(3, 3).double()).Q  # mirrored, too
    found = posed @ principal_axes((posed + scale * offset).float()).double()
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-3 * scale)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_principal_axes_are_the_covariances_eigenvectors_pointing_with_the_skew(scale):
    points = scale * (torch.rand(200, 300, 3).square() @ torch.randn(200, 3, 3) + 5)
    centred = points.double() - points.double().mean(1, keepdim=True)
    expected = torch.linalg.eigh(centred.mT @ centred).eigenvectors.flip(2)
    expected *= (centred @ expected).pow(3).sum(1, keepdim=True).sign()
    torch.testing.assert_close(principal_axes(points), expected.float(), rtol=0, atol=2e-3)


@pytest.mark.parametrize("sides", [(0, 0, 0), (1, 0, 0), (0, 0, 1), (1, 1, 0), (1, 1, 1)])
def test_a_point_a_line_a_square_and_a_cube_have_orthonormal_axes(sides):
    corners = torch.tensor(list(itertools.product([-1.0, 1.0], repeat=3))) * torch.tensor(sides)
    poses = torch.cat([torch.eye(3)[None], torch.linalg.qr(torch.randn(50, 3, 3)).Q])
    axes = principal_axes(corners @ poses)
    torch.testing.assert_close(axes.mT @ axes, torch.eye(3).expand_as(axes), rtol=0, atol=1e-3)
